"""The columns in which derived quantities are reported."""

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import number


def interval_levels(prob: float) -> list[float]:
    tail = (1 - number("prob", prob, above=0, below=1)) / 2
    return [tail, 0.5, 1 - tail]


def interval_table(draws: Floats, prob: float) -> pd.DataFrame:
    """A row for each of (quantity, draw), with an equal-tailed interval."""
    # NumPy's vectorised sort is quicker than the partitions that np.quantile would make.
    ordered = np.sort(draws, axis=1)
    places = np.array(interval_levels(prob)) * (draws.shape[1] - 1)
    below, above = ordered[:, np.floor(places).astype(int)], ordered[:, np.ceil(places).astype(int)]
    lower, median, upper = (below + (above - below) * (places % 1)).T
    mean, sd = draws.mean(axis=1, dtype=float), draws.std(axis=1, dtype=float, ddof=min(1, draws.shape[1] - 1))
    return pd.DataFrame({"mean": mean, "sd": sd, "lower": lower, "median": median, "upper": upper})
