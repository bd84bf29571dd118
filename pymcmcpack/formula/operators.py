"""Arithmetic, comparison and logic on columns and constants, with R's rules for missing values."""

import datetime
from collections.abc import Callable
from typing import Any

import numpy as np

from pymcmcpack.checks import listing
from pymcmcpack.formula.columns import Column, Kind, as_factor, as_numbers, days, flatten
from pymcmcpack.formula.levels import positions

State = dict[str, Any]  # what a function learnt from the data of the fit; empty until it has
MAX_RANGE = 10_000


def elementwise(function: Callable[..., Any], *operands: Any, kind: Kind = "number") -> Any:
    """Apply a NumPy function. The result is a column if any operand is."""
    dated = any(isinstance(x, Column) and x.kind == "date" for x in operands)
    arrays = [days([x])[0] if dated and isinstance(x, str | datetime.date) else as_numbers(x) for x in operands]
    columns = [operand for operand in operands if isinstance(operand, Column)]
    if not columns:
        return np.asarray(function(*arrays), dtype=float).tolist()
    for operand, array in zip(operands, arrays, strict=True):
        if not isinstance(operand, Column) and array.size != 1:
            raise ValueError(f"{array.size:,} values can't be matched with {len(columns[0].values):,} rows.")
    if any(column.values.ndim == 2 for column in columns):
        arrays = [array[:, None] if array.ndim == 1 else array for array in arrays]
    return Column(kind, np.asarray(function(*arrays), dtype=np.float64))


def either(a: Any, b: Any) -> Any:
    """True if one is, even where the other is missing."""
    return elementwise(lambda p, q: np.where(np.fmax(abs(p), abs(q)) > 0, 1, abs(p + q)), a, b, kind="boolean")


def both(a: Any, b: Any) -> Any:
    return negate(either(negate(a), negate(b)))


def negate(value: Any) -> Any:
    return elementwise(lambda x: np.where(np.isnan(x), np.nan, x == 0), value, kind="boolean")


def is_in(x: Any, table: Any) -> Column:
    """A missing value is in no table."""
    factor, wanted = as_factor(x, None), flatten([table])
    return Column("boolean", np.append(positions(factor.levels, wanted) >= 0, False)[factor.values].astype(float))


def _span(first: Any, last: Any) -> range:
    first, last = whole(first), whole(last)
    if abs(last - first) >= MAX_RANGE:
        raise ValueError(f"A range may have at most {MAX_RANGE:,} values.")
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)


def whole(value: Any, name: str = "This") -> int:
    if not isinstance(value, int | float | np.number) or not float(value).is_integer():
        raise ValueError(f"{name} must be a whole number.")
    return int(value)


def level_numbers(state: State, factor: Column) -> Column:
    """Each row's place, from 1, among the levels that the factor had in the fit."""
    levels = state.setdefault("levels", list(factor.levels))
    codes = factor.with_levels(levels).values
    if (unseen := (codes < 0) & (factor.values >= 0)).any():
        raise ValueError(f"The fit never saw the level {listing(map(repr, factor.take(unseen).occurring()))}.")
    return Column("number", np.where(codes < 0, np.nan, codes + 1.0))


def _ranks(state: State, operands: tuple[Any, Any]) -> list[Any]:
    factors = [x for x in operands if isinstance(x, Column) and x.is_factor]
    if any(factor.kind == "text" for factor in factors):
        as_numbers(factors[0])
    ranks = [level_numbers(state, x) if x in factors else x for x in operands]
    for place, operand in enumerate(operands):
        if operand not in factors:
            ranks[place] = positions([operand], state["levels"])[0] + 1
            if ranks[place] == 0:
                raise ValueError(f"Compare a factor with one of its levels: {listing(map(repr, state['levels']))}.")
    return ranks


def _identities(operands: tuple[Any, Any]) -> list[Any]:
    """Numbers that are equal where the operands' labels are."""
    if any(isinstance(x, list | range) for x in operands):
        raise ValueError("Use %in% to compare with several values.")
    factors = [as_factor(x, None) if isinstance(x, Column) else x for x in operands]
    labels = [level for x in factors for level in (x.levels if isinstance(x, Column) else [x])]
    state = {"levels": labels}
    return [level_numbers(state, x) if isinstance(x, Column) else positions([x], labels)[0] + 1 for x in factors]


def _compare(symbol: str, state: State, *operands: Any) -> Any:
    kinds = {x.kind if isinstance(x, Column) else "string" if isinstance(x, str) else "other" for x in operands}
    values: Any = operands
    if symbol in ("==", "!=") and kinds & {"text", "categorical", "string"} and "date" not in kinds:
        values = _identities(values)
    elif kinds & {"text", "categorical"}:
        values = _ranks(state, values)
    test = _COMPARISONS[symbol]
    return elementwise(lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b)), *values, kind="boolean")


_ARITHMETIC: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%/%": np.floor_divide,
    "%": np.mod,
    "%%": np.mod,
    "^": np.power,
    "**": np.power,
}
_COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
}
_OTHERS: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(["&", "&&", "and"], both),
    **dict.fromkeys(["|", "||", "or"], either),
    **dict.fromkeys(["%in%", "in"], is_in),
    ":": _span,
}


def is_comparison(symbol: Any) -> bool:
    return symbol in _COMPARISONS


def operate(symbol: str, left: Any, right: Any, state: State) -> Any:
    if symbol in _ARITHMETIC:
        return elementwise(_ARITHMETIC[symbol], left, right)
    if symbol in _COMPARISONS:
        return _compare(symbol, state, left, right)
    return _OTHERS[symbol](left, right)
