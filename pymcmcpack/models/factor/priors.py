"""MCMCpack's constraints and priors on loadings, checked and turned into arrays."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import finite_array, listing, number, suggestion
from pymcmcpack.exceptions import ImproperPosteriorError, warn
from pymcmcpack.models.factor.items import Items
from pymcmcpack.priors import UNIT_FREE, InverseGamma, by_label
from pymcmcpack.samplers.factor.model import Entries

PROBIT_PRECISION = 0.25  # MCMCirt1d's default: an sd of 2 on the probit scale


def item_priors(
    items: Items, columns: int, names: tuple[str, str, str], constraints: Any, mean: Any, precision: Any, default: Any
) -> Entries:
    """(items, columns) priors. `names` are those of the three arguments, and `default` is the default precision."""
    prior = Entries.normal((len(items.names), columns), precision=default)
    _fill(names[1], mean, items, prior.mean)
    _fill(names[2], precision, items, prior.precision)
    if (prior.precision < 0).any():
        raise ValueError(f"`{names[2]}` is a prior precision (an inverse variance), so it can't be negative.")
    for row, column, value in _pairs(names[0], constraints, items, columns):
        constrain(f"{names[0]}[{items.names[row]!r}]", prior, (row, column), value)
    if (idle := (prior.free & (prior.mean != 0) & (prior.precision == 0)).any(axis=1)).all():
        warn(f"`{names[1]}` does nothing for {listing(np.array(items.names)[idle], 6)} where `{names[2]}` is 0.")
    return prior


def constrain(name: str, prior: Entries, place: tuple[int, int], value: Any) -> None:
    if prior.sign[place] or not prior.free[place]:
        raise ValueError(f"`{name}` constrains the same parameter twice. Keep one of the constraints.")
    if isinstance(value, str) and value in ("+", "-"):
        prior.sign[place] = 1 if value == "+" else -1
    elif isinstance(value, Real) and not isinstance(value, bool):
        prior.fixed[place] = number(name, value)
    else:
        raise ValueError(f'`{name}` must constrain to "+", "-" or a number, not {value!r}.')


def named_rows(name: str, given: Any, labels: Sequence[str], dropped: Sequence[str] = ()) -> Iterator[tuple[int, Any]]:
    """The position of each key of a dict, with its value."""
    if not isinstance(given, Mapping | pd.Series | None):
        raise TypeError(f"`{name}` must be a dict by name, not {type(given).__name__}.")
    for key, value in () if given is None else given.items():
        if str(key) in labels:
            yield labels.index(str(key)), value
        elif str(key) in dropped:
            raise ValueError(f"`{name}` names {key!r}, which was dropped because it never varies. Choose another item.")
        else:
            raise ValueError(f"`{name}` names {key!r}, which is none of {listing(labels)}.{suggestion(key, labels)}")


def _pairs(name: str, given: Any, items: Items, columns: int) -> Iterator[tuple[int, int, Any]]:
    for row, value in named_rows(name, given, items.names, items.given):
        several = isinstance(value, list | tuple) and all(isinstance(pair, list | tuple) for pair in value)
        for pair in value if several else [value]:
            if not isinstance(pair, list | tuple) or len(pair) != 2 or pair[0] not in range(1, columns + 1):
                raise ValueError(
                    f"`{name}[{items.names[row]!r}]` must be [column, value] or a list of such pairs, with the column "
                    f"counted from 1 to {columns} (the intercept is first where there is one), not {value!r}."
                )
            yield row, int(pair[0]) - 1, pair[1]


def _fill(name: str, value: Any, items: Items, table: Floats) -> None:
    """From a number, one for each column, an (items, columns) matrix, or a dict shaped like the constraints."""
    if isinstance(value, Mapping):
        for row, column, entry in _pairs(name, value, items, table.shape[1]):
            table[row, column] = number(name, entry)
        return
    if isinstance(value, pd.DataFrame) and not isinstance(value.index, pd.RangeIndex):
        pairs = {key: list(enumerate(row, 1)) for key, row in zip(value.index, value.to_numpy().tolist(), strict=True)}
        _fill(name, pairs, items, table)
    elif value is not None:
        array = finite_array(name, value)
        if array.shape == (len(items.given), table.shape[1]):
            array = array[np.isin(items.given, items.names)]
        elif array.shape == (len(table),) and table.shape[1] == 1:
            array = array[:, None]
        elif array.shape not in ((), table.shape[1:], table.shape):
            raise ValueError(
                f"`{name}` must be a number, a {len(items.given)} x {table.shape[1]} matrix with a row for each item, "
                f"or a dict like the constraints, but its shape is {array.shape}."
            )
        table[:] = array


def uniqueness_priors(items: Items, y: Floats, a0: Any, b0: Any) -> list[InverseGamma]:
    """InverseGamma(a0 / 2, b0 / 2) for each continuous item. By default b0 follows the item's variance."""
    continuous = items.categories == 0
    names = np.array(items.names)[continuous].tolist()
    if not names:
        return []

    def each(name: str, value: Any, default: Any) -> Floats:
        labels = items.names if np.shape(value) == continuous.shape else names
        found = by_label(name, {} if value is None else value, labels, np.nan)[np.isin(labels, names)]
        if (found <= 0).any():
            raise ValueError(f"`{name}` must be positive: Psi's prior is InverseGamma(a0 / 2, b0 / 2).")
        return np.where(np.isnan(found), default, found)

    shapes, scales = each("a0", a0, UNIT_FREE), each("b0", b0, UNIT_FREE * np.nanvar(y[:, continuous], axis=0, ddof=1))
    return [InverseGamma(shape / 2, scale / 2) for shape, scale in zip(shapes, scales, strict=True)]


def require_proper(items: Items, name: str, loadings: Entries, seen: Any, units: str = "rows") -> None:
    """Refuse flat priors that leave the posterior improper. `seen` tells which units answer which items."""
    flat, names = loadings.free & (loadings.precision == 0), np.array(items.names)
    if (unbounded := flat.any(axis=1) & (items.categories > 0)).any():
        raise ImproperPosteriorError(
            f"A flat prior on the loadings of a binary or ordinal item ({listing(names[unbounded], 6)}) gives no "
            f"posterior, since the likelihood doesn't vanish as they grow. Leave `{name}` out, or make it positive."
        )
    factors, count = flat.shape[1], int(seen.any(axis=1).sum())
    if flat.any() and count <= flat.sum(axis=0).max() + factors + 1:
        raise ImproperPosteriorError(
            f"{count} {units} are too few for a flat prior on the loadings of {flat.any(axis=1).sum()} items. Give a "
            f"proper one, such as `{name}=1` for standardised items."
        )
    if (sparse := flat.any(axis=1) & (seen.sum(axis=0) <= factors + 2)).any():
        raise ImproperPosteriorError(
            f"{listing(names[sparse])} is observed in too few {units} for a flat prior on its loadings. Leave it out, "
            f"or give a proper prior, such as `{name}=1` for standardised items."
        )


def describe(prior: Entries) -> dict[str, Any]:
    """Before any constraint, and as briefly as it can be put."""
    if not prior.precision.any():
        return {"distribution": "flat"}

    mean, precision = (np.unique(table) for table in (prior.mean, prior.precision))
    if len(mean) == len(precision) == 1:
        return {"distribution": "normal", "mean": mean.item(), "precision": precision.item()}
    mean, precision = (table[0] if (table == table[0]).all() else table for table in (prior.mean, prior.precision))
    return {"distribution": "normal", "means": mean.tolist(), "precisions": precision.tolist()}
