"""Checks of a response that several families need."""

from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.exceptions import DataWarning, warn
from pymcmcpack.formula.design import Response
from pymcmcpack.formula.levels import level_key, positions

MOST_CATEGORIES = 100


def single_column(response: Response) -> Floats:
    if len(response.columns) != 1:
        raise ValueError(f"This model takes one response column, but `{response.name}` has {len(response.columns)}.")
    return response.values[:, 0]


def numbers(response: Response) -> Floats:
    """One numeric column; booleans count as 0 and 1."""
    if response.kind in ("text", "categorical"):
        raise ValueError(
            f"The response `{response.name}` holds labels ({listing(response.levels, 5)}), but this model needs "
            "numbers. Convert the column, or use mcmc_logit, mcmc_oprobit or mcmc_mnl."
        )
    return single_column(response)


def require_variation(response: Response) -> None:
    values = numbers(response)
    if len(values) > 1 and values.min() == values.max():
        raise ValueError(
            f"The response `{response.name}` is {values[0]:g} in every row, so it has no variance to model. "
            "Check that it is the right column."
        )


def counts(response: Response, values: Floats, advice: str) -> Floats:
    """The values as whole numbers, forgiving the rounding error of arithmetic such as `rate * time`."""
    whole = np.round(values)
    refuse_rows(response, values, whole < 0, "must not be negative", "Correct or drop that row.")
    refuse_rows(response, values, ~np.isclose(values, whole, 1e-12, 1e-8), "must be whole counts", advice)
    return whole


def categories(response: Response) -> tuple[str, ...]:
    """The labels that occur, in the column's own order."""
    values = np.unique(single_column(response))
    if not 2 <= len(values) <= MOST_CATEGORIES:
        advice = "Check that it is the right column." if len(values) < 2 else "Merge some, or use mcmc_regress."
        raise ValueError(
            f"This model takes 2 to {MOST_CATEGORIES} categories, but `{response.name}` has {len(values)}. {advice}"
        )
    if response.unused_levels:
        warn_of_empty(response, response.unused_levels)
    return response.levels or tuple(level_key(value) for value in values.tolist())


def warn_of_empty(response: Response, labels: Any) -> None:
    warn(
        f"No row has `{response.name}` equal to {listing(labels)}, so the model leaves out that category and gives "
        "it no probability. Recode the column to silence this.",
        DataWarning,
    )


def category_codes(response: Response, labels: tuple[str, ...]) -> Floats:
    """Each row's position in `labels`."""
    values, kind = np.unique(single_column(response), return_inverse=True)
    found = [response.levels[int(value)] for value in values] if response.levels else values.tolist()
    codes = positions(found, labels)
    if (codes < 0).any():
        raise ValueError(f"`{response.name}` holds {found[codes.argmin()]!r}, which is none of {listing(labels)}.")
    return codes[kind].astype(float)


def draw_categories(rng: np.random.Generator, probabilities: Floats) -> Floats:
    """Positions along the first axis."""
    cumulative = probabilities.cumsum(axis=0)
    return (cumulative[:-1] <= rng.random(cumulative.shape[1:]) * cumulative[-1]).sum(axis=0).astype(float)


def refuse_rows(response: Response, values: Floats, bad: Any, rule: str, advice: str) -> None:
    if bad.any():
        first = int(np.flatnonzero(bad)[0])
        raise ValueError(
            f"The response `{response.name}` {rule}, but row {response.index[first]} holds {values[first]:.10g} "
            f"({bad.sum()} of {len(bad)} rows are like this). {advice}"
        )
