"""The normal families that have several channels."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pymcmcpack import families
from pymcmcpack.formula import Response
from pymcmcpack.priors.positive import forms, log_scale_density
from tests.families.test_families import compiled


def multivariate(size, rows=75):
    """A family, its y with every pattern of gaps, eta and phi, for responses in very different units."""
    rng, units = np.random.default_rng(size), 100.0 ** np.arange(size)
    scale, estimate = stats.wishart.rvs(size + 3, np.diag(units**2), 2, rng)
    family = families.MultivariateNormal(tuple("abcde"[:size])).with_prior(size + 1.5, scale, estimate)
    eta, phi = rng.normal(size=(size, rows, 1)) * units[:, None, None], family.unconstrained(estimate.ravel())[:, None]
    values = family.simulate(rng, eta, phi)[..., 0].T
    values[(np.arange(rows)[:, None] % (2**size - 1) >> np.arange(size)) % 2 == 1] = np.nan
    return family, family.encode(Response("y", values, family.labels, pd.RangeIndex(rows))), eta, phi


def varying():
    family, rng = families.VaryingNormal(), np.random.default_rng(0)
    eta, phi = rng.normal(size=(2, 75, 1)), np.empty((0, 1))
    return family, family.simulate(rng, eta, phi).T.copy(), eta, phi


each_example = pytest.mark.parametrize("example", [varying(), *map(multivariate, (2, 3, 5))], ids=["v", "2", "3", "5"])


def test_varying_density_is_scipys():
    family, y, eta, phi = varying()
    expected = stats.norm.logpdf(y[0], eta[0, :, 0], np.exp(eta[1, :, 0] / 2))
    np.testing.assert_allclose(family.log_density(y, eta, phi)[:, 0] + family.constant(y), expected)


@pytest.mark.parametrize("size", [2, 3, 5])
def test_multivariate_density_is_that_of_the_observed_values(size):
    family, y, eta, phi = multivariate(size)
    covariance, units = family.covariance(phi[:, 0]), family.channel_units
    expected = [
        stats.multivariate_normal.logpdf(row[seen], cov=(covariance / np.outer(units, units))[seen][:, seen])
        - np.log(units[seen]).sum()
        for row, seen in zip((y[:size] - eta[..., 0]).T / units, ~family.missing(y).T, strict=True)
    ]
    np.testing.assert_allclose(family.log_density(y, eta, phi)[:, 0] + family.constant(y), expected)


@each_example
def test_slopes_are_derivatives(example):
    family, y, eta, phi = example
    slopes = family.log_density(y, eta, phi, slopes=True)[1:]
    steps = np.r_[1e-6 * family.channel_units, np.full(family.extras, 1e-8)]
    for slope, size, step in zip(slopes, steps, np.diag(steps), strict=True):
        by_eta, by_phi = step[: family.channels, None, None], step[family.channels :, None]
        rise = family.log_density(y, eta + by_eta, phi + by_phi) - family.log_density(y, eta - by_eta, phi - by_phi)
        np.testing.assert_allclose(2 * size * slope, rise, atol=1e-12, rtol=1e-5)


@each_example
def test_compiled_equals_numpy_and_the_description_restores(example):
    family, y, eta, phi = example
    expected = family.log_density(y, eta, phi, slopes=True)[..., 0]
    found = compiled(family, np.ascontiguousarray(y), eta, phi)[: len(expected)]
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-10)
    assert families.restore_family(json.loads(json.dumps(family.describe()))) == family
    np.testing.assert_allclose(family.unconstrained(family.reported(phi.T)), phi.T)


@pytest.mark.parametrize("size", [2, 3, 5])
def test_the_priors_of_phi_make_an_inverse_wishart(size):
    family = multivariate(size)[0]
    (prior,), lower, units = family.extra_priors, np.tril_indices(size), np.outer(*[family.channel_units] * 2)
    reference, gaps = stats.invwishart(prior.df, np.array(prior.scale) / units), []
    for matrix in reference.rvs(8, 0):
        phi = family.unconstrained((matrix * units).ravel())
        above, below = (family.covariance(phi + step * np.eye(len(phi))) / units for step in (1e-7, -1e-7))
        jacobian = np.linalg.slogdet((above - below)[:, *lower])[1]
        ours = log_scale_density(forms(family.priors_of_phi([prior])).T, phi).sum()
        gaps.append(ours - jacobian - reference.logpdf(matrix))
    assert np.ptp(gaps) < 1e-3


def test_completed_rows_have_the_conditional_distribution():
    family, y, eta, phi = multivariate(3, rows=7)
    covariance, draws = family.covariance(phi[:, 0]), 4000
    completed = family.completed(np.random.default_rng(0), eta.repeat(draws, 2), phi.repeat(draws, 1), y)
    for row, gap in list(enumerate(family.missing(y).T))[1:]:
        slopes = np.linalg.solve(covariance[~gap][:, ~gap], covariance[~gap][:, gap]).T
        mean = eta[gap, row, 0] + slopes @ (y[:3, row] - eta[:, row, 0])[~gap]
        factor = np.linalg.cholesky(covariance[gap][:, gap] - slopes @ covariance[~gap][:, gap])
        z = np.linalg.solve(factor, completed[gap, row] - mean[:, None])
        assert abs(z.mean(axis=1)).max() < 4.5 / np.sqrt(draws)
        assert abs(z @ z.T / draws - np.eye(len(z))).max() < 4.5 * np.sqrt(2 / draws)
        assert (completed[~gap, row] == y[:3][~gap, row, None]).all()
