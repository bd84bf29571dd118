import arviz as az
import numpy as np
import pytest
import xarray as xr

import pymcmcpack as mp
from pymcmcpack.results import group, groups
from pymcmcpack.samplers import storage
from tests.support.moments import assert_moments, effective_size

pytestmark = pytest.mark.filterwarnings("ignore::pymcmcpack.ConvergenceWarning")


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        (mp.mcmc_regress, "y ~ x + f", {"b0": {"x": 1}, "B0": np.eye(5), "freq_weights": np.arange(100) % 3}),
        (mp.mcmc_regress, "y ~ x", {"beta_start": 0, "thin": 3}),
        (mp.mcmc_poisson, "c ~ x + offset(e / 10)", {"sampler": "hmc"}),
        (mp.mcmc_negbin, "c ~ x", {"store_frailty": True}),
        (mp.mcmc_mnl, "f ~ x", {"baseline": "b"}),
        (mp.mcmc_tobit, "y ~ x", {"above": np.inf}),
        (mp.mcmc_quantreg, "y ~ x", {"tau": 0.7}),
        (mp.mcmc_multilevel, "yg ~ x + (1 + x | g)", {"priors": {"g": mp.InverseWishart(3, [1, 1])}}),
        (mp.mcmc_regress_change, "yg ~ 1", {}),
        (mp.mcmc_factanal, "~ x + y + yg + c", {"store_scores": True}),
    ],
)
def test_a_saved_fit_goes_on_as_the_fresh_one_does(base, tmp_path, model, formula, options):
    fit = model(formula, base.set_axis([f"r{i}" for i in range(100)]), mcmc=300, burnin=50, seed=1, **options)
    before = {name: data.copy(deep=True) for name, data in groups(fit).items()}
    fit.to_netcdf(tmp_path / "fit.nc")
    longer, from_file = mp.extend(fit, mcmc=600), mp.extend(az.from_netcdf(tmp_path / "fit.nc"), mcmc=600, cores=1)
    assert (longer.attrs["mcmc"], longer.attrs["burnin"], fit.attrs["mcmc"]) == (900, 50, 300)
    assert set(groups(longer)) == set(before)
    for name, data in before.items():
        xr.testing.assert_identical(group(fit, name), data)
        xr.testing.assert_allclose(group(longer, name), group(from_file, name))
        if "draw" in data.dims:
            assert list(longer[name]["draw"].values) == list(range(3 * data.sizes["draw"]))
            drawn = [variable for variable in data if "draw" in data[variable].dims]
            xr.testing.assert_equal(group(longer, name)[drawn].sel(draw=data["draw"]), data[drawn])
    from_file.to_netcdf(tmp_path / "longer.nc")
    assert np.isfinite(mp.dic(longer)).all()


def test_chains_go_on_from_their_last_draw_with_new_random_numbers(dobson):
    fit = mp.mcmc_poisson("counts ~ 1", dobson, tune=0.01, beta_start=4, burnin=0, mcmc=100, seed=1)
    steps = np.diff(mp.extend(mp.extend(fit), mcmc=100).posterior["beta"].values[..., 0])
    assert abs(steps).max() < 0.005
    assert len(np.unique(steps[steps != 0])) == np.count_nonzero(steps)


def test_stale_groups_go_and_the_marginal_likelihood_is_pooled(dobson):
    fit = mp.mcmc_poisson("counts ~ outcome", dobson, B0=0.1, mcmc=1000, seed=1, marginal_likelihood="Chib95")
    fit["log_likelihood"] = group(fit, "sample_stats")
    longer = mp.extend(fit, mcmc=8000)
    assert "log_likelihood" in fit
    assert "log_likelihood" not in longer
    error = fit.attrs["log_marginal_likelihood_mcse"]
    assert error / 6 < longer.attrs["log_marginal_likelihood_mcse"] < error / 2
    assert 0 < abs(longer.attrs["log_marginal_likelihood"] - fit.attrs["log_marginal_likelihood"]) < 4.5 * error


