"""A prior at odds with the data gives two modes, of which the one near the prior can be far the heavier."""

import numpy as np
import pytest
from scipy import special

import pymcmcpack as mp
from tests.support.moments import assert_moments

pytestmark = pytest.mark.filterwarnings("error::pymcmcpack.ConvergenceWarning")

GROUPS, SIZE = 200, 10
G = np.repeat(np.arange(GROUPS), SIZE)
RUN = {"priors": {"g": mp.InverseGamma(0.001, 0.001)}, "mcmc": 1000, "seed": 1}


def mean_given(estimates, noise):
    """Of a coefficient with a standard normal prior, from each group's estimate and their known variance."""
    between = np.geomspace(1e-4, 1e6, 20_000)
    total = between + noise
    spread = total / GROUPS + 1
    heights = (GROUPS - 1) * np.log(total) + GROUPS * estimates.var() / total + np.log(spread)
    heights = -(heights + estimates.mean() ** 2 / spread) / 2 - 0.001 * (np.log(between) + 1 / between)
    return special.softmax(heights) @ (estimates.mean() / spread)


@pytest.mark.parametrize("options", [{}, {"variance": "~ 1 + half"}])
@pytest.mark.parametrize("centre", [30, 50, 500])
def test_an_intercept_far_from_its_prior(centre, options):
    rng = np.random.default_rng(1)
    y = rng.normal(rng.normal(centre, 1, GROUPS)[G])
    fit = mp.mcmc_multilevel("y ~ (1 | g)", {"y": y, "g": G, "half": np.arange(len(G)) % 2}, B0=1, **RUN, **options)
    assert_moments(fit.posterior["beta"], mean_given(y.reshape(GROUPS, SIZE).mean(axis=1), 1 / SIZE))


def test_a_slope_far_from_its_prior():
    rng, x = np.random.default_rng(1), np.tile([-1, 1], len(G) // 2)
    y = rng.normal(rng.normal(50, 1, GROUPS)[G] * x)
    fit = mp.mcmc_multilevel("y ~ x + (0 + x | g)", {"y": y, "x": x, "g": G}, B0=1, **RUN)
    assert_moments(fit.posterior["beta"][..., 1], mean_given((x * y).reshape(GROUPS, SIZE).mean(axis=1), 1 / SIZE))


def test_counts_far_from_their_prior():
    rng = np.random.default_rng(1)
    y = rng.poisson(np.exp(rng.normal(5, 0.5, GROUPS))[G])
    fit = mp.mcmc_multilevel("y ~ (1 | g)", {"y": y, "g": G}, family="poisson", B0=100, **RUN)
    totals = y.reshape(GROUPS, SIZE).sum(axis=1)
    assert_moments(10 * fit.posterior["beta"], mean_given(10 * np.log(totals / SIZE), np.mean(100 / totals)))


def test_modes_of_like_mass_give_a_warning():
    rng = np.random.default_rng(1)
    noise = rng.normal(rng.normal(0, 1, GROUPS)[G])
    means, centres = noise.reshape(GROUPS, SIZE).mean(axis=1), np.arange(30, 50, 0.01)
    tie = next(centre for centre in centres if mean_given(centre + means, 1 / SIZE) < centre / 2)
    with pytest.warns(mp.ConvergenceWarning, match="more than one mode"):
        mp.mcmc_multilevel("y ~ (1 | g)", {"y": tie + noise, "g": G}, B0=1, **RUN)
