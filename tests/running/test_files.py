from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pymcmcpack as mp
from pymcmcpack.results import groups

INDEXES = {
    "repeated": pd.Index([7] * 100),
    "text": pd.Index([f"é/{i} <&>" for i in range(100)]),
    "mixed": pd.Index([None, *range(49), *"ab" * 25]),
    "nullable": pd.Index([pd.NA, *range(99)], dtype="Int64"),
    "floats": pd.Index([np.nan, *np.arange(99) / 7]),
    "dates": pd.date_range("2020", periods=100),
    "zoned": pd.date_range("2020", periods=100, tz="Europe/London"),
    "periods": pd.period_range("2020", periods=100, freq="M"),
    "intervals": pd.interval_range(0, 100),
    "categorical": pd.CategoricalIndex(list("ab") * 50),
    "levels": pd.MultiIndex.from_product([range(10), list("abcdefghij")]),
    "named draw": pd.Index(np.arange(100, dtype="uint8"), name="draw"),
}


def round_trip(fit, path):
    fit.to_netcdf(path)
    back = az.from_netcdf(path)
    assert dict(back.attrs) == dict(fit.attrs)
    assert set(groups(back)) == set(groups(fit))
    for name, data in groups(fit).items():
        xr.testing.assert_equal(groups(back)[name], data)
    return back


@pytest.mark.parametrize("index", INDEXES)
def test_any_index_is_saved(base, tmp_path, index):
    options = {"mcmc": 200, "seed": 2**100, "B0": 1, "marginal_likelihood": "Laplace"}
    fit = mp.mcmc_regress("y ~ x", base.set_axis(INDEXES[index]), **options)
    back = round_trip(fit, tmp_path / "fit.nc")
    assert mp.bayes_factor(fit, mp.extend(back)).matrix.iloc[0, 1] == 1


def test_any_names_are_saved(base, tmp_path):
    frame = base.rename(columns={"x": "a/b", "e": "row", "g": "chain", "b": "coef"})
    frame["f"] = frame["f"].map({"a": "/", "b": "né", "c": 'say "x"', "d": "日本"})
    fit = mp.mcmc_poisson("c ~ I(`a/b` / 2) + row + chain + coef + f", frame, mcmc=500, seed=1)
    back = round_trip(fit, tmp_path / "fit.nc")
    pd.testing.assert_series_equal(mp.dic(back), mp.dic(fit))
    assert len(az.summary(back)) == 8


@pytest.mark.parametrize("generation", ["0", "1"])
def test_files_of_format_1_from_either_arviz_still_work(dobson, generation):
    """Each holds mcmc_poisson("counts ~ outcome", dobson, mcmc=200, chains=2, seed=1)."""
    saved = az.from_netcdf(Path(__file__).with_name(f"arviz{generation}.nc"))
    found, expected = mp.dic(mp.extend(saved, mcmc=5000)), mp.dic(mp.mcmc_poisson("counts ~ outcome", dobson, seed=2))
    assert abs(found["DIC"] - expected["DIC"]) < 4.5 * np.hypot(found["mcse"], expected["mcse"])


def test_a_later_format_is_refused(base):
    fit = mp.mcmc_regress("y ~ x", base, mcmc=200, seed=1)
    fit.attrs["format_version"] = 2
    with pytest.raises(ValueError, match="Upgrade"):
        mp.dic(fit)
