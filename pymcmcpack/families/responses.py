"""Checks of a response that several families need."""

from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.formula.design import Response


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


def counts(response: Response, values: Floats, advice: str) -> Floats:
    """The values as whole numbers, forgiving the rounding error of arithmetic such as `rate * time`."""
    whole = np.round(values)
    refuse_rows(response, values, whole < 0, "must not be negative", "Correct or drop that row.")
    refuse_rows(response, values, ~np.isclose(values, whole, 1e-12, 1e-8), "must be whole counts", advice)
    return whole


def refuse_rows(response: Response, values: Floats, bad: Any, rule: str, advice: str) -> None:
    if bad.any():
        first = int(np.flatnonzero(bad)[0])
        raise ValueError(
            f"The response `{response.name}` {rule}, but row {response.index[first]} holds {values[first]:.10g} "
            f"({bad.sum()} of {len(bad)} rows are like this). {advice}"
        )
