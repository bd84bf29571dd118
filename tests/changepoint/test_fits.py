from concurrent.futures import ThreadPoolExecutor

import arviz as az
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import pymcmcpack as mp
from tests.changepoint.simulators import BREAKS, SIMULATORS, STAY
from tests.support.moments import assert_same_posterior

RUN = {"seed": 1, "burnin": 50, "mcmc": 1000}


@pytest.fixture(scope="module")
def nile():
    return mp.load_dataset("nile").set_index("year")


@pytest.fixture(scope="module")
def river(nile):
    return mp.mcmc_regress_change("flow ~ 1", nile, **RUN)


def fit_of(name, **options):
    simulator, rng = SIMULATORS[name], np.random.default_rng(3)
    frame = simulator.simulate(rng, simulator.draw_parameters(rng))
    frame.index = pd.date_range("2001-01-01", periods=len(frame))
    data = [frame["y"]] if name == "binary" else [simulator.formula, frame]
    return getattr(mp, simulator.function)(*data, **{"m": BREAKS, **STAY, **simulator.arguments, **RUN, **options})


@pytest.mark.parametrize("m", [0, BREAKS])
@pytest.mark.parametrize("name", SIMULATORS)
def test_a_saved_fit_can_be_extended_and_read(name, m, tmp_path):
    fit_of(name, m=m, marginal_likelihood="Chib95").to_netcdf(tmp_path / "fit.nc")
    fit = mp.add_log_likelihood(mp.extend(az.from_netcdf(tmp_path / "fit.nc"), mcmc=200))
    np.testing.assert_allclose(-2 * fit.log_likelihood["y"].sum("row"), fit.sample_stats["deviance"], atol=1e-8)
    positions = fit.effects["break_position"].values.reshape(4800, 1, m) if m else np.empty((4800, 1, 0))
    regime = (positions <= np.arange(30)[:, None]).sum(axis=-1)
    shares = (regime[..., None] == np.arange(m + 1)).mean(axis=0)
    np.testing.assert_allclose(fit.changepoints["regime_probability"], shares)
    assert 0 < mp.dic(fit)["pD"] < 15
    assert mp.summary(fit).to_text().count("most probably starts at row 2001-01") == m
    pyplot.close(mp.plot_changepoints(fit))


@pytest.mark.parametrize("name", ["regress", "rate", "negbin"])
def test_threads_and_executors_give_the_same_draws(name):
    with ThreadPoolExecutor(2) as pool:
        fits = [fit_of(name, **options) for options in ({"cores": 1}, {"cores": 2}, {"executor": pool})]
    for other in fits[1:]:
        np.testing.assert_array_equal(other.sample_stats["deviance"], fits[0].sample_stats["deviance"])


def test_breaks_are_labelled_by_the_index_after_rows_are_dropped(nile):
    with pytest.warns(mp.DataWarning):
        fit = mp.mcmc_regress_change("flow ~ 1", nile.assign(flow=nile["flow"].mask(nile.index < 1875)), **RUN)
    np.testing.assert_array_equal(fit.changepoints["break_at"], fit.effects["break_position"] + 1875)
    assert fit.changepoints["break_probability"].idxmax("row").item() == 1899


