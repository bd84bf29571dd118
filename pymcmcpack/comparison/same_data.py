"""Whether fits are of the same observations, without which their likelihoods can't be compared."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.families import restore_family
from pymcmcpack.results import Fit, group, record, stored_design


class _Observed(NamedTuple):
    rows: np.ndarray
    response: Floats  # (rows, columns)
    weights: Floats
    counted: int | None  # rows whose likelihood is a probability and not a density, where that is known
    items: list[str] | None  # of a factor model


def require_same_data(fits: Mapping[Any, Fit]) -> None:
    """The order of the rows doesn't matter."""
    (first_name, first), *others = ((name, _observed(fit)) for name, fit in fits.items())
    for name, other in others:
        if difference := _difference(first, other):
            raise ValueError(f"{first_name!r} and {name!r} can't be compared: {difference}")


def _difference(first: _Observed, other: _Observed) -> str | None:
    advice = "Fit each to the same rows, after dropping those with a missing value in any model's columns."
    if len(first.rows) != len(other.rows):
        return f"they were fitted to different data, {len(first.rows)} rows and {len(other.rows)}. {advice}"
    if not pd.Index(first.rows).equals(pd.Index(other.rows)):
        return f"they were fitted to different data, as many rows but not the same ones. {advice}"
    if first.items != other.items:
        return "they were fitted to different data: the items differ, or their order does."
    if not _same_response(first.response, other.response):
        return "they were fitted to different data: the responses differ. A transformed response is another one."
    if not np.array_equal(first.weights, other.weights):
        return "they were fitted to different data: their `freq_weights` differ."
    if None not in (first.counted, other.counted) and first.counted != other.counted:
        return "one gives a probability for rows where the other gives a density, which depends on the units."
    return None


def _same_response(first: Floats, other: Floats) -> bool:
    narrow, wide = sorted((first, other), key=lambda response: response.shape[1])
    if (narrow.shape[1], wide.shape[1]) == (1, 2) and (wide.sum(axis=1) == 1).all():  # cbind(y, 1 - y) is y
        wide = wide[:, :1]
    return narrow.shape == wide.shape and np.allclose(narrow, wide, rtol=1e-12, atol=0, equal_nan=True)


def _observed(fit: Fit) -> _Observed:
    data, weights = group(fit, "observed_data"), None
    response = np.column_stack([values.values for values in data.data_vars.values()])
    if "recipe" in fit.attrs and (design := stored_design(fit)).response is not None:
        response, weights = design.response.values, design.weights  # as given, since each family has its own coding
    if "event" in fit.attrs and response.shape[1] == 1:  # so that the numbers of trials are compared
        response = np.hstack([response, 1 - response])
    rows = data[next(iter(data.data_vars.values())).dims[0]].values
    rows = rows.astype(str) if rows.dtype == object else rows
    weights = np.ones(len(rows)) if weights is None else weights
    order = np.lexsort((weights, *response.T, rows))
    items = (record(fit, "items") or {}).get("names")
    return _Observed(rows[order], response[order], weights[order], _counted(fit, response[:, 0]), items)


def _counted(fit: Fit, y: Floats) -> int | None:
    if items := record(fit, "items"):
        return len(y) * sum(map(bool, items["levels"]))
    if (description := record(fit, "family")) is None:
        return None
    if restore_family(description).discrete:
        return len(y)
    below, above = (np.nan if description.get(side) is None else description[side] for side in ("below", "above"))
    return int(np.count_nonzero((y <= below) | (y >= above)))
