import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pymcmcpack.exceptions import FormulaError
from pymcmcpack.formula import apply_recipe, build_design, functions, restore_design


@pytest.mark.parametrize(
    ("formula", "message", "marked"),
    [
        ("y ~ x + Z", "Did you mean 'z'", "Z"),
        ("y ~ lgo(z)", "Did you mean 'log'", "lgo"),
        ("y ~ body mass", "backticks", "mass"),
        ("y ~ x + * z", "Expected a name", "*"),
        ("y ~ âge + log(z", "never closed", "("),
        ("y ~ x ~ z", "only one", "~"),
        ("y ~ I(x * !n + z)", "how much is negated", "!n"),
        ("y ~ I(0 < x < 1)", "Join comparisons", "0 < x < 1"),
        ("y = x", "'~'", "="),
        ("y ~ x + 2", "0 and 1", "2"),
        ("y ~ x > 1", r"I\(x > 1\)", "x > 1"),
        ("y ~ x + 1 | g", "own parentheses", "x + 1 | g"),
        ("y ~ x:(1 | g)", "added with", "(1 | g)"),
        ("y ~ x - (1 | g)", "added with", "(1 | g)"),
        ("y ~ ((1 | h) | g)", "can't stand", "(1 | h)"),
        ("y ~ (1 | g | h)", "own parentheses", "1 | g"),
        ("y ~ (1 | g) + (x | g)", "two columns called Intercept", "x"),
        ("y ~ (1 | mm(g, n, weights=[z]))", "list 2", "[z]"),
        ("y ~ car(g)", "after a bar", "car(g)"),
        ("y ~ x * offset(z)", "added with", "offset(z)"),
        ("y ~ offset(f)", "Numbers are needed", "f"),
        ("y ~ f * me(x, 1)", "added with", "me(x, 1)"),
        ("y ~ me(x, 1) + I(x^2)", "just once", "x"),
        ("y ~ me(x, variance=-1)", "positive", "-1"),
        ("y ~ log(n - 1)", "infinite in row 0 and 4 more", "log(n - 1)"),
        ("y ~ factor(n > 0)", "needs two levels", "factor(n > 0)"),
        ("y ~ C(f, Treatment('q'))", "not among the levels", "C(f, Treatment('q'))"),
        ("y ~ poly(n, 5)", "distinct values", "poly(n, 5)"),
        ("y ~ C(x):C(z):C(y)", "13,82. columns", "C(x)"),
    ],
)
def test_an_error_points_at_its_place(data, formula, message, marked):
    with pytest.raises(FormulaError, match=message) as caught:
        build_design(formula.replace("C(y)", "C(-y)"), data)
    line, carets = str(caught.value).splitlines()[-2:]
    assert line[carets.index("^") : len(carets)] == marked


@pytest.mark.parametrize(
    "formula", ["*".join(f"x{i}" for i in range(40)), ".^9", "(" * 999 + "x0" + ")" * 999, "x0" + ":x1" * 999]
)
def test_an_absurd_formula_is_refused(formula):
    with pytest.raises(FormulaError, match=r"\d terms|deep"):
        build_design(formula, pd.DataFrame(np.eye(40)).add_prefix("x"))


NAMES = st.sampled_from([*"xzfghn.01", "2", "2.5", "1e999", "'a'", "TRUE", "NA", "None", "np", "Sum", "x.T"])
CALLS = st.sampled_from([*sorted(functions.NAMES), *["offset", "me", "mm", "car", "Q", "cbind", "C"] * 5])
OPERATORS = st.sampled_from([*"++++-*/:^|&<,", "||", "==", "%in%"])
EXPRESSIONS = st.recursive(
    NAMES,
    lambda inner: (
        st.builds("{} {} {}".format, inner, OPERATORS, inner)
        | st.builds("({} {} {})".format, inner, OPERATORS, inner)
        | st.builds("{}({})".format, CALLS, inner)
        | st.builds("{}({}, {})".format, CALLS, inner, inner)
        | st.builds("{}[{}]".format, inner, inner)
    ),
    max_leaves=5,
)
SCRAPS = st.text("yxf~+-*:|()[]{},.=`'\\$ 1") | st.text()


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, max_examples=400, deadline=None, suppress_health_check=list(HealthCheck))
@given(formula=st.builds("{} ~ {}".format, st.just("y") | EXPRESSIONS, EXPRESSIONS) | SCRAPS)
def test_any_string_ends_in_a_design_or_a_formula_error(data, formula):
    try:
        design = build_design(formula, data)
    except FormulaError:
        return
    assert np.isfinite(design.X.values).all()
    assert np.array_equal(restore_design(design.recipe, design.stored, design.index).X.values, design.X.values)
    with contextlib.suppress(FormulaError):
        assert np.allclose(apply_recipe(design.recipe, data.loc[design.index]).X.values, design.X.values)
