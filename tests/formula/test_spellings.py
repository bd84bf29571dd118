import math

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pymcmcpack.exceptions import DataWarning, FormulaError
from pymcmcpack.formula import build_design, model_matrix


@pytest.mark.parametrize(
    "formula",
    [
        "f*x",
        "0 + f",
        'C(f, Treatment("b"))',
        "C(f, Treatment(reference=-1))",
        "C(g, Treatment(7))",
        "C(f, Sum)",
        "C(f, Sum('a'))",
        "C(f, Helmert) + C(g, Poly) + C(h, Diff)",
        "C(f, levels=['c','a','b'])",
        "C(f, [[1,0],[2,1],[0,5]])",
        "np.log(z) + I(x**2) + I(-x/2) + Q('n')",
        "bs(x,df=5)",
        "bs(x, knots=[0], degree=2, include_intercept=True) - 1",
        "cr(x, df=4, constraints='center') + cc(z, df=3)",
        "te(cr(x, df=3), cc(z, df=3)) - 1",
        "te(cr(x, df=3), bs(z, df=4), constraints='center')",
        "np.arctan2(x, z) + np.sign(x) + I((x - z).abs() / z.std())",
        "center(x) + standardize(z) + standardize(n, center=False, ddof=1)",
        "I((x > 0) & (n == 2)) + I((x > 0) | ~(z > 1.5))",
        "np.where(f == 'a', x, 0) + I(n // 2) + I(n % 2)",
        "f.isin(['a']) + n.astype(float) + I(x - x.mean())",
    ],
)
def test_patsy_spelling_gives_patsy_labels_and_values(data, formula):
    expected = patsy.dmatrix(formula, data, return_type="dataframe")
    pd.testing.assert_frame_equal(model_matrix(formula, data), expected, check_like=True)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-n^2", lambda d: -(d.n**2)),
        ("2 * n %% 3", lambda d: 2 * (d.n % 3)),
        ("2 * n % 3", lambda d: 2 * d.n % 3),
        ("x * n %in% 1:2", lambda d: d.x * (d.n < 3)),
        ("x * !(n > 2)", lambda d: d.x * (d.n <= 2)),
        ("!n > 2 & x > 0 | z > 1.9", lambda d: ((d.n <= 2) & (d.x > 0)) | (d.z > 1.9)),
        (" + ".join(["n"] * 500), lambda d: 500 * d.n),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_operators_bind_as_in_r(data, expression, expected):
    assert_allclose(model_matrix(f"I({expression})", data).iloc[:, 1], expected(data))


def test_names_are_sought_in_the_data_then_among_the_callers_variables(data):
    x, w, shift = np.zeros(24), np.arange(24.0), 3  # noqa: F841

    def double(values):
        return 2 * values

    found = model_matrix("0 + x + I(w + shift) + double(z) + data.n + data['g'] + data$y", data)
    assert_array_equal(found, np.column_stack([data.x, w + 3, 2 * data.z, data.n, data.g, data.y]))


def test_data_may_be_left_out():
    design = build_design("y ~ X", scope={"y": [1, 2, 4], "X": np.arange(6).reshape(3, 2)})
    assert design.X.columns == ("Intercept", "X[0]", "X[1]")
    assert_array_equal(design.X.values[:, 2], [1, 3, 5])


def test_only_the_users_own_function_hides_a_formula_function(data):
    imported = build_design("log(z)", data, scope={"log": math.log})
    own = build_design("log(z)", data, scope={"log": lambda z: -z})
    assert_allclose(imported.X.values[:, 1], np.log(data.z))
    assert_allclose(own.X.values[:, 1], -data.z)


def test_a_series_with_another_index_is_refused(data):
    with pytest.raises(FormulaError, match="index differs"):
        build_design("y ~ w", data, scope={"w": data.x.sort_values()})


def test_a_dotted_column_beats_an_attribute(data):
    assert_array_equal(model_matrix("0 + x.T", data.assign(**{"x.T": 7}))["x.T"], 7)


def test_a_column_may_be_called_intercept(data):
    assert list(model_matrix("Intercept", data.assign(Intercept=2))) == ["Intercept", 'Q("Intercept")']


def test_the_left_side_is_arithmetic(data):
    assert_allclose(build_design("y - x / z ~ 1", data).response.values[:, 0], data.y - data.x / data.z)


def test_response_kinds(data):
    data["o"] = pd.Categorical(data.f, ["c", "never", "b", "a"])
    boolean, text, ordered = (build_design(f"{y} ~ 1", data).response for y in ("x > 9", "f", "o"))
    assert (boolean.kind, boolean.levels) == ("boolean", ("False", "True"))
    assert (text.kind, text.levels, text.values[0, 0]) == ("text", ("a", "b", "c"), 1)
    assert (ordered.levels, ordered.unused_levels) == (("c", "b", "a"), ("never",))


def test_cbind_keeps_partly_missing_rows_on_request(data):
    data.loc[[0, 1], "y"] = data.loc[[1, 2], "z"] = np.nan
    with pytest.warns(DataWarning, match="Dropped 1 of 24"):
        design = build_design("cbind(y, rest = 9 - z) ~ x", data, keep_missing_response=True)
    assert design.response.columns == ("y", "rest")
    assert np.isnan(design.response.values).sum() == 2


def test_offsets_are_summed(data):
    assert_allclose(build_design("y ~ offset(x) + offset(log(z))", data).offset, data.x + np.log(data.z))


def test_me_and_choicevar(data):
    formula = 'f ~ me(x, variance=0.2) + choicevar(z, "cost", "a") + choicevar(n, "cost", "b")'
    design = build_design(formula, data)
    assert (design.X.columns, design.error_variances) == (("Intercept", "x"), {"x": 0.2})
    assert_array_equal(design.choice_values["cost"]["b"], data.n)


@pytest.mark.parametrize(("formula", "note"), [("y ~ x + y", "also on the right"), ("y ~ x + x**2", r"I\(")])
def test_a_term_that_vanishes_is_announced(data, formula, note):
    with pytest.warns(UserWarning, match=note):
        assert list(model_matrix(formula, data)) == ["Intercept", "x"]


def test_a_long_sum_is_no_trouble():
    wide = pd.DataFrame(np.eye(2, 2000)).add_prefix("x")
    assert model_matrix(" + ".join(wide), wide).shape == (2, 2001)
