import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pymcmcpack as mp
from pymcmcpack.samplers.changepoint.lengths import LengthPrior
from tests.changepoint.exact import Exact, assert_breaks, beta_evidence, by_quadrature, gamma_evidence
from tests.support.moments import assert_moments

RUN = {"seed": 1, "burnin": 100, "mcmc": 2500, "marginal_likelihood": "Chib95"}
ROWS = 40
LATE = np.arange(ROWS) >= 17


@pytest.fixture
def rng():
    return np.random.default_rng(8)


def standard_prior(*coefficients):
    return stats.norm.logpdf(coefficients).sum(axis=0)


def assert_exact(fit, m, evidence, means):
    exact = Exact(evidence, m, means)
    assert_breaks(fit, exact)
    extras = [np.log(fit.posterior[name].values)[..., None] for name in ("sigma2", "alpha") if name in fit.posterior]
    assert_moments(np.concatenate([fit.posterior["beta"].values, *extras], axis=-1), exact.regime_means())


def test_probit(rng):
    x = rng.normal(size=ROWS)
    y = 1 * (rng.normal(np.where(LATE, 1 - x, x - 0.5)) > 0)
    sums = by_quadrature(
        [np.linspace(-5, 5, 61)] * 2,
        standard_prior,
        lambda level, slope: special.log_ndtr((2 * y - 1)[:, None] * (level + x[:, None] * slope)),
    )
    for m in range(4):
        assert_exact(mp.mcmc_probit_change("y ~ x", {"y": y, "x": x}, m=m, B0=1, **RUN), m, *sums)


def test_poisson_with_a_predictor_and_an_offset(rng):
    x, o = rng.normal(size=(2, ROWS)) / 2
    y = rng.poisson(np.exp(o + np.where(LATE, 1 - x, x)))
    sums = by_quadrature(
        [np.linspace(-4.5, 4.5, 91)] * 2,
        standard_prior,
        lambda level, slope: stats.poisson.logpmf(y[:, None], np.exp(o[:, None] + level + x[:, None] * slope)),
    )
    for m in (0, 1, 3):
        assert_exact(mp.mcmc_poisson_change("y ~ x + offset(o)", {"y": y, "x": x, "o": o}, m=m, B0=1, **RUN), m, *sums)


def test_negative_binomial(rng):
    y = rng.poisson(np.where(LATE, 9, 2) * rng.gamma(3, 1 / 3, ROWS))
    sums = by_quadrature(
        [np.linspace(-4, 5, 101), np.linspace(-4, 9, 66)],
        lambda level, s: standard_prior(level) + stats.betaprime.logpdf(np.exp(s), 2, 2, scale=10) + s,
        lambda level, s: stats.nbinom.logpmf(y[:, None], np.exp(s), special.expit(s - level)),
    )
    for m in range(3):
        assert_exact(mp.mcmc_negbin_change("y ~ 1", {"y": y}, m=m, B0=1, **RUN), m, *sums)


@pytest.mark.parametrize("level", [0, 9], ids=["prior agrees", "prior conflicts"])
def test_normal(rng, level):
    y = rng.normal(level + 2 * LATE, 1 + LATE)
    sums = by_quadrature(
        [np.linspace(-5, 13, 151), np.linspace(-3, 10, 66)],
        lambda mean, s: standard_prior(mean) + stats.invgamma.logpdf(np.exp(s), 1.5, scale=2) + s,
        lambda mean, s: stats.norm.logpdf(y[:, None], mean, np.exp(s / 2)),
    )
    for m in range(3):
        assert_exact(mp.mcmc_regress_change("y ~ 1", {"y": y}, m=m, B0=1, c0=3, d0=4, **RUN), m, *sums)


