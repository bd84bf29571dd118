import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from pymcmcpack.exceptions import FormulaError
from pymcmcpack.formula import apply_recipe, build_design, restore_design, stored_frame


def saved(design):
    return json.loads(json.dumps(design.recipe))


@pytest.mark.parametrize(
    "terms",
    [
        "scale(x) + center(z) + standardize(n)",
        "poly(x, 3) + bs(z, df=5) + ns(y, 3)",
        "cr(x, df=4, constraints='center') + cc(z, df=3)",
        "te(cr(x, df=3), cc(z, df=3), constraints='center')",
        "I(x - mean(x)) + I(z / z.std()) + I(x > np.median(x)) + I(x - x[f == 'a'].max())",
        "bs(x, knots=knots) + I(z^power) + I(z * settings['rate'])",
        "C(f, Sum) * x + relevel(factor(g), '30') + cut(z, 3)",
        "as.numeric(factor(f)) + factor(h, labels=c('p', 'q')) + I(o > 'c')",
        "f.map(scores) + ln(z) + np.log1p(z) + f.str.upper() + n.astype(str)",
        "t.dt.month + I(t > '2020-06-01') + t",
    ],
)
def test_a_few_rows_get_the_values_they_had_in_the_fit(data, terms):
    data["o"], data["t"] = pd.Categorical(data.f, ["c", "b", "a"]), pd.date_range("2020", periods=24, freq="20D")
    scope = {"knots": np.array([0.0]), "power": 2, "settings": {"rate": 3}, "scores": {"a": 1, "b": 5, "c": 2}}
    design = build_design(terms, data, scope=scope | {"ln": np.log})
    new = apply_recipe(saved(design), data.iloc[[7, 4]].astype({"o": str, "t": str}))
    assert new.X.columns == design.X.columns
    assert_allclose(new.X.values, design.X.values[[7, 4]], atol=1e-12)


def test_a_design_survives_netcdf(data, tmp_path):
    data = data.rename(columns={"z": "row", "n": "a/b"}).assign(b=data.x > 0, t=pd.date_range("2020", periods=24))
    formula = "cbind(y, x) ~ own(row) * C(f, Sum) + b + t + offset(I(x / 2)) + (row | mm(g, `a/b`)) + (1 | h/f)"
    design = build_design(formula, data, scope={"own": np.sinc}, freq_weights="a/b", variance="~ h")
    assert {"y", "x", "f", "g", "b", "t"} <= set(design.stored)
    xr.Dataset({k: ("row", v) for k, v in design.stored.items()}).to_netcdf(tmp_path / "d.nc", engine="h5netcdf")
    stored = xr.load_dataset(tmp_path / "d.nc", engine="h5netcdf").data_vars

    def arrays(d):
        groups = [(g.Z.values, g.codes, g.shares, g.levels.tolist()) for g in d.groups]
        return d.X.values, d.X.columns, d.response.values, d.offset, d.weights, d.variance.values, groups

    np.testing.assert_equal(arrays(restore_design(saved(design), stored, design.index)), arrays(design))
    frame = stored_frame(saved(design), stored, design.index)
    pd.testing.assert_frame_equal(frame, data, check_like=True, check_dtype=False)


def test_new_ids_are_told_apart(data):
    recipe = saved(build_design("y ~ offset(x) + (1 | g)", data))
    design = apply_recipe(recipe, {"x": 1.5, "g": ["7", "new", "other", "new"]})
    (group,) = design.groups
    assert (group.levels.tolist(), group.new_levels.tolist()) == ([2, 7, 10, 30], ["new", "other"])
    assert_array_equal(np.hstack([group.codes, group.new_codes]).T, [[1, -1, -1, -1], [-1, 0, 1, 0]])
    assert_array_equal(design.offset, [1.5] * 4)
    assert apply_recipe(recipe, {"x": [1]}, with_groups=False).groups == ()


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"x": [1], "f": ["d"]}, "never saw the level 'd'"),
        ({"x": [1, None], "f": "a"}, r"row 1 \(x: 1\)"),
        ({"x": [np.inf], "f": "a"}, "infinite"),
        ({"x": ["1,5"], "f": "a"}, "'1,5'"),
        ({"f": ["a"]}, "no column 'x'"),
    ],
)
def test_unusable_new_rows_are_errors(data, new, message):
    with pytest.raises(FormulaError, match=message):
        apply_recipe(saved(build_design("y ~ x + f", data)), new)


def test_the_callers_arrays_come_from_the_new_data(data):
    scope = {"d": data, "w": data.z.to_numpy(), "M": data[["x", "z"]].to_numpy()}
    design = build_design("d.y ~ d['x'] + w + M", scope=scope)
    new = apply_recipe(saved(design), {"x": [1], "w": [2], "M": np.array([[3, 4]])})
    assert_array_equal(new.X.values, [[1, 1, 2, 3, 4]])
    frame = stored_frame(design.recipe, design.stored, design.index)
    assert_array_equal(apply_recipe(saved(design), frame).X.values, design.X.values)


@pytest.mark.parametrize("term", ["half(x)", "x.map(half)"])
def test_an_own_function_is_passed_again(data, term):
    functions = {"half": lambda x: x / 2}
    recipe = saved(build_design(term, data, scope=functions))
    assert_array_equal(apply_recipe(recipe, {"x": [3]}, functions=functions).X.values, [[1, 1.5]])
    with pytest.raises(FormulaError, match=r"functions=\{'half': half\}"):
        apply_recipe(recipe, data)


@pytest.mark.parametrize("term", ["zscore(x)", "from_least(n)", "pd.qcut(x, 3)", "x.rank()"])
def test_a_function_of_the_whole_column_is_not_applied_to_new_rows(data, term):
    functions = {"zscore": lambda x: (x - x.mean()) / x.std(), "pd.qcut": pd.qcut}
    functions["from_least"] = lambda x: x - x.min()
    recipe = saved(build_design(term, data, scope=functions))
    with pytest.raises(FormulaError, match="Make it a column"):
        apply_recipe(recipe, data.head(), functions=functions)


def test_only_the_constants_used_enter_the_recipe(data):
    design = build_design("I(x * settings['rate'])", data, scope={"settings": {"rate": 2, "note": "private"}})
    assert "private" not in json.dumps(design.recipe)


@pytest.mark.parametrize(
    "term",
    [
        "open(PATH, 'w')",
        "np.save(PATH, x)",
        "x.to_csv(PATH)",
        "x.values.tofile(PATH)",
        "pd.to_pickle(x, PATH)",
        "x.map(open)",
        "x.__class__",
        "I(x * 9^9^9^9)",
        "poly(x, 1e9)",
        "bs(x, df=1e9)",
        "I(x %in% 1:1e12)",
        "I('a' * 1e12)",
        "x.astype('U999999999')",
    ],
)
def test_a_changed_recipe_reaches_no_other_code(data, tmp_path, term):
    recipe = saved(build_design("y ~ x", data))
    term = term.replace("PATH", repr(str(tmp_path / "out.npy")))
    recipe["formula"], recipe["variables"][term] = f"y ~ {term}", recipe["variables"]["x"]
    with pytest.raises(FormulaError):
        apply_recipe(recipe, data)
    assert not list(tmp_path.iterdir())


def test_a_damaged_recipe_is_named_as_such(data):
    with pytest.raises(FormulaError, match="damaged"):
        apply_recipe({"formula": "y ~ x"}, data)
