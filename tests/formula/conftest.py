import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": rng.normal(size=24),
            "x": rng.normal(size=24),
            "z": rng.uniform(1, 2, size=24),
            "n": np.arange(24) % 5 + 1,
            "f": ["b", "a", "c"] * 8,
            "g": np.repeat([10, 2, 7, 30], 6),
            "h": ["s10", "s2"] * 12,
        }
    )