@pytest.mark.parametrize("m", [0, 1, 4])
def test_binary(rng, m):
    y = 1 * (rng.random(300) < np.repeat([0.2, 0.6], 150))
    events = np.r_[0, y.cumsum()]
    means = (2 + events - events[:, None]) / (5 + abs(np.arange(301) - np.arange(301)[:, None]))
    exact = Exact(beta_evidence(y, 2, 3), m, means[..., None])
    fit = mp.mcmc_binary_change(y, m=m, c0=2, d0=3, **RUN)
    assert_breaks(fit, exact)
    assert_moments(fit.posterior["phi"], exact.regime_means())


def test_the_gamma_prior_takes_a_scale_or_moments(rng):
    frame = pd.DataFrame({"t": rng.uniform(1, 3, ROWS)})
    frame["y"] = rng.poisson(frame["t"] * np.where(LATE, 4, 1))
    exact = Exact(gamma_evidence(frame["y"].to_numpy(), 8, 0.25, frame["t"].to_numpy()), 1)
    for prior in ({"c0": 8, "d0": 0.25}, {"lambda_mu": 2, "lambda_var": 0.5}):
        assert_breaks(mp.mcmc_poisson_change("y ~ 1 + offset(log(t))", frame, **prior, **RUN), exact)


def mirrored(rng, rates, lengths):
    half = rng.poisson(np.repeat(rates, lengths))
    return np.r_[half, half[::-1]]


def with_outliers(rng):
    y = rng.poisson(20, 700)
    y[[133, 511]] = 48
    return y


HARD_SERIES = {
    "two distant sharp breaks": (1, lambda rng: mirrored(rng, [5, 40], [237, 113])),
    "more sharp breaks than m": (3, lambda rng: mirrored(rng, [5, 40, 5, 40], [111, 87, 103, 49])),
    "two breaks too many": (4, lambda rng: mirrored(rng, [5, 40], [237, 113])),
    "no breaks at all": (3, lambda rng: rng.poisson(20, 700)),
    "two outliers": (2, with_outliers),
    "a short blip": (2, lambda rng: rng.poisson(np.repeat([20, 33, 20], [350, 5, 345]))),
    "many breaks": (12, lambda rng: rng.poisson(np.repeat(rng.gamma(8, 2, 13), 40))),
}


@pytest.mark.parametrize("name", HARD_SERIES)
def test_chains_do_not_stick(rng, name):
    m, simulate = HARD_SERIES[name]
    y = simulate(rng)
    fit = mp.mcmc_poisson_change("y ~ 1", {"y": y}, m=m, c0=1, d0=20, **RUN)
    assert_breaks(fit, Exact(gamma_evidence(y, 1, 20), m))


@pytest.mark.parametrize("model", [mp.mcmc_regress_change, mp.mcmc_poisson_change, mp.mcmc_negbin_change])
def test_every_chain_shares_two_mirrored_breaks_as_their_prior_does(rng, model):
    y, x = mirrored(rng, [5, 60], [237, 113]), rng.normal(size=350)
    fit = model("y ~ x", {"y": y, "x": np.r_[x, x[::-1]]}, a=1e6, b=1, **RUN)  # all but uniform
    early = fit.effects["break_position"].values < 350
    assert_moments(early * 1.0, 0.5)
    assert abs(early.mean(axis=1) - 0.5).max() < 0.1


def test_the_nile_has_one_break_under_the_default_prior():
    nile = mp.load_dataset("nile")
    logs = [mp.mcmc_regress_change("flow ~ 1", nile, m=m, **RUN).attrs["log_marginal_likelihood"] for m in range(4)]
    assert np.argmax(logs) == 1


@pytest.mark.parametrize(("rows", "m"), [(2, 1), (41, 40), (60, 3), (300, 40)])
def test_the_prior_on_the_breaks_is_normalised(rows, m):
    exact = Exact(np.zeros((rows + 1, rows + 1)), m)
    assert LengthPrior(rows, m, 0.1 * round(rows / (m + 1)), 0.1).log_total == pytest.approx(exact.unnormalised)
