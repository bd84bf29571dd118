"""Log densities as a user would write them for `mcmc_metrop`. `r_peers.R` has the same in R."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

Density = Callable[[np.ndarray], Any]


def logit(frame: pd.DataFrame) -> tuple[Density, np.ndarray]:
    """The log likelihood of `y` on every other column, and a start."""
    y, X = frame["y"].to_numpy(float), np.column_stack([np.ones(len(frame)), frame.drop(columns="y")])

    def log_density(beta: np.ndarray) -> Any:
        eta = X @ beta
        return y @ eta - np.log1p(np.exp(eta)).sum()

    return log_density, np.zeros(X.shape[1])


def gamma(frame: pd.DataFrame) -> tuple[Density, np.ndarray]:
    """The shape and rate of `y`, which are positive and strongly correlated, under a prior of 1 / (shape * rate)."""
    count, total, log_total = len(frame), frame["y"].sum(), np.log(frame["y"]).sum()

    def log_density(theta: np.ndarray) -> Any:
        shape, rate = theta
        if min(shape, rate) <= 0:
            return -math.inf
        normaliser = shape * math.log(rate) - math.lgamma(shape)
        return count * normaliser + (shape - 1) * log_total - rate * total - math.log(shape * rate)

    return log_density, np.ones(2)


def cauchy(beta: np.ndarray) -> Any:
    return -np.log1p((beta / 2.5) ** 2).sum()
