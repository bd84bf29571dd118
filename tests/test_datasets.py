from importlib.resources import files

import pytest

import pymcmcpack as mp

CREDITS = files("pymcmcpack.datasets").joinpath("README.md").read_text()


@pytest.mark.parametrize("name", mp.list_datasets())
def test_each_data_set_loads_whole_and_is_credited(name):
    data = mp.load_dataset(name)
    assert f"| `{name}` | {len(data):,} |" in CREDITS
    assert data.select_dtypes("category").notna().all(axis=None)
    assert data.select_dtypes(exclude=["category", "number"]).columns.empty


def test_every_file_is_listed():
    names = [path.name for path in files("pymcmcpack.datasets").iterdir()]
    assert sorted(name.removesuffix(".csv") for name in names if name.endswith(".csv")) == mp.list_datasets()


def test_factors_and_index_are_as_in_r():
    assert list(mp.load_dataset("scotssec")["sex"].cat.categories) == ["M", "F"]
    assert mp.load_dataset("perisk")["prsexp2"].cat.ordered
    assert mp.load_dataset("supreme_court").index[0] == "Rehnquist"


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'supreme_court'"):
        mp.load_dataset("SupremeCourt")
