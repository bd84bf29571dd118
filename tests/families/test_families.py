"""The contract that every family keeps."""

import json

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from pymcmcpack import families
from pymcmcpack.formula import Response

LABELS = ("a", "b", "c", "d", "e")


def _ordinal(cdf):
    def log_density(y, eta, phi):
        edges = np.r_[-np.inf, 0, np.exp(phi).cumsum(), np.inf]
        return np.log(cdf(edges[y.astype(int) + 1] - eta[0]) - cdf(edges[y.astype(int)] - eta[0]))

    return log_density


def _multinomial(y, eta, phi):
    return special.log_softmax(np.insert(eta, 1, 0, axis=0), axis=0)[y.astype(int), np.arange(len(y))]


def _tobit(y, eta, phi):
    latent = stats.norm(eta[0], np.exp(phi[0] / 2))
    return np.select([y <= -1, y >= 2], [latent.logcdf(-1), latent.logsf(2)], latent.logpdf(y))


def _laplace(y, eta, scale, tau=0.8):
    return stats.laplace_asymmetric.logpdf(y, np.sqrt(tau / (1 - tau)), eta[0], scale / np.sqrt(tau * (1 - tau)))


CASES = [
    (families.Normal(), lambda y, eta, phi: stats.norm.logpdf(y, eta[0], np.exp(phi[0] / 2))),
    (families.Poisson(), lambda y, eta, phi: stats.poisson.logpmf(y, np.exp(eta[0]))),
    (families.Logit(), lambda y, eta, phi: stats.bernoulli.logpmf(y, special.expit(eta[0]))),
    (families.Probit(), lambda y, eta, phi: stats.norm.logcdf((2 * y - 1) * eta[0])),
    (
        families.NegativeBinomial(),
        lambda y, eta, phi: stats.nbinom.logpmf(y, np.exp(phi[0]), special.expit(phi[0] - eta[0])),
    ),
    (families.OrdinalLogit(LABELS), _ordinal(special.expit)),
    (families.OrdinalProbit(LABELS), _ordinal(special.ndtr)),
    (families.OrdinalProbit(LABELS[:2]), _ordinal(special.ndtr)),
    (families.Multinomial(LABELS[:4], "b"), _multinomial),
    (families.CensoredNormal(-1.0, 2.0), _tobit),
    (families.AsymmetricLaplace(0.8), lambda y, eta, phi: _laplace(y, eta, np.exp(phi[0]))),
    (families.AsymmetricLaplace(0.8, 2.0), lambda y, eta, phi: _laplace(y, eta, 2.0)),
]
each_family = pytest.mark.parametrize("family", [family for family, _ in CASES], ids=lambda family: family.name)


def encoded(family, values):
    response = Response("y", values[:, None], ("y",), pd.RangeIndex(len(values)), levels=family.outcomes)
    return family.encode(response)


def example(family, seed=0, rows=203):
    rng = np.random.default_rng(seed)
    eta, phi = rng.normal(0.5, 1.5, (family.channels, rows, 1)), rng.normal(0, 0.7, (family.extras, 1))
    return encoded(family, family.simulate(rng, eta, phi)[:, 0]), eta, phi


def compiled(family, y, eta, phi):
    out = np.empty((family.output_rows, y.shape[1]))
    _call(family.compiled, y, eta[..., 0].copy(), phi[:, 0].copy(), out)
    return out[:-2]


@numba.njit
def _call(function, y, eta, phi, out):
    function(y, eta, phi, out, True)


@pytest.mark.parametrize(("family", "expected"), CASES, ids=[family.name for family, _ in CASES])
@pytest.mark.parametrize("seed", range(3))
def test_density_is_scipys(family, expected, seed):
    y, eta, phi = example(family, seed)
    found = family.log_density(y, eta, phi)[:, 0] + family.constant(y)
    np.testing.assert_allclose(found, expected(y[0], eta[..., 0], phi[:, 0]), atol=1e-10)


@each_family
@pytest.mark.parametrize("seed", range(3))
def test_slopes_are_derivatives(family, seed):
    y, eta, phi = example(family, seed)
    slopes = family.log_density(y, eta, phi, slopes=True)[1:]
    for slope, step in zip(slopes, 1e-6 * np.eye(len(slopes)), strict=True):
        by_eta, by_phi = step[: family.channels, None, None], step[family.channels :, None]
        rise = family.log_density(y, eta + by_eta, phi + by_phi) - family.log_density(y, eta - by_eta, phi - by_phi)
        np.testing.assert_allclose(slope, rise / 2e-6, atol=1e-6, rtol=1e-6)


@each_family
@pytest.mark.parametrize("stretch", [1, 30])
def test_compiled_equals_numpy_even_far_out(family, stretch):
    y, eta, phi = example(family)
    expected = family.log_density(y, stretch * eta, phi, slopes=True)[..., 0]
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(compiled(family, y, stretch * eta, phi), expected, rtol=1e-9, atol=1e-10)


@each_family
def test_simulation_follows_the_density(family):
    """Scores average zero only under the density that they come from."""
    y, eta, phi = example(family, rows=20_000)
    scores = family.log_density(y, eta, phi, slopes=True)[1:, :, 0]
    assert (abs(scores.mean(axis=1)) < 4.5 * stats.sem(scores, axis=1)).all()


@pytest.mark.parametrize("family", [f for f, _ in CASES if f.name != "asymmetric_laplace"], ids=lambda f: f.name)
def test_mean_and_variance_are_the_simulations(family):
    y, eta, phi = example(family, rows=20_000)
    if family.outcomes:
        errors = (y[0] == np.arange(len(family.outcomes))[:, None]) - family.mean(eta, phi)[..., 0]
    else:
        residual = y[0] - family.mean(eta, phi)[:, 0]
        errors = np.array([residual, (residual**2 - family.variance(eta, phi)[:, 0]) / (1 + np.exp(2 * eta[0, :, 0]))])
    assert (abs(errors.mean(axis=1)) < 4.5 * stats.sem(errors, axis=1)).all()


@each_family
def test_description_restores_the_family(family):
    assert families.restore_family(json.loads(json.dumps(family.describe(), allow_nan=False))) == family
    phi = example(family)[2].T
    np.testing.assert_allclose(family.unconstrained(family.reported(phi)), phi)
    assert len(family.equations(latex=True)) == len(family.equations(latex=False)) > 0


def test_negative_binomial_tends_to_poisson():
    family, counts = families.NegativeBinomial(), np.arange(40.0)
    y, eta = encoded(family, counts), np.full((1, 40, 1), 2.0)
    for log_alpha in (30.0, 200.0):
        found = compiled(family, y, eta, np.array([[log_alpha]]))
        np.testing.assert_allclose(found[0] + family.constant(y), stats.poisson.logpmf(counts, np.e**2), atol=1e-9)
        np.testing.assert_allclose(found[2], 0, atol=1e-9)


def test_negative_binomial_of_huge_counts_tends_to_gamma():
    family, counts = families.NegativeBinomial(), 1e11 * np.arange(1.0, 30)
    y, eta = encoded(family, counts), np.full((1, 29, 1), np.log(1e12))
    found = compiled(family, y, eta, np.log([[5.0]]))[0] + family.constant(y)
    np.testing.assert_allclose(found, stats.gamma.logpdf(counts, 5, scale=2e11), atol=2e-3)
