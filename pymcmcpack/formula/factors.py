"""Formula functions that make factors, and the contrasts that code them."""

from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import patsy

from pymcmcpack.checks import listing
from pymcmcpack.formula.columns import Column, as_factor, as_numbers, flatten
from pymcmcpack.formula.levels import level_key, positions
from pymcmcpack.formula.operators import State, whole

MAX_CONTRAST_LEVELS = 1_000
CONTRASTS = {name: getattr(patsy, name) for name in ("Treatment", "Sum", "Poly", "Helmert", "Diff")}
CONTRASTS |= {f"contr.{name.lower()}": CONTRASTS[name] for name in ("Treatment", "Sum", "Poly", "Helmert")}


def _categorical(x: Any) -> Column:
    return replace(as_factor(x), kind="categorical", source=None)


def _level_list(levels: Any) -> list[Any]:
    found = [level.item() if isinstance(level, np.generic) else level for level in flatten([levels])]
    if len(set(map(level_key, found))) < len(found):
        raise ValueError("A level is listed twice.")
    if all(type(level) in (int, float) for level in found):
        return [int(level) for level in found] if all(level % 1 == 0 for level in found) else found
    return found if {type(level) for level in found} == {bool} else [level_key(level) for level in found]


def _relabel(column: Column, labels: Any) -> Column:
    labels = [level_key(label) for label in flatten([labels])]
    if len(labels) != len(column.levels):
        raise ValueError(f"There are {len(labels)} labels for {len(column.levels)} levels.")
    return replace(column, levels=labels).with_levels(list(dict.fromkeys(labels)))


def factor(state: State, x: Any, levels: Any = None, labels: Any = None, ordered: Any = False) -> Column:
    column = _categorical(x)
    if levels is not None:
        column = column.with_levels(_level_list(levels))
    elif labels is not None:
        column = column.with_levels(state.setdefault("levels", column.occurring()))
    return column if labels is None else _relabel(column, labels)


def coded(data: Any, contrast: Any = None, levels: Any = None) -> Column:
    """patsy's C()."""
    column = _categorical(data)
    if levels is not None:
        levels, found = _level_list(levels), column.occurring()
        if unlisted := [x for x, place in zip(found, positions(found, levels), strict=True) if place < 0]:
            raise ValueError(f"levels= leaves out {listing(map(repr, unlisted))}.")
        column = column.with_levels(levels)
    return column if contrast is None else replace(column, contrast=contrast)


def relevel(state: State, x: Any, ref: Any) -> Column:
    column = _categorical(x)
    if "levels" not in state:
        levels = list(column.levels)
        # As in R, a number is a position and text is a level.
        place = positions([ref], levels)[0] if isinstance(ref, str | bool) else whole(ref, "ref") - 1
        if not 0 <= place < len(levels):
            raise ValueError(f"ref must be a position or, in quotes, one of the levels: {listing(map(repr, levels))}.")
        state["levels"] = [levels.pop(place), *levels]
    known = set(map(level_key, state["levels"]))
    return column.with_levels(state["levels"] + [x for x in column.levels if level_key(x) not in known])


def _equal_breaks(values: Any, count: int) -> list[float]:
    if not 2 <= count <= MAX_CONTRAST_LEVELS:
        raise ValueError(f"cut() makes from 2 to {MAX_CONTRAST_LEVELS:,} intervals.")
    low, high = np.nanmin(values), np.nanmax(values)
    breaks = np.linspace(low, high, count + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
    return breaks.tolist()


def cut(
    state: State, x: Any, breaks: Any, labels: Any = None, include_lowest: Any = False, right: Any = True
) -> Column:
    values, given = as_numbers(x), as_numbers(breaks).ravel()
    if "breaks" not in state:
        state["breaks"] = _equal_breaks(values, whole(given[0])) if len(given) == 1 else sorted(given.tolist())
    edges = np.array(state["breaks"], dtype=float)
    if not (np.diff(edges) > 0).all():
        raise ValueError("The breaks must all differ.")
    codes = np.searchsorted(edges, values, side="left" if right else "right") - 1
    if include_lowest:
        codes[values == edges[0 if right else -1]] = 0 if right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    column = Column("categorical", codes, _interval_labels(edges, right, include_lowest))
    if labels is False:
        return Column("number", np.where(codes < 0, np.nan, codes + 1.0))
    return column if labels is None else _relabel(column, labels)


def _interval_labels(edges: Any, right: bool, closed: bool) -> list[str]:
    digits = next(d for d in range(3, 18) if len({f"{edge:.{d}g}" for edge in edges}) == len(edges))
    ends = pairwise(f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges)
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in ends]
    if closed and right:
        labels[0] = "[" + labels[0][1:]
    elif closed:
        labels[-1] = labels[-1][:-1] + "]"
    return labels


def cross(first: Column, second: Column, separator: str, first_fastest: bool = False) -> Column:
    """The combinations of two factors that occur."""
    shape = len(first.levels), len(second.levels)
    present = (first.values >= 0) & (second.values >= 0)
    order: Any = "F" if first_fastest else "C"
    cells = np.ravel_multi_index((first.values[present], second.values[present]), shape, order=order)
    codes = np.full(len(present), -1)
    codes[present], occupied = pd.factorize(cells, sort=True)
    left, right = (
        np.array([level_key(level) for level in factor.levels], dtype=object)[places]
        for factor, places in zip((first, second), np.unravel_index(occupied, shape, order=order), strict=True)
    )
    labels = (left + separator + right).tolist()
    if len(set(labels)) < len(labels):
        raise ValueError(f"Two combinations get the same label, because the values contain {separator!r}.")
    return Column("categorical", codes, labels)


def interaction(*columns: Any, sep: Any = ".", drop: Any = True) -> Column:
    return reduce(lambda a, b: cross(a, b, str(sep)[:10], first_fastest=True), map(_categorical, columns))


def settle_contrast(column: Column) -> dict[str, Any] | None:
    """The contrast for the levels that remain, as plain data. None compares each with the first."""
    contrast, levels = column.contrast, list(column.levels)
    if contrast is None:
        return None
    contrast = contrast() if isinstance(contrast, type) else contrast
    if isinstance(contrast, patsy.Treatment):
        return {"reference": _reference(contrast.reference, levels)}
    if len(levels) > MAX_CONTRAST_LEVELS:
        raise ValueError(f"Only treatment contrasts can code more than {MAX_CONTRAST_LEVELS:,} levels.")
    if hasattr(contrast, "code_without_intercept"):
        contrast = contrast.code_without_intercept(levels)
    matrix = np.array(getattr(contrast, "matrix", contrast), dtype=float)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or len(matrix) != len(levels) or not np.isfinite(matrix).all():
        raise ValueError(f"The contrast matrix needs a row of numbers for each level: {listing(map(repr, levels))}.")
    suffixes = getattr(contrast, "column_suffixes", [f"[custom{i}]" for i in range(matrix.shape[1])])
    return {"matrix": matrix.tolist(), "suffixes": list(suffixes)}


def _reference(reference: Any, levels: list[Any]) -> int:
    """As in patsy: a level or, failing that, a position from 0."""
    place = 0 if reference is None else int(positions([reference], levels)[0])
    if place >= 0:
        return place
    if type(reference) is int and isinstance(levels[0], str) and -len(levels) <= reference < len(levels):
        return reference % len(levels)
    raise ValueError(f"The reference {reference!r} is not among the levels in use: {listing(map(repr, levels))}.")
