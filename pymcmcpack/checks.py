"""Checks of single arguments, with errors that name them."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats


def number(name: str, value: Any, *, above: float = -math.inf, below: float = math.inf) -> float:
    """A finite number strictly between the bounds."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"`{name}` must be a number, not {value!r}.")
    if not above < float(value) < below:
        bounds = [f"{word} {bound:g}" for word, bound in (("above", above), ("below", below)) if abs(bound) < math.inf]
        raise ValueError(f"`{name}` must be a finite number {' and '.join(bounds)}".strip() + f", not {value}.")
    return float(value)


def whole_number(name: str, value: Any, minimum: int) -> int:
    """An integer, which may be written as R users write one (1e4)."""
    if number(name, value) % 1 or value < minimum:
        raise ValueError(f"`{name}` must be a whole number of at least {minimum}, not {value}.")
    return int(value)


def finite_array(name: str, value: Any) -> Floats:
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise TypeError(f"`{name}` must be a number or an array of numbers, not {value!r}.") from None
    if not np.isfinite(array).all():
        raise ValueError(f"`{name}` holds a missing or infinite value; give finite numbers.")
    return array


def one_of(name: str, value: Any, options: Collection[Any]) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not any(type(value) is type(option) and value == option for option in options):
        known = ", ".join(map(repr, options))
        raise ValueError(f"`{name}` must be one of {known}, not {value!r}.{suggestion(value, options)}")
    return value


def suggestion(word: Any, options: Iterable[Any]) -> str:
    """A sentence that offers the nearest option, if one is near."""
    names = [str(option) for option in options]
    same_letters = [name for name in names if name.lower() == str(word).lower()]
    nearest = same_letters or difflib.get_close_matches(str(word), names, n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def listing(items: Iterable[Any], limit: int = 12) -> str:
    """Names for a message, cut short where there are many."""
    names = [str(item) for item in items]
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
