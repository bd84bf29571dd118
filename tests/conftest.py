import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import pymcmcpack as mp

matplotlib.use("Agg")
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def dobson():
    return mp.load_dataset("dobson")


@pytest.fixture(scope="session")
def exam():
    return mp.load_dataset("exam")


@pytest.fixture
def base():
    """100 rows with a normal (y), count (c), binary (b) and grouped (yg) response to x; f is a factor, g a group."""
    rng = np.random.default_rng(20)
    x, e = rng.standard_normal((2, 100))
    frame = pd.DataFrame({"x": x, "e": e, "y": 1 + 2 * x + e, "f": list("abcd") * 25, "g": np.arange(100) // 10})
    frame["c"] = rng.poisson(np.exp(1 + 0.5 * x))
    frame["b"] = (rng.logistic(size=100) < x).astype(int)
    frame["yg"] = frame["y"] + rng.standard_normal(10)[frame["g"]]
    return frame
