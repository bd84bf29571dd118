"""Simulated data. The response is `y`, predictors are `x1`, `x2`, ... and items `v1`, `v2`, ..."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator


def names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{j + 1}" for j in range(count)]


def choices(rng: Generator, eta: np.ndarray) -> np.ndarray:
    utilities = np.outer(eta, [0, 1, -0.5, 0.5]) + rng.gumbel(size=(len(eta), 4))
    return np.array(list("abcd"))[utilities.argmax(axis=1)]


RESPONSES: dict[str, Callable[[Generator, np.ndarray], Any]] = {
    "normal": lambda rng, eta: rng.normal(eta),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "negbin": lambda rng, eta: rng.poisson(np.exp(eta) * rng.gamma(2, 1 / 2, len(eta))),
    "logit": lambda rng, eta: (rng.logistic(eta) > 0).astype(int),
    "probit": lambda rng, eta: (rng.normal(eta) > 0).astype(int),
    "ordered": lambda rng, eta: pd.Categorical(np.digitize(rng.normal(eta), [-0.5, 0.3, 1.2]), ordered=True),
    "multinomial": choices,
    "censored": lambda rng, eta: np.maximum(rng.normal(eta), 0),
}


def predictors(rng: Generator, rows: int, columns: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Normal predictors with correlation 0.2, and a linear predictor with mean 0.5 and sd 0.7."""
    X = 0.2**0.5 * rng.normal(size=(rows, 1)) + 0.8**0.5 * rng.normal(size=(rows, columns))
    signal = X @ rng.normal(size=columns)
    return pd.DataFrame(X, columns=names("x", columns)), 0.5 + 0.7 * signal / signal.std()


def regression(rng: Generator, response: str, rows: int, columns: int) -> pd.DataFrame:
    frame, eta = predictors(rng, rows, columns)
    return frame.assign(y=RESPONSES[response](rng, eta))


def series(rng: Generator, response: str, rows: int, breaks: int) -> pd.DataFrame:
    """Regimes of equal length, whose intercepts alternate."""
    frame, eta = predictors(rng, rows, 1)
    regime = np.arange(rows) * (breaks + 1) // rows
    return frame.assign(y=RESPONSES[response](rng, eta + np.where(regime % 2, 0.5, -1)))


def items(rng: Generator, rows: int, factors: int, responses: list[str]) -> pd.DataFrame:
    """Item j loads mostly on factor j modulo `factors`, and on no factor after the j-th."""
    main = np.eye(factors)[np.arange(len(responses)) % factors]
    loadings = np.tril(main + 0.3 * rng.normal(size=main.shape))
    means = loadings @ rng.normal(size=(factors, rows))
    columns = [RESPONSES[response](rng, eta) for response, eta in zip(responses, means, strict=True)]
    return pd.DataFrame(dict(zip(names("v", len(columns)), columns, strict=True)))


def grouped_items(rng: Generator, rows: int, groups: int, count: int) -> pd.DataFrame:
    """Normal items with one factor within the groups `g`, and one between them."""
    group = rng.permutation(rows) % groups
    between = 0.6 * items(rng, groups, 1, ["normal"] * count).to_numpy()
    return (items(rng, rows, 1, ["normal"] * count) + between[group]).assign(g=pd.Categorical(group))


def grouped(rng: Generator, response: str, rows: int, groups: int) -> pd.DataFrame:
    frame, eta = predictors(rng, rows, 1)
    group = rng.integers(groups, size=rows)
    y = RESPONSES[response](rng, eta + rng.normal(0, 0.5, groups)[group])
    return frame.assign(g=pd.Categorical(group), y=y)


def unequal_variances(rng: Generator, rows: int, groups: int) -> pd.DataFrame:
    frame, noisy = grouped(rng, "normal", rows, groups), rng.random(rows) < 0.5
    return frame.assign(sex=np.where(noisy, "M", "F"), y=frame["y"] + noisy * rng.normal(size=rows))


def mismeasured(rng: Generator, rows: int, groups: int, variance: float) -> pd.DataFrame:
    frame = grouped(rng, "normal", rows, groups)
    return frame.assign(x1=rng.normal(frame["x1"], variance**0.5))


def bivariate(rng: Generator, rows: int, groups: int) -> pd.DataFrame:
    """A second response, `z`, of which a tenth is missing."""
    frame = grouped(rng, "normal", rows, groups)
    z = rng.normal(0.5 * frame["y"] + rng.normal(0, 0.5, groups)[frame["g"].cat.codes])
    return frame.assign(z=np.where(rng.random(rows) < 0.1, np.nan, z))


def membership(rng: Generator, rows: int, groups: int) -> pd.DataFrame:
    """Each row is shared between two groups."""
    frame, eta = predictors(rng, rows, 1)
    first = rng.permutation(rows) % groups
    second = (first + rng.integers(1, groups, rows)) % groups
    share, u = rng.uniform(0.5, 1, rows), rng.normal(0, 0.5, groups)
    y = rng.normal(eta + share * u[first] + (1 - share) * u[second])
    g1, g2 = (pd.Categorical(ids, range(groups)) for ids in (first, second))
    return frame.assign(g1=g1, g2=g2, w1=share, w2=1 - share, y=y)


def grid_neighbours(side: int) -> dict[str, list[str]]:
    cells = [(i, j) for i in range(side) for j in range(side)]
    return {
        f"r{i}c{j}": [
            f"r{k}c{m}" for k, m in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)) if 0 <= k < side and 0 <= m < side
        ]
        for i, j in cells
    }


def grid_counts(rng: Generator, side: int) -> pd.DataFrame:
    """Counts on a square grid, over a rough surface with broad hills."""
    frame, eta = predictors(rng, side**2, 1)
    wave = np.sin(np.linspace(0, 2 * np.pi, side))
    surface = 0.4 * np.add.outer(wave, wave).ravel() + rng.normal(0, 0.2, side**2)
    return frame.assign(area=list(grid_neighbours(side)), y=rng.poisson(np.exp(1.5 + eta + surface)))
