"""Every function that a formula may call without the user's own code."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import patsy

from pymcmcpack.formula import factors, transforms
from pymcmcpack.formula.columns import Column, as_factor, as_numbers, check_size, flatten, not_numbers
from pymcmcpack.formula.levels import level_key
from pymcmcpack.formula.operators import State, both, either, elementwise, is_in, level_numbers, negate, whole

Function = Callable[..., Any]


def _identity(x: Any) -> Any:
    return x


def _of_one(function: Function) -> Function:
    return lambda x: elementwise(function, x)


def _of_two(function: Function) -> Function:
    return lambda a, b: elementwise(function, a, b)


def _of_many(function: Function) -> Function:
    return lambda *values: reduce(_of_two(function), values)


def _log(x: Any, base: Any = None) -> Any:
    return elementwise(np.log, x) if base is None else elementwise(lambda a, b: np.log(a) / np.log(b), x, base)


def _round(x: Any, digits: Any = 0, decimals: Any = 0) -> Any:
    return elementwise(partial(np.round, decimals=whole(digits or decimals, "digits")), x)


def _clip(x: Any, a_min: Any = None, a_max: Any = None) -> Any:
    return elementwise(np.clip, x, -np.inf if a_min is None else a_min, np.inf if a_max is None else a_max)


def _is_missing(x: Column) -> Column:
    return Column("boolean", x.missing().astype(float))


def _is_label(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, Column) and value.is_factor)


def _is_boolean(value: Any) -> bool:
    return isinstance(value, bool) or (isinstance(value, Column) and value.kind == "boolean")


def _ifelse(test: Any, yes: Any, no: Any) -> Any:
    if _is_label(yes) or _is_label(no):
        return _choose_labels(as_numbers(test), [yes, no])
    kind: Any = "boolean" if _is_boolean(yes) and _is_boolean(no) else "number"
    return elementwise(lambda t, a, b: np.where(np.isnan(t), np.nan, np.where(t != 0, a, b)), test, yes, no, kind=kind)


def _choose_labels(test: Any, choices: list[Any]) -> Column:
    def as_text(choice: Any) -> Column:
        if isinstance(choice, Column):
            return _as_character(choice)
        absent = choice is None or choice != choice
        return Column("text", np.full(len(test), -absent), [] if absent else [level_key(choice)])

    yes, no = map(as_text, choices)
    levels = list(dict.fromkeys([*yes.levels, *no.levels]))
    codes = np.where(test != 0, yes.with_levels(levels).values, no.with_levels(levels).values)
    return Column("text", np.where(np.isnan(test), -1, codes), levels)


def _as_character(x: Any) -> Column:
    factor = as_factor(x, None)
    return Column("text", factor.values, [level_key(level) for level in factor.levels])


def _as_numeric(state: State, x: Any) -> Any:
    """As in R, text is parsed and a categorical gives the numbers of its levels."""
    if not (isinstance(x, Column) and x.is_factor):
        return elementwise(_identity, x)
    if x.kind == "categorical":
        return level_numbers(state, x)
    try:
        return Column("number", np.array([*x.levels, "nan"], dtype=float)[x.values])
    except ValueError:
        raise ValueError(not_numbers(x)) from None


def _as_integer(state: State, x: Any) -> Any:
    return elementwise(np.trunc, _as_numeric(state, x))


def as_type(x: Any, dtype: Any) -> Any:
    """pandas' `astype`, for the types that mean something in a design."""
    name = str(getattr(dtype, "__name__", dtype)).lower().rstrip("0123456789")
    if name in ("float", "int"):
        numbers = _as_numeric({}, _as_character(x) if _is_label(x) else x)
        return numbers if name == "float" else elementwise(np.trunc, numbers)
    if name == "bool":
        return negate(negate(x))
    if name in ("str", "string", "category"):
        return factors.coded(x if name == "category" else _as_character(x))
    raise ValueError("astype takes float, int, bool, str or 'category' here.")


