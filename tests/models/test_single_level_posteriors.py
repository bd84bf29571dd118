"""Whole fits against posteriors that were computed without the package."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pymcmcpack as mp
from tests.support.moments import STANDARD_ERRORS, assert_moments, effective_size

# Means and sds from importance sampling of the exact density, with 400,000 draws.
REFERENCES = [
    (
        mp.mcmc_poisson,
        "counts ~ outcome + treatment",
        "dobson",
        {"b0": 0, "B0": 0},
        {"beta": ([3.0304, -0.45855, -0.29611, -0.00038519, -0.00011111], [0.1718, 0.2031, 0.1938, 0.2008, 0.2007])},
    ),
    (
        mp.mcmc_logit,
        "low ~ age + race + smoke",
        "birthwt",
        {},
        {"beta": ([-1.028, -0.03657, 1.0373, 1.0964, 1.1422], [0.8785, 0.03402, 0.5058, 0.4147, 0.3796])},
    ),
    (
        mp.mcmc_negbin,
        "Days ~ Eth + Sex + Age",
        "quine",
        {"b0": 0, "B0": 1},
        {
            "beta": (
                [2.8867, -0.51134, 0.10064, -0.26161, 0.26787, 0.32632],
                [0.2062, 0.1578, 0.1632, 0.2222, 0.2236, 0.2293],
            ),
            "alpha": ([1.2333], [0.1556]),
        },
    ),
    (
        mp.mcmc_oprobit,
        "prsexp2 ~ courts + barb2 + gdpw2",
        "perisk",
        {},
        {
            "beta": ([1.5109, 1.8924, -0.34089, -0.015424], [1.701, 0.4358, 0.07539, 0.1938]),
            "gamma": ([1.0778, 1.7491, 3.2729, 4.9081], [0.3707, 0.4005, 0.4693, 0.6175]),
        },
    ),
    (
        mp.mcmc_mnl,
        "vote ~ relig + class + income",
        "nethvote",
        {"baseline": "D66"},
        {
            "beta": (
                [
                    0.28374,
                    2.7065,
                    -0.32562,
                    2.6561,
                    0.37555,
                    0.82099,
                    -0.29621,
                    -0.6521,
                    -0.040524,
                    0.04149,
                    -0.087299,
                    0.19557,
                ],
                [0.2683, 0.2409, 0.2922, 0.2147, 0.1988, 0.2179, 0.1097, 0.1059, 0.1204, 0.05253, 0.0509, 0.05767],
            )
        },
    ),
    (
        mp.mcmc_quantreg,
        "mpg ~ wt + hp",
        "mtcars",
        {"tau": 0.75, "scale": 1},
        {"beta": ([38.707, -3.9766, -0.031174], [1.677, 0.6029, 0.00918])},
    ),
]


@pytest.mark.parametrize("sampler", ["auto", "hmc"])
@pytest.mark.parametrize("case", REFERENCES, ids=lambda case: case[0].__name__)
def test_reference_posteriors(case, sampler):
    model, formula, data, arguments, expected = case
    fit = model(formula, mp.load_dataset(data), **arguments, sampler=sampler, mcmc=2500, burnin=100, seed=1)
    assert fit.attrs["sampler"] == sampler.replace("auto", "independence")
    for name, (mean, sd) in expected.items():
        assert_moments(fit.posterior[name], mean, sd)
        assert effective_size(fit.posterior[name]).min() > 1500


def test_tune_gives_mcmcpacks_random_walk(dobson):
    fit = mp.mcmc_poisson("counts ~ outcome + treatment", dobson, tune=1.1, mcmc=5000, seed=1)
    assert fit.attrs["sampler"] == "random_walk"
    assert fit.sample_stats["accepted"].mean().item() == pytest.approx(0.273, abs=0.015)
    assert_moments(fit.posterior["beta"], *REFERENCES[0][-1]["beta"])


def assert_quantiles(draws, grid, mass):
    """The draws fall below five quantiles of a density on a grid as often as they should."""
    shares = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
    below = np.asarray(draws)[..., None] < np.interp(shares, (mass.cumsum() - mass / 2) / mass.sum(), grid)
    sizes = effective_size(below.astype(float))
    assert sizes.min() > 1500
    errors = STANDARD_ERRORS * np.sqrt(shares * (1 - shares) / sizes) + 0.002
    np.testing.assert_array_less(abs(below.mean(axis=(0, 1)) - shares), errors)


def assert_quadrature(draws, grids, log_density):
    density = log_density(grids[0][:, None, None], grids[1][None, :, None])
    mass = np.exp(density - density.max())
    for axis in (0, 1):
        assert_quantiles(draws[axis], grids[axis], mass.sum(axis=1 - axis))


def test_complete_separation_under_a_weak_prior():
    x = np.linspace(-1, 2, 20)
    beta = mp.mcmc_logit("y ~ x", {"x": x, "y": x > 0}, B0=1e-4, seed=1).posterior["beta"].values

    def log_density(a, b):
        return special.log_expit(np.where(x > 0, 1, -1) * (a + b * x)).sum(-1) - 0.5e-4 * (a**2 + b**2)[..., 0]

    assert_quadrature(np.moveaxis(beta, -1, 0), (np.linspace(-70, 70, 401), np.linspace(0, 500, 401)), log_density)


@pytest.mark.filterwarnings("ignore::pymcmcpack.DataWarning")
@pytest.mark.parametrize("y", [[0, 0, 1, 30, 0], [3, 3, 4, 2, 3] * 4], ids=["tiny", "underdispersed"])
def test_negbin_with_little_to_say_about_alpha(y):
    fit = mp.mcmc_negbin("y ~ 1", {"y": y}, seed=1).posterior

    def log_density(a, t):
        prior = stats.betaprime.logpdf(np.exp(t), 2, 2, scale=10) + t
        return stats.nbinom.logpmf(y, np.exp(t), special.expit(t - a)).sum(-1) + prior[..., 0]

    grids = np.linspace(-2, 25, 1500), np.linspace(-6, 11, 100)
    assert_quadrature((fit["beta"][..., 0], np.log(fit["alpha"])), grids, log_density)


def test_tobit_with_four_uncensored_rows():
    y = np.array([0.0] * 16 + [0.3, 1.0, 1.2, 4.0])
    fit = mp.mcmc_tobit("y ~ 1", {"y": y}, d0=0.001, seed=1).posterior

    def log_density(a, t):
        latent = stats.norm(a, np.exp(t / 2))
        return np.where(y > 0, latent.logpdf(y), latent.logcdf(0)).sum(-1) - 0.0005 * (t + np.exp(-t))[..., 0]

    grids = np.linspace(-150, 5, 1500), np.linspace(-1, 11, 100)
    assert_quadrature((fit["beta"][..., 0], np.log(fit["sigma2"])), grids, log_density)


def test_ordinal_with_a_rare_category():
    counts = np.array([6, 1, 3])
    fit = mp.mcmc_oprobit("y ~ 1", {"y": np.repeat([1, 2, 3], counts)}, seed=1).posterior

    def log_density(a, gamma):
        low, high = special.ndtr(-a), special.ndtr(gamma - a)
        return (6 * np.log(low) + np.log(high - low) + 3 * special.log_ndtr(a - gamma))[..., 0]

    grids = np.linspace(-2.5, 2.5, 300), np.linspace(0.002, 3, 750)
    assert_quadrature((fit["beta"][..., 0], fit["gamma"][..., 0]), grids, log_density)


def test_quantreg_whose_fixed_scale_is_tiny_beside_the_residuals():
    x, y = np.log(np.arange(1, 10)), 1000 * np.array([3, 1, 4, 1.5, 5, 9, 2, 6, 5.5])
    beta = mp.mcmc_quantreg("y ~ x", {"x": x, "y": y}, scale=1, seed=1).posterior["beta"].values
    grids = [np.linspace(-150, 150, 801) + centre for centre in np.median(beta, axis=(0, 1))]
    assert_quadrature(np.moveaxis(beta, -1, 0), grids, lambda a, b: -abs(y - a - b * x).sum(-1) / 2)


@pytest.mark.parametrize("counts", [[1, 2, 1, 1, 3] * 6, [1e11, 1, 2e12]], ids=["sparse", "huge"])
def test_saturated_poisson_rates_are_gamma(counts):
    data = pd.DataFrame({"y": counts, "g": pd.Categorical(range(len(counts)))})
    beta = mp.mcmc_poisson("y ~ 0 + g", data, mcmc=4000, seed=1).posterior["beta"]
    assert_moments(beta, special.digamma(counts), np.sqrt(special.polygamma(1, counts)))
    assert effective_size(beta).min() > 1500


def test_many_predictors_hand_over_to_hamiltonian():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(300, 50))).add_prefix("x").assign(y=lambda d: d.x0 > rng.logistic(size=300))
    fit = mp.mcmc_logit("y ~ .", data, mcmc=1000, burnin=100, seed=1)
    assert fit.attrs["sampler"] == "hmc"
    assert effective_size(fit.posterior["beta"]).min() > 1000


@pytest.mark.filterwarnings("ignore::pymcmcpack.ConvergenceWarning")
@pytest.mark.parametrize(("tau", "growth"), [(0.5, 0), (0.9, 1)])
def test_quantreg_intervals_cover(tau, growth):
    rng, shift, covered = np.random.default_rng(0), stats.norm.ppf(tau), []
    for seed in range(80):
        x = rng.uniform(0, 2, 200)
        data = {"x": x, "y": 1 + x + (1 + growth * x) * rng.normal(size=200)}
        beta = mp.mcmc_quantreg("y ~ x", data, tau=tau, chains=1, mcmc=4000, burnin=50, seed=seed).posterior["beta"]
        low, high = np.quantile(beta.values[0], [0.025, 0.975], axis=0)
        covered.append((low < [1 + shift, 1 + growth * shift]) & (high > [1 + shift, 1 + growth * shift]))
    assert np.mean(covered) > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 80)


@pytest.mark.parametrize("tau", [0.5, 0.9])
def test_quantreg_spread_is_the_asymptotic_one(tau):
    y = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    fit = mp.mcmc_quantreg("y ~ 1", {"y": y}, tau=tau, mcmc=2500, seed=1)
    sd = np.sqrt(tau * (1 - tau) / 2000) / stats.norm.pdf(stats.norm.ppf(tau))
    assert_moments(fit.posterior["beta"], stats.norm.ppf(tau), sd, rounding=0.06)
    assert mp.dic(fit)["pD"] == pytest.approx(2, abs=0.2)


def test_quantreg_leaves_a_dominant_prior_alone(base):
    fit = mp.mcmc_quantreg("y ~ x", base, tau=0.9, b0=[2, 2], B0=1e8, mcmc=2500, seed=1)
    assert_moments(fit.posterior["beta"], [2, 2], [1e-4, 1e-4])
