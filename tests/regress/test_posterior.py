import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import pymcmcpack as mp
from pymcmcpack.priors import InverseGamma, normal_prior
from pymcmcpack.samplers.least_squares import LeastSquares
from pymcmcpack.samplers.normal_regression import Exact, Gibbs, RotatedRegression
from tests.support.joint import assert_invariant
from tests.support.moments import assert_moments, assert_same_posterior

SAMPLERS = ["exact", "gibbs"]


def joint_trial(kernel, rows, assumed_scale=3.0):
    X = np.random.default_rng(1).normal(1, 1, (rows, 3))
    prior = normal_prior([1, 0, -1], [[2, 1, 0], [1, 2, 0], [0, 0, 0.5]], "abc")

    def trial(rng):
        beta, variance = prior.mean + np.linalg.solve(prior.root, rng.standard_normal(3)), 3 / rng.gamma(3)
        y = rng.normal(X @ beta, np.sqrt(variance))
        model = RotatedRegression(LeastSquares.of(X, y), prior, InverseGamma(3, assumed_scale), 0.7)
        out = kernel(model).run(rng, {"beta": beta}, 2)

        def statistics(beta, variance):
            return [*beta, variance, stats.norm.logpdf(y, X @ beta, np.sqrt(variance)).sum()]

        after = statistics(out["beta"][-1], out["sigma2"][-1])
        assert out["deviance"][-1] == pytest.approx(-2 * after[-1])
        return statistics(beta, variance), after

    return trial


@pytest.mark.parametrize("rows", [2, 8])
@pytest.mark.parametrize("kernel", [Exact, Gibbs])
def test_joint_distribution(kernel, rows):
    assert_invariant(joint_trial(kernel, rows))


def test_the_joint_test_sees_a_planted_error():
    with pytest.raises(AssertionError, match="drifted"):
        assert_invariant(joint_trial(Gibbs, 8, assumed_scale=4.5))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_flat_prior_gives_students_t(base, sampler):
    frame = base[:15]
    X, y = mp.model_matrix("y ~ x + g", frame).to_numpy(), frame["y"].to_numpy()
    estimate, (squares,) = np.linalg.lstsq(X, y)[:2]
    variance = stats.invgamma((12 + 2) / 2, scale=(squares + 3) / 2)
    fit = mp.mcmc_regress("y ~ x + g", frame, c0=2, d0=3, sampler=sampler, seed=1)
    assert_moments(fit.posterior["beta"], estimate, np.sqrt(variance.mean() * np.linalg.inv(X.T @ X).diagonal()), 0)
    assert_moments(variance.cdf(fit.posterior["sigma2"]), 0.5, 12**-0.5, 0)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_an_informative_prior_against_quadrature(sampler):
    births = mp.load_dataset("birthwt")
    births["race"] = pd.Categorical(births["race"], ["white", "black", "other"])
    B0 = np.diag([7.44e-06, 0.0156, 9.26e-05, 0.000133, 0.298, 0.000123])
    B0[0, 4] = B0[4, 0] = 0.000595
    B0[2, 3] = B0[3, 2] = -5.56e-05
    prior = {"b0": [2700, 10, -200, -500, 2, -100], "B0": B0, "c0": 10, "d0": 4.5e6}
    fit = mp.mcmc_regress("bwt ~ age + race + lwt + smoke", births, **prior, sampler=sampler, seed=1)
    means = [2713.78, 7.00318, -268.525, -434.982, 2.69449, -234.632]
    assert_moments(fit.posterior["beta"], means, [208.363, 5.78465, 93.9108, 74.5348, 1.2761, 68.714], 0.001)
    assert_moments(fit.posterior["sigma2"], 477958, 49238.6, 0.001)


def test_a_prior_at_odds_with_the_data_gives_two_modes():
    y = stats.zscore(np.random.default_rng(1).standard_normal(2000))
    beta = np.linspace(-1, 25, 100_001)

    def far_share(B0):
        heights = -0.5 * B0 * (beta - 24) ** 2 - 1000.5 * np.log(2000 * (1 + beta**2) + 1)
        return special.softmax(heights)[beta > 5].sum()

    B0 = optimize.brentq(lambda B0: far_share(B0) - 0.3, 1, 100)
    fit = mp.mcmc_regress("y ~ 1", {"y": y}, b0=24, B0=B0, c0=1, d0=1, seed=1)
    assert_moments((fit.posterior["beta"] > 5).astype(float), 0.3, rounding=0)


def test_the_moments_of_sigma2_set_its_prior(base):
    fit = mp.mcmc_regress("y ~ x", base, sigma_mu=2, sigma_var=0.5, seed=1)
    same = mp.mcmc_regress("y ~ x", base, c0=20, d0=36, seed=1)
    np.testing.assert_allclose(fit.posterior["sigma2"], same.posterior["sigma2"])


def test_dic_is_mlwins(exam):
    found = mp.dic(mp.mcmc_regress("normexam ~ standLRT", exam, seed=1))
    np.testing.assert_allclose(found[["Dbar", "pD", "DIC"]], [9763.5, 3.0, 9766.5], atol=0.05 + 4.5 * found["mcse"])


def test_the_gibbs_samplers_burn_in_shows(base):
    fit = mp.mcmc_regress("y ~ x", base, beta_start=1e4, burnin=0, mcmc=500, seed=1)
    variance = fit.posterior["sigma2"].values
    assert fit.attrs["sampler"] == "gibbs"
    assert (variance[:, 0] > 1e6).all()
    assert (variance[:, 20:] < 2).all()


@settings(max_examples=12)
@given(y_power=st.integers(-9, 9), x_power=st.integers(-9, 9), shift=st.sampled_from([0, 2000, 1e7]))
def test_units_and_centring_do_not_matter(y_power, x_power, shift):
    x, e = np.random.default_rng(1).standard_normal((2, 30))
    y_unit, x_unit = 10.0**y_power, 10.0**x_power
    plain = mp.mcmc_regress("y ~ x", {"x": x, "y": x + e}, mcmc=2000, seed=1).posterior
    moved = {"x": (x + shift) * x_unit, "y": (x + e + shift) * y_unit}
    scaled = mp.mcmc_regress("y ~ x", moved, mcmc=2000, seed=2).posterior
    assert_same_posterior(scaled["beta"][..., 1] * x_unit / y_unit, plain["beta"][..., 1])
    assert_same_posterior(scaled["sigma2"] / y_unit**2, plain["sigma2"])


def test_a_polynomial_in_years_needs_no_centring(base):
    frame = base.assign(year=2001 + np.arange(100) % 20)
    raw, centred = (
        mp.mcmc_regress(f"y ~ {year} + I({year}^2)", frame, seed=1).posterior["beta"][..., 2]
        for year in ("year", "I(year - 2010)")
    )
    assert_same_posterior(raw, centred)


def test_weights_are_repeated_rows_and_an_offset_moves_the_response(base):
    counts = np.arange(100) % 4
    weighted = mp.mcmc_regress("y ~ x + offset(g)", base, freq_weights=counts, seed=1)
    repeated = mp.mcmc_regress("I(y - g) ~ x", base.loc[base.index.repeat(counts)], seed=2)
    for name in ("beta", "sigma2"):
        assert_same_posterior(weighted.posterior[name], repeated.posterior[name])
    assert_same_posterior(weighted.sample_stats["deviance"], repeated.sample_stats["deviance"])
