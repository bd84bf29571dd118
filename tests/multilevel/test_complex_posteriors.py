"""Level-1 variance formulas and multivariate responses, against what can be known exactly."""

import json

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats

import pymcmcpack as mp
from tests.support.fits import RUN, pooled, schools
from tests.support.moments import assert_moments, assert_same_posterior

DATA = schools().assign(
    z=lambda frame: (frame["c"] + frame["y"]).mask(frame["t"] > 2.6), late=lambda frame: frame["t"] > 2
)


def test_separate_means_and_variances_have_chi_squared_posteriors():
    data = DATA[:16]
    fit = mp.mcmc_multilevel("y ~ 0 + late", data, variance="~ 0 + late", seed=1)
    by_level = data.groupby("late")["y"]
    shape = (by_level.size().to_numpy() - 1) / 2
    mean = np.log(shape * by_level.var().to_numpy()) - special.digamma(shape)
    assert_moments(fit.posterior["log_sigma2"], mean, np.sqrt(special.polygamma(1, shape)))


def test_complete_responses_have_an_inverse_wishart_posterior():
    data, scale = DATA[:14], np.array([[4, 1, 0], [1, 3, -1], [0, -1, 2]])
    fit = mp.mcmc_multilevel("cbind(y, c, t) ~ x", data, c0=5, d0=scale, seed=1)
    X, Y = np.c_[np.ones(14), data["x"]], data[["y", "c", "t"]].to_numpy()
    beta = np.linalg.lstsq(X, Y)[0]
    precision = stats.wishart(5 + 14 - 2, np.linalg.inv(scale + (Y - X @ beta).T @ (Y - X @ beta)))
    assert_moments(np.linalg.inv(fit.posterior["sigma2"].values), precision.mean(), np.sqrt(precision.var()))
    assert_moments(fit.posterior["beta"], beta)


def test_units_of_each_response_do_not_matter():
    plain = mp.mcmc_multilevel("cbind(y, z) ~ x + (1 | school)", DATA, mcmc=1500, chains=2, seed=1)
    units = np.array([1e8, 1e-8])
    data = DATA.assign(y=DATA["y"] * units[0], z=DATA["z"] * units[1])
    scaled = mp.mcmc_multilevel("cbind(y, z) ~ x + (1 | school)", data, mcmc=1500, chains=2, seed=2)
    for name, unit in (("beta", units), ("sigma2", np.outer(units, units)), ("Omega_school", np.outer(units, units))):
        assert_same_posterior(scaled.posterior[name].values / unit, plain.posterior[name])


@pytest.mark.parametrize(("unit", "noise"), [(1e9, 1), (1e-9, 1), (1, 1e-5)])
def test_level_one_variance_of_any_size(unit, noise):
    errors = noise * np.random.default_rng(0).normal(size=240) * np.where(DATA["late"], 2, 1)
    data = DATA.assign(y=unit * (DATA["x"] + DATA["region"] + errors))
    draws = pooled(mp.mcmc_multilevel("y ~ x + (1 | school)", data, variance="~ late", **RUN), "log_sigma2")
    assert (abs(draws.mean(axis=0) - 2 * np.log([unit * noise, 2])) < [0.5, 0.7]).all()


def test_default_priors_are_near_the_likelihood_estimates_even_in_pairs():
    rng, pair = np.random.default_rng(0), np.arange(600) // 2
    values = rng.normal(size=(300, 2))[pair] + rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 600)
    data = pd.DataFrame(values, columns=["a", "b"]).assign(pair=pair)
    priors = json.loads(mp.mcmc_multilevel("cbind(a, b) ~ 1 + (1 | pair)", data, **RUN).attrs["priors"])
    alone = mp.igls("a ~ 1 + (1 | pair)", data)
    assert priors["sigma2"]["scale"][0][0] / 2 == pytest.approx(alone.sigma2, rel=0.15)
    assert priors["Omega_pair"][0]["scale"][0][0] / 2 == pytest.approx(alone.Omega["pair"].iloc[0, 0], rel=0.15)


def test_b0_is_for_beta_alone_and_the_variance_functions_follow():
    fit = mp.mcmc_multilevel("y ~ x + (1 | school)", DATA, variance="~ t", b0=[1, 2], B0=[1, 1e8], **RUN)
    assert pooled(fit, "beta")[:, 1] == pytest.approx(2, abs=1e-3)
    assert json.loads(fit.attrs["priors"])["log_sigma2"] == {"distribution": "flat"}
    level_one, between = np.exp(pooled(fit, "log_sigma2") @ [[1, 1], [1, 3]]), pooled(fit, "Omega_school")[:, 0]
    np.testing.assert_allclose(mp.variance_function(fit, {"t": [1, 3]}).loc["level 1", "mean"], level_one.mean(axis=0))
    share = between / (between + level_one)
    np.testing.assert_allclose(mp.vpc(fit, {"t": [1, 3]}).loc["school", "mean"], share.mean(axis=0))


@pytest.mark.parametrize("terms", ["x", "x + (1 | school)"])
def test_imputations_complete_the_data_and_are_saved(terms, tmp_path):
    fit = mp.add_imputations(mp.mcmc_multilevel(f"cbind(y, z) ~ {terms}", DATA, **RUN), seed=1)
    fit.to_netcdf(tmp_path / "fit.nc")
    loaded = az.from_netcdf(tmp_path / "fit.nc")
    np.testing.assert_array_equal(mp.impute(loaded, seed=1), loaded.effects["imputed"])
    one = mp.impute(mp.extend(loaded, mcmc=100), draws=4)[0, 0].to_pandas()
    assert list(one.index) == list(DATA.index[DATA["z"].isna()])
    assert one["y"].equals(DATA["y"][one.index])
    assert DATA.fillna(one)["z"].notna().all()


def test_a_sparse_matrix_and_a_mapping_are_one_model():
    names, line = sorted(set(DATA["school"])), sparse.eye_array(20, k=1) + sparse.eye_array(20, k=-1)
    lists = {name: [names[j] for j in np.flatnonzero(row)] for name, row in zip(names, line.toarray(), strict=True)}
    first, second = (
        mp.mcmc_multilevel("y ~ x + (1 | car(school))", DATA, neighbours={"school": given}, mcmc=2000, seed=1)
        for given in (line, lists)
    )
    np.testing.assert_array_equal(first.effects["u_car_school"], second.effects["u_car_school"])
    assert abs(pooled(first, "u_car_school", "effects").sum(axis=1)).max() < 1e-9
