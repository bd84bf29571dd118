import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import pymcmcpack as mp
from pymcmcpack.diagnostics.stationarity import cramer_von_mises_pvalue

DIAGNOSTICS = [mp.raftery_lewis, mp.brooks_draper, mp.geweke, mp.heidelberger_welch, mp.pacf]
NOISE = np.random.default_rng(3).standard_normal((4, 5000))


@pytest.mark.parametrize("noise", [0, 0.001, 0.05, 1])
@pytest.mark.parametrize("shape", ["steady", "step"])
def test_a_drifting_chain_fails(shape, noise):
    time = np.linspace(0, 1, 5000)
    chain = {"steady": time, "step": 30.0 * (time > 0.45)}[shape] + noise * NOISE[0]
    assert mp.heidelberger_welch(chain)["stationary"].item() == 0
    assert mp.geweke(chain)["pvalue"].item() < 0.001


def test_the_pvalue_keeps_falling():
    pvalues = [cramer_von_mises_pvalue(statistic) for statistic in (0.01, 0.1, 0.461, 1, 2, 5, 50, 1e6)]
    assert pvalues == sorted(pvalues, reverse=True)
    assert pvalues[2] == pytest.approx(0.0501071272)
    assert pvalues[-3] < 1e-10


@pytest.mark.parametrize("diagnostic", DIAGNOSTICS)
def test_a_short_or_stuck_chain_says_so(diagnostic):
    with pytest.warns(mp.ConvergenceWarning, match="too short"):
        assert diagnostic(NOISE[0, :12]).iloc[:, 0].isna().all()
    with pytest.warns(mp.ConvergenceWarning, match="can't judge x"):
        assert diagnostic(np.vstack([NOISE, np.ones(5000)])).iloc[:, 0].isna().all()


@pytest.mark.parametrize("diagnostic", DIAGNOSTICS)
def test_each_spelling_of_the_draws_agrees(diagnostic, base):
    fit = mp.mcmc_regress("y ~ x", base, mcmc=4000, chains=2, seed=1)
    table, sigma2 = diagnostic(fit), fit.posterior["sigma2"]
    assert table.index.tolist() == ["beta[Intercept]", "beta[x]", "sigma2"]
    assert (table.dtypes == "float64").all()
    for same in (sigma2, sigma2.T, sigma2.values, sigma2.values[..., None], {"s": sigma2.values}):
        np.testing.assert_allclose(diagnostic(same).iloc[0], table.loc["sigma2"])
    np.testing.assert_allclose(diagnostic(sigma2.values.T), diagnostic(sigma2, by_chain=True))


def test_the_worst_chain_is_reported():
    chains = NOISE.copy()
    chains[2] += np.linspace(0, 1, 5000)
    assert mp.geweke(chains)["z"].item() == mp.geweke(chains[2])["z"].item()
    assert mp.heidelberger_welch(chains)["stationary"].item() == 0
    assert mp.raftery_lewis(chains)["N"].item() == mp.raftery_lewis(chains, by_chain=True)["N"].max()


def test_gewekes_pvalue_allows_for_the_number_of_chains():
    pvalues = mp.geweke(np.random.default_rng(1).standard_normal((4, 2000, 150)))["pvalue"]
    assert stats.kstest(pvalues, "uniform").pvalue > 0.001


def test_run_lengths_count_iterations_before_thinning(base):
    fit = mp.mcmc_regress("y ~ x", base, mcmc=12000, thin=3, chains=1, seed=1)
    assert mp.raftery_lewis(fit).loc["sigma2", "N"] == 3 * mp.raftery_lewis(fit.posterior["sigma2"].values)["N"].item()


@given(st.integers(-100, 100), st.floats(-1000, 1000))
def test_units_change_nothing(power, shift):
    chain = NOISE[0, :500]
    moved = (chain + shift) * 10.0**power
    np.testing.assert_allclose(mp.geweke(moved), mp.geweke(chain), rtol=1e-6)
    np.testing.assert_allclose(mp.pacf(moved), mp.pacf(chain), atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mp.geweke(NOISE, frac1=0.6), "overlap"),
        (lambda: mp.raftery_lewis(NOISE, q=1.5), "`q`"),
        (lambda: mp.pacf(np.r_[NOISE[0], np.nan]), "missing"),
        (lambda: mp.pacf([]), "no draws"),
        (lambda: mp.pacf(pd.Series(list("abc"))), "array of numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
