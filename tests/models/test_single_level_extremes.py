"""Data and priors that put the posterior far from the usual bell."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pymcmcpack as mp
from tests.support.moments import STANDARD_ERRORS, assert_moments, effective_size

QUICK = {"mcmc": 2000, "seed": 1, "cores": 1}
EVIDENCE = {"marginal_likelihood": "Chib95", **QUICK}


def line(rows, intercept, slope, sd):
    x, noise = np.random.default_rng(0).normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": intercept + slope * x + sd * noise})


def assert_evidence(fit, expected):
    error = STANDARD_ERRORS * fit.attrs["log_marginal_likelihood_mcse"] + 0.005
    assert fit.attrs["log_marginal_likelihood"] == pytest.approx(expected, abs=error)


def assert_matches_grid(fit, location, log_extra, log_joint):
    """For a fit with an intercept and one extra, from the joint density (location, log_extra) on even grids."""
    mass = special.softmax(log_joint).sum(axis=1)
    mean = mass @ location
    assert_moments(fit.posterior["beta"], mean, np.sqrt(mass @ (location - mean) ** 2))
    assert_evidence(fit, special.logsumexp(log_joint) + np.log(np.diff(location)[0] * np.diff(log_extra)[0]))


@pytest.mark.parametrize(
    ("rows", "intercept", "slope", "sd"),
    [(50, 20, 6, 0.05), (1000, 73, 22, 0.07), (50, 40, 12, 0.05), (50, 3, 60, 0.05), (200, 1e4, 30, 0.01)],
)
def test_uncensored_tobit_is_regression_when_the_prior_conflicts(rows, intercept, slope, sd):
    frame = line(rows, intercept, slope, sd)
    exact = mp.mcmc_regress("y ~ x", frame, B0=1, **EVIDENCE)
    fit = mp.mcmc_tobit("y ~ x", frame, below=-1e6, B0=1, **EVIDENCE)
    assert_evidence(fit, exact.attrs["log_marginal_likelihood"])


@pytest.mark.parametrize(
    ("rows", "level", "sd", "tau"), [(200, 66, 0.007, 0.1), (200, 48, 0.9, 0.5), (50, 16, 0.04, 0.99)]
)
def test_quantile_regression_finds_the_heavier_mode(rows, level, sd, tau):
    frame = line(rows, level, 0, sd)
    fit = mp.mcmc_quantreg("y ~ 1", frame, tau=tau, B0=1, **EVIDENCE)
    location = np.sort(np.r_[np.linspace(-5, level, 2000), level + sd * np.linspace(-5, 5, 4000)])
    residuals, shape, rate = frame["y"].to_numpy() - location[:, None], 0.001, 0.001 * frame["y"].std()
    loss = (residuals * (tau - (residuals < 0))).sum(axis=1)
    joint = stats.norm.logpdf(location) - (rows + shape) * np.log(loss + rate)  # the scale is integrated out
    joint += rows * np.log(tau * (1 - tau)) + shape * np.log(rate)
    joint += special.gammaln(rows + shape) - special.gammaln(shape)
    assert_evidence(fit, special.logsumexp(joint, b=np.gradient(location)))


def test_negative_binomial_finds_the_heavier_mode():
    y = np.random.default_rng(0).negative_binomial(200, 200 / 1200, 30)
    fit = mp.mcmc_negbin("y ~ 1", pd.DataFrame({"y": y}), b0=12, B0=8, **EVIDENCE)
    location, log_alpha = np.linspace(6, 14, 1601), np.linspace(-5, 9, 141)
    alpha, mean = np.exp(log_alpha), np.exp(location)[:, None]
    joint = stats.nbinom.logpmf(y[:, None, None], alpha, alpha / (alpha + mean)).sum(axis=0)
    joint += stats.betaprime.logpdf(alpha, 2, 2, scale=10) + log_alpha
    joint += stats.norm.logpdf(location, 12, 8**-0.5)[:, None]
    assert_matches_grid(fit, location, log_alpha, joint)


def test_two_modes_of_like_mass_give_a_warning():
    with pytest.warns(mp.ConvergenceWarning, match="more than one mode"):
        mp.mcmc_tobit("y ~ x", line(20, 15.2, 4.5, 0.03), B0=1, **QUICK)


def test_a_strong_prior_that_agrees_gives_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        mp.mcmc_tobit("y ~ x", line(40, 1, 1, 1), b0=1, B0=100, **QUICK)


def test_negative_binomial_mean_may_pass_the_largest_float():
    """One far predictor and a firm prior put eta near 1000, which a small alpha makes cheap."""
    x, y = np.r_[np.zeros(30), 1000], np.r_[np.zeros(28), 5, 900, 0]
    fit = mp.mcmc_negbin("y ~ 0 + x", pd.DataFrame({"x": x, "y": y}), b0=1, B0=400, **EVIDENCE)
    slope, log_alpha = np.linspace(0.6, 1.3, 351), np.linspace(-10, -1, 181)
    alpha = np.exp(log_alpha)
    joint = stats.nbinom.logpmf(y[:-1, None], alpha, alpha / (alpha + 1)).sum(axis=0)
    joint = joint + alpha * (log_alpha - 1000 * slope[:, None]) + stats.norm.logpdf(slope, 1, 0.05)[:, None]
    assert_matches_grid(fit, slope, log_alpha, joint + stats.betaprime.logpdf(alpha, 2, 2, scale=10) + log_alpha)


@pytest.mark.parametrize("seed", range(3))
def test_an_extreme_quantile_of_few_rows_mixes(seed):
    frame = line(8, 0, 1, 0.1)
    fit = mp.mcmc_quantreg("y ~ x", frame, tau=0.001, **{**QUICK, "seed": seed})
    assert effective_size(fit.posterior["beta"]).min() > 400


def censored(rows, predictors, seen):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, predictors))).add_prefix("x")
    latent = frame["x0"] + rng.normal(size=rows)
    return frame.assign(y=latent - np.sort(latent)[-seen - 1])


@pytest.mark.parametrize("seed", range(3))
def test_no_chain_sticks_at_its_start_under_heavy_censoring(seed):
    run = {"mcmc": 200, "burnin": 0, "chains": 60, "cores": 1, "seed": seed}
    fit = mp.mcmc_tobit("y ~ x0 + x1", censored(100, 2, seen=2), B0=1e-4, **run)
    assert fit.sample_stats["accepted"].mean("draw").min() > 0.2


def test_too_few_uncensored_rows_give_a_warning():
    frame = censored(50, 2, seen=3)
    with pytest.warns(mp.DataWarning, match="`sigma2`.*3 coefficients"):
        mp.mcmc_tobit("y ~ x0 + x1", frame, B0=0.01, **QUICK)
    with warnings.catch_warnings():
        warnings.simplefilter("error", mp.DataWarning)
        mp.mcmc_tobit("y ~ x0 + x1", frame, B0=0.01, c0=4, d0=4, **QUICK)
        mp.mcmc_tobit("y ~ x0", frame, B0=0.01, **QUICK)


def test_a_quantile_with_few_rows_beyond_it_gives_a_warning():
    frame = line(200, 0, 1, 1)
    with pytest.warns(mp.DataWarning, match="about 2 of the 200 rows"):
        mp.mcmc_quantreg("y ~ x", frame, tau=0.99, **QUICK)
    with warnings.catch_warnings():
        warnings.simplefilter("error", mp.DataWarning)
        mp.mcmc_quantreg("y ~ x", frame.assign(w=10), tau=0.99, freq_weights="w", **QUICK)