@pytest.mark.filterwarnings("ignore:To stay within")
def test_effects_stay_within_their_limit_evenly_spaced_and_with_exact_moments(base, monkeypatch):
    def fits():
        fit = mp.mcmc_negbin("c ~ x", base, store_frailty=True, mcmc=50, chains=2, seed=1)
        return [fit := mp.extend(fit, mcmc=more) for more in (50, 101, 7, 400)]

    whole = fits()[0].effects["frailty"]
    monkeypatch.setattr(storage, "BULKY_BYTES", limit := 60 * 2 * 100 * whole.dtype.itemsize)
    thinned = fits()
    for fit, stride in zip(thinned, (2, 4, 4, 12), strict=True):
        assert list(fit.effects["draw"].values) == list(range(stride - 1, fit.attrs["mcmc"], stride))
        assert fit.effects["frailty"].nbytes <= limit
    np.testing.assert_array_equal(thinned[0].effects["frailty"], whole[:, 1::2])
    moments = thinned[0].effect_moments["frailty"]
    np.testing.assert_allclose(moments, np.stack([whole.mean("draw"), whole.std("draw")], axis=1), rtol=1e-5)


def test_running_to_an_effective_size(dobson):
    fit = mp.mcmc_poisson("counts ~ outcome", dobson, tune=1.1, mcmc=100, seed=1)
    longer = mp.extend(fit, ess=1000)
    assert 1000 <= effective_size(longer.posterior["beta"]).min() < 2500
    assert mp.extend(longer, ess=1000).attrs["mcmc"] == longer.attrs["mcmc"]
    with pytest.warns(mp.ConvergenceWarning, match="Raise `max_mcmc`"):
        assert mp.extend(fit, ess=1e6, max_mcmc=500).attrs["mcmc"] == 500


def test_convergence_is_judged_on_the_whole(dobson):
    fit = mp.mcmc_poisson("counts ~ 1", dobson, tune=0.02, beta_start=4, burnin=0, mcmc=1000, seed=1)
    with pytest.warns(mp.ConvergenceWarning, match=r"beta\[Intercept\]"):
        mp.extend(fit)


def test_a_users_function_is_passed_again():
    def density(theta, centre):
        return -0.5 * (theta["a"] - centre) ** 2

    fit = mp.mcmc_metrop(density, {"a": 0}, args=(3,), mcmc=500, seed=1)
    assert_moments(mp.extend(fit, functions={"fun": density, "args": (3,)}).posterior["a"], 3, 1)
    for functions, message in [
        ({}, "`fun`"),
        ({"fun": density}, "`args`"),
        ({"fun": density, "args": (4,)}, "other values"),
    ]:
        with pytest.raises(ValueError, match=message):
            mp.extend(fit, functions=functions)


def test_a_formula_needs_none_of_the_users_functions(base):
    def twice(values):
        return 2 * values

    assert mp.extend(mp.mcmc_regress("y ~ twice(x)", base, mcmc=10)).posterior.sizes["draw"] == 20


@pytest.mark.parametrize(
    "cut",
    [{"draw": slice(0, 49)}, {"draw": slice(50, None)}, {"chain": [0, 1]}, {"coef": ["x"]}, {"row": slice(0, 50)}],
)
def test_a_sliced_fit_is_refused(base, cut):
    with pytest.raises(ValueError, match="Extend the whole fit"):
        mp.extend(mp.mcmc_poisson("c ~ x", base, mcmc=100).sel(**cut))


def test_bad_requests(base):
    fit = mp.mcmc_regress("y ~ x", base, mcmc=100, thin=5)
    for options, message in [({"mcmc": 5, "ess": 5}, "not both"), ({"mcmc": 4}, "at least 5"), ({"mcmc": 1e13}, "GiB")]:
        with pytest.raises(ValueError, match=message):
            mp.extend(fit, **options)
    with pytest.raises(ValueError, match="no chain"):
        mp.extend(mp.mc_binomial_beta(1, 2))
    with pytest.raises(TypeError, match="Expected a fit"):
        mp.extend(base)
