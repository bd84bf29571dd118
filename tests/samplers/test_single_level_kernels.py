"""Each kernel, with each family, leaves the joint distribution of parameters and data as it was."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pymcmcpack import families
from pymcmcpack.formula import Response
from pymcmcpack.priors import InverseGamma, normal_prior
from pymcmcpack.samplers.ellipse import Ellipse, StudentT
from pymcmcpack.samplers.likelihood import Likelihood
from pymcmcpack.samplers.single_level.chart import Chart, ChartedIndependence
from pymcmcpack.samplers.single_level.hamiltonian import Hamiltonian
from pymcmcpack.samplers.single_level.independence import Independence, _visits
from pymcmcpack.samplers.single_level.mixture import Component, MixtureOfT
from pymcmcpack.samplers.single_level.posterior import Posterior
from pymcmcpack.samplers.single_level.random_walk import RandomWalk
from tests.support.joint import Z_LIMIT, assert_invariant, drift

LABELS = ("a", "b", "c", "d")
FAMILIES = [
    families.Poisson(),
    families.Logit(),
    families.Probit(),
    families.NegativeBinomial(),
    families.OrdinalLogit(LABELS),
    families.OrdinalProbit(LABELS),
    families.Multinomial(LABELS[:3], "b"),
    families.CensoredNormal(0.0, 1.5),
    families.AsymmetricLaplace(0.7),
    families.AsymmetricLaplace(0.7, 0.5),
]


def draw_problem(family, rng, rows):
    """A posterior, and an exact draw from it."""
    size, X = 2 * family.channels, np.column_stack([np.ones(rows), np.linspace(-1, 2, rows)])
    slots = tuple(np.arange(size).reshape(-1, 2))
    labels = tuple(map(str, range(size)))
    predictor = families.Predictor((X,) * len(slots), slots, np.full((len(slots), rows), 0.1), labels, ())
    beta, phi = rng.normal(0.2, 0.5, size), np.log(4 / rng.gamma(4, size=family.extras))
    values = family.simulate(rng, predictor(beta[None]), phi[:, None])
    y = family.encode(Response("y", values, ("y",), pd.RangeIndex(rows), levels=family.outcomes))
    likelihood = Likelihood.of(family, y, predictor, None, np.arange(rows))
    return Posterior(likelihood, normal_prior(0.2, 4, labels), [InverseGamma(4, 4)] * family.extras), np.r_[beta, phi]


def trial(family, make, rows=18, steps=40):
    def run(rng):
        posterior, before = draw_problem(family, rng, rows)
        kernel = make(posterior, Ellipse(np.full(posterior.size, 0.1), 0.4 * np.eye(posterior.size)))
        points = np.array([before, kernel.run(rng, {"parameters": before}, steps)["parameters"][-1]])
        return np.column_stack([points, posterior.log_likelihood(points)])

    return run


def independence(posterior, ellipse):
    return Independence(posterior, StudentT(ellipse, 6.0))


def mixture(posterior, ellipse):
    unit = np.eye(ellipse.size)
    components = (
        Component(0.7, -0.5 * unit[0], 0.6 * np.tril(unit + 0.2), 8.0),
        Component(0.3, unit[0], 1.5 * unit, 3.0),
    )
    return Independence(posterior, MixtureOfT(ellipse, components))


def charted(posterior, ellipse):
    chart = Chart(posterior, ellipse, posterior.likelihood.family.concave_power, posterior.cost)
    return ChartedIndependence(chart, StudentT(chart.ellipse, 6.0))


def hamiltonian(posterior, ellipse):
    return Hamiltonian(posterior, ellipse, 0.35)


def random_walk(posterior, ellipse):
    return RandomWalk(posterior, ellipse, np.ones(ellipse.size))


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
@pytest.mark.parametrize("make", [independence, hamiltonian])
def test_each_family(family, make):
    assert_invariant(trial(family, make), replicates=250)


@pytest.mark.parametrize("make", [independence, mixture, random_walk])
def test_each_kernel_on_few_rows(make):
    assert_invariant(trial(families.NegativeBinomial(), make, rows=5, steps=10))


@pytest.mark.parametrize("family", FAMILIES[-5:-4] + FAMILIES[-3:-1], ids=lambda family: family.name)
def test_concave_coordinates(family):
    assert_invariant(trial(family, charted, rows=5))


class _ForgetsItsDensity(StudentT):
    def log_density(self, z):
        return np.zeros(len(z))


class _ForgetsItsJacobian(Chart):
    def restored(self, charted):
        return super().restored(charted)[0], np.zeros(len(charted))


def without_density(posterior, ellipse):
    return Independence(posterior, _ForgetsItsDensity(ellipse, 6.0))


def without_jacobian(posterior, ellipse):
    chart = _ForgetsItsJacobian(posterior, ellipse, -0.5, posterior.cost)
    return ChartedIndependence(chart, StudentT(chart.ellipse, 6.0))


def doubled_data(posterior, ellipse):
    rows = replace(posterior.likelihood, weights=2 * posterior.likelihood.weights)
    return hamiltonian(Posterior(rows, posterior.prior, [InverseGamma(4, 4)]), ellipse)


@pytest.mark.parametrize("make", [without_density, without_jacobian, doubled_data])
def test_a_planted_error_is_caught(make):
    assert abs(drift(trial(families.CensoredNormal(0.0), make, rows=5), 400, seed=0)).max() > Z_LIMIT


@given(st.integers(0, 2**32), st.integers(2, 400), st.sampled_from([0.1, 1.0, 5.0, 50.0]))
def test_visits_are_those_of_the_plain_loop(seed, count, spread):
    rng = np.random.default_rng(seed)
    weights, slack = (
        np.where(rng.random(count) < 0.1, -np.inf, rng.normal(0, spread, count)),
        rng.exponential(size=count),
    )
    expected = [0]
    for step in range(1, count):
        expected.append(step if weights[step] + slack[step] > weights[expected[-1]] else expected[-1])
    assert _visits(weights, slack).tolist() == expected


def test_mixture_density_is_scipys():
    rng = np.random.default_rng(0)
    proposal = mixture(draw_problem(FAMILIES[0], rng, 3)[0], Ellipse(np.zeros(2), np.eye(2))).proposal
    z = proposal.draw(rng, 50)
    parts = [c.share * stats.multivariate_t(c.centre, c.root @ c.root.T, c.df).pdf(z) for c in proposal.components]
    np.testing.assert_allclose(proposal.log_density(z), np.log(sum(parts)))


@pytest.mark.parametrize("rows", [3, 17, 40, 257, 700])
@pytest.mark.parametrize("family", [FAMILIES[3], FAMILIES[6]], ids=lambda family: family.name)
def test_tiles_add_up_to_the_likelihood(family, rows):
    posterior, point = draw_problem(family, np.random.default_rng(rows), rows)
    likelihood, size = posterior.likelihood, posterior.coefficients
    expected = likelihood.total(likelihood.predictor(point[None, :size])[..., 0], point[size:])
    np.testing.assert_allclose(posterior.log_likelihood(point[None]), expected, rtol=1e-12)
