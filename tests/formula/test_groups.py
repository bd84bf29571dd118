import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pymcmcpack.exceptions import DataWarning, FormulaError
from pymcmcpack.formula import build_design


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("(x | g)", {"g": (("Intercept", "x"), (0, 0))}),
        ("(1 + x || g)", {"g": (("Intercept", "x"), (0, 1))}),
        ("(1 | g) + (0 + x + z | g)", {"g": (("Intercept", "x", "z"), (0, 1, 1))}),
        ("(0 + h | g)", {"g": (("h[s10]", "h[s2]"), (0, 0))}),
        ("(1 | g/h) + (0 + x | g:h)", {"g": (("Intercept",), (0,)), "h:g": (("Intercept", "x"), (0, 1))}),
        ("(1 | g/h/f)", dict.fromkeys(["g", "h:g", "f:h:g"], (("Intercept",), (0,)))),
        ("(1 | car(g)) + (1 | g)", dict.fromkeys(["car_g", "g"], (("Intercept",), (0,)))),
    ],
)
def test_terms_on_one_group_merge_into_blocks(data, terms, expected):
    design = build_design(f"y ~ {terms}", data)
    assert design.X.columns == ("Intercept",)
    assert {group.name: (group.Z.columns, group.blocks) for group in design.groups} == expected


@pytest.mark.parametrize(
    ("ids", "levels"),
    [
        ([10, 2, 10], [2, 10]),
        ([10.0, 2.0, 10.0], [2, 10]),
        (["s10", "s2", "s10"], ["s2", "s10"]),
        (pd.Categorical(["a", "b", "a"], ["c", "b", "a"]), ["b", "a"]),
        (pd.to_datetime(["2021-01-02", "2020-01-01", "2021-01-02"]), ["2020-01-01", "2021-01-02"]),
        (np.array([2**60 + 1, 2**60, 2**60 + 1], dtype=object), [2**60, 2**60 + 1]),
    ],
)
def test_ids_of_any_type_sort_naturally(ids, levels):
    (group,) = build_design("y ~ (1 | g)", {"y": [1, 2, 3], "g": ids}).groups
    assert repr(group.levels.tolist()) == repr(levels)
    assert_array_equal(group.codes, [[1], [0], [1]])


@pytest.mark.parametrize("ids", [["a", "b", None], ["a", "b", "nan"], pd.array([2**60, 2**60 + 1, None])])
def test_a_missing_id_is_never_a_group(ids):
    with pytest.warns(DataWarning, match="g: 1"):
        (group,) = build_design("y ~ (1 | g)", {"y": [1, 2, 3], "g": ids}).groups
    assert len(group.levels) == 2


def test_a_marker_of_missing_values_is_never_a_group():
    with pytest.raises(FormulaError, match="na_values"):
        build_design("y ~ (1 | g)", {"y": [1, 2, 3], "g": ["1", "2", "."]})


def test_nested_ids_are_told_apart(data):
    inner = build_design("y ~ (1 | g/h)", data).groups[1]
    assert list(inner.levels[inner.codes[:, 0]]) == list(data.h + ":" + data.g.astype(str))


def test_membership_shares_are_equal_over_the_slots_used():
    (group,) = build_design("y ~ (1 | mm(a, b))", {"y": [1, 2], "a": [5, 3], "b": [9, np.nan]}).groups
    assert (group.name, group.kind, group.levels.tolist()) == ("a", "membership", [3, 5, 9])
    assert_array_equal(group.codes, [[1, 2], [0, 0]])
    assert_array_equal(group.shares, [[0.5, 0.5], [1, 0]])


def test_membership_weights_are_used_as_given():
    data = {"y": [1] * 4, "a": [1, 2, 1, 1], "b": [2, 99, None, None], "v": [2] * 4, "w": [0.3, 0, None, 0.5]}
    with pytest.warns(DataWarning, match="b: 1"):
        (group,) = build_design("y ~ (1 | mm(a, b, weights=[v, w]))", data).groups
    assert group.levels.tolist() == [1, 2]
    assert_array_equal(group.shares, [[2, 0.3], [2, 0], [2, 0]])