def _cbind(*columns: Any) -> Column:
    if not columns or not all(isinstance(column, Column) for column in columns):
        raise ValueError("cbind() joins columns.")
    rows = len(columns[0].values)
    check_size(rows, sum(column.values.size for column in columns) // rows)
    return Column("number", np.column_stack([as_numbers(c) for c in columns])) if columns[1:] else columns[0]


def _summary(function: Function) -> Function:
    """Missing values are skipped, so that one of them doesn't take every row with it."""

    def summarise(x: Any, *args: Any, na_rm: Any = True, **options: Any) -> Any:
        values = as_numbers(x).ravel()
        if np.isnan(values).all():
            raise ValueError("Every value is missing.")
        return np.asarray(function(values[~np.isnan(values)], *args, **options)).tolist()

    return summarise


def _of_all(function: Function, values: Any) -> Any:
    """Takes no further argument: NumPy would read the 0 of max(x, 0) as an axis."""
    return function(values)


def _quantile(values: Any, probs: Any = (0, 0.25, 0.5, 0.75, 1), q: Any = None) -> Any:
    return np.quantile(values, as_numbers(probs if q is None else q))


_SAME_IN_R = "abs cos cosh exp expm1 floor log10 log1p log2 sign sin sinh sqrt tan tanh trunc"
_R_NAMES = {name: name for name in _SAME_IN_R.split()} | {"ceiling": "ceil"}
_R_NAMES |= {f"a{name}": f"arc{name}" for name in ("cos", "sin", "tan", "cosh", "sinh", "tanh")}
_UFUNCS = {  # NumPy's functions from floats to a float, row by row
    name: (_of_one if function.nin == 1 else _of_two)(function)
    for name, function in vars(np).items()
    if isinstance(function, np.ufunc) and not function.signature and {"d->d", "dd->d"} & set(function.types)
}
_OF_ALL = ("mean", "median", "min", "max", "sum")

SUMMARIES: dict[str, Function] = {
    **{prefix + name: _summary(partial(_of_all, getattr(np, name))) for name in _OF_ALL for prefix in ("", "np.")},
    **dict.fromkeys(["quantile", "np.quantile"], _summary(_quantile)),
    "sd": _summary(lambda values: values.std(ddof=1)),
    "var": _summary(lambda values: values.var(ddof=1)),
    "np.std": _summary(lambda values, ddof=0: values.std(ddof=ddof)),
    "np.var": _summary(lambda values, ddof=0: values.var(ddof=ddof)),
    "np.percentile": _summary(lambda values, q: np.percentile(values, as_numbers(q))),
}

PLAIN: dict[str, Function] = {
    **{f"np.{name}": function for name, function in _UFUNCS.items()},
    **{name: _UFUNCS[in_numpy] for name, in_numpy in _R_NAMES.items()},
    **SUMMARIES,
    "I": _identity,
    "log": _log,
    "round": _round,
    "np.round": _round,
    "np.clip": _clip,
    "pmin": _of_many(np.minimum),
    "pmax": _of_many(np.maximum),
    "plogis": _of_one(lambda x: 1 / (1 + np.exp(-x))),
    "qlogis": _of_one(lambda p: np.log(p) - np.log1p(-p)),
    "ifelse": _ifelse,
    "np.where": _ifelse,
    "is.na": _is_missing,
    "np.isnan": _is_missing,
    "np.isin": is_in,
    "np.logical_and": both,
    "np.logical_or": either,
    "np.logical_not": negate,
    "c": lambda *values: flatten(values),
    "cbind": _cbind,
    "C": factors.coded,
    "as.factor": lambda x: factors.coded(x),
    "droplevels": lambda x: factors.coded(x),
    "interaction": factors.interaction,
    "as.character": _as_character,
    "as.logical": lambda x: as_type(x, bool),
}

# These take a State first. What the TRANSFORMS learn depends on how often each value occurs.
TRANSFORMS: dict[str, Function] = {
    "scale": transforms.scale,
    "center": transforms.center,
    "standardize": transforms.standardize,
    "poly": transforms.poly,
    "bs": transforms.bs,
    "ns": transforms.ns,
    "cr": partial(transforms.cubic_spline, patsy.cr),
    "cc": partial(transforms.cubic_spline, patsy.cc),
    "te": transforms.te,
}
LEARNING: dict[str, Function] = {
    **TRANSFORMS,
    "factor": factors.factor,
    "ordered": factors.factor,
    "as.ordered": factors.factor,
    "relevel": factors.relevel,
    "cut": factors.cut,
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": _as_integer,
}

NAMES = PLAIN.keys() | LEARNING.keys()
CONSTANTS: dict[str, Any] = {"T": True, "F": False, "NA": np.nan, "Inf": np.inf, "pi": np.pi}
CONSTANTS |= {"np.nan": np.nan, "np.inf": np.inf, "np.pi": np.pi, "np.e": np.e}
CONSTANTS |= {name: name for name in ("float", "int", "bool", "str")}  # for astype