def test_rows_that_share_a_label_share_its_probability(nile):
    fit = mp.mcmc_regress_change("flow ~ 1", nile.set_axis(nile.index // 10 * 10), **RUN)
    chance = (fit.changepoints["break_at"] == 1890).mean().item()
    assert f"starts at row 1890 (probability {chance:.2f};" in mp.summary(fit).to_text()


def test_dates_in_a_time_zone_are_kept_as_local_dates():
    days = pd.date_range("2001-01-01", periods=40, tz="Asia/Tokyo")
    fit = mp.extend(mp.mcmc_binary_change(pd.Series([0] * 25 + [1] * 15, days), **RUN), mcmc=100)
    assert fit.changepoints["break_probability"].sel(row="2001-01-26").item() > 0.5


def test_fitted_rows_are_in_their_own_regime_and_new_rows_in_the_last(river):
    beta, fitted = river.posterior["beta"].values[..., 0], mp.predict(river)
    in_second = river.changepoints["break_at"].values[..., 0] <= 1898
    np.testing.assert_allclose(fitted.sel(row=1898), np.where(in_second, beta[..., 1], beta[..., 0]))
    np.testing.assert_allclose(mp.predict(river, {"flow": [0.0]})[..., 0], beta[..., 1])


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e6, 1e12)])
def test_the_default_prior_follows_units_and_centring(base, scale, shift):
    base["y"] += 3 * (base.index >= 60)
    moved = base.assign(y=base["y"] * scale + shift, x=base["x"] * 1e3 + 2e6)
    first, second = (
        mp.mcmc_regress_change("y ~ x", data, **RUN, marginal_likelihood="Chib95") for data in (base, moved)
    )
    assert_same_posterior(first.posterior["sigma2"], second.posterior["sigma2"] / scale**2)
    assert_same_posterior(first.posterior["beta"][..., 1], second.posterior["beta"][..., 1] * 1e3 / scale)
    gap = first.attrs["log_marginal_likelihood"] - second.attrs["log_marginal_likelihood"]
    assert gap == pytest.approx(100 * np.log(scale), abs=0.01)


def test_the_default_prior_follows_the_units_of_an_offset(base):
    first, second = (mp.mcmc_poisson_change("c ~ x + offset(o)", base.assign(o=o), m=0, **RUN) for o in (0.0, 30.0))
    assert_same_posterior(first.posterior["beta"], second.posterior["beta"] + [30, 0])


def test_the_default_prior_lets_regimes_differ_vastly():
    sds = np.repeat([1e-2, 10.0], [40, 160])
    y = np.random.default_rng(0).normal(np.repeat([0, 1e3], [40, 160]), sds)
    fit = mp.mcmc_regress_change("y ~ 1", {"y": y}, **RUN)
    np.testing.assert_allclose(fit.posterior["sigma2"].mean(("chain", "draw")), [y[:40].var(), y[40:].var()], rtol=0.1)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (mp.mcmc_regress_change, np.repeat([2.0, 5.0], 20)),
        (mp.mcmc_regress_change, np.repeat([2.0, 5.0], [20, 25])),
        (mp.mcmc_poisson_change, np.repeat([0, 10**6], 20)),
        (mp.mcmc_negbin_change, np.repeat([0, 10**4], 20)),
        (mp.mcmc_probit_change, np.repeat([0, 1], 20)),
    ],
)
def test_a_step_without_noise_is_found(model, y):
    assert model("y ~ 1", {"y": y}, **RUN).changepoints["break_probability"].values[20, 0] > 0.7


@pytest.mark.parametrize(
    "wrap", [list, np.array, pd.Series, lambda y: pd.DataFrame({"class": y}), lambda y: {"won at home": y}]
)
@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes")])
def test_a_binary_series_in_any_form(wrap, labels):
    fit = mp.mcmc_binary_change(wrap([labels[0]] * 25 + [labels[1]] * 15), **RUN)
    assert fit.changepoints["break_at"].median() == 25
    assert fit.posterior["phi"].sel(regime=2).mean() > 0.9


def test_a_categorical_series_keeps_its_order():
    series = pd.Categorical(["low"] * 25 + ["high"] * 15, ["low", "high"])
    assert mp.mcmc_binary_change(series, **RUN).attrs["event"] == "high"


def test_the_plot_shows_the_probabilities_over_the_index(river):
    series, regimes, breaks = mp.plot_changepoints(river).axes
    np.testing.assert_array_equal(series.lines[0].get_xdata(), np.arange(1871, 1971))
    np.testing.assert_allclose(regimes.lines[1].get_ydata(), river.changepoints["regime_probability"].sel(regime=2))
    tallest = max(breaks.collections[0].get_segments(), key=lambda bar: bar[1, 1])
    np.testing.assert_allclose(tallest[1], [1899, river.changepoints["break_probability"].max()])
    pyplot.close(series.figure)
