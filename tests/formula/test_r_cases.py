"""R 4.2.2's model.frame and model.matrix for 45 formulas on simulated data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pymcmcpack.formula import apply_recipe, build_design, restore_design, stored_frame

FOLDER = Path(__file__).parent / "r_cases"
CASES = json.loads((FOLDER / "cases.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore::pymcmcpack.exceptions.DataWarning")


@pytest.fixture(params=CASES, ids=[case["formula"] for case in CASES])
def case(request):
    return request.param


@pytest.fixture
def data(case):
    factors = case["factors"] or {}
    return pd.read_csv(FOLDER / "data.csv", dtype={k: pd.CategoricalDtype(v) for k, v in factors.items()})


def test_design_equals_r(case, data):
    design = build_design(case["formula"], data)
    assert list(design.index) == case["rows"]
    assert_allclose(design.X.values, case["X"], rtol=1e-11, atol=1e-12)
    assert_allclose(design.response.values[:, 0], case["y"])
    assert_allclose(0 if design.offset is None else design.offset, case["offset"] or 0)


def test_recipe_rebuilds_all_rows_and_any_one(case, data):
    design = build_design(case["formula"], data)
    recipe = json.loads(json.dumps(design.recipe))
    restored = restore_design(recipe, design.stored, design.index)
    assert_array_equal(restored.X.values, design.X.values)
    assert restored.X.columns == design.X.columns
    again = apply_recipe(recipe, stored_frame(recipe, design.stored, design.index), with_response=True)
    assert_allclose(again.X.values, design.X.values, atol=1e-14)
    assert_array_equal(again.response.values, design.response.values)
    one = apply_recipe(recipe, data.loc[design.index[-1:]])
    assert_allclose(one.X.values, np.atleast_2d(design.X.values[-1]), atol=1e-14)
