"""The order and identity of a factor's levels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from pymcmcpack.arrays import Ints

Level: TypeAlias = str | int | float | bool

# The Unicode collation order, which R follows in an English locale: these come before digits and letters.
_MARKS = "\t\n _-\u2013\u2014,;:!?.'\u2019\"()[]{}@*/\\&#%`^+<=>|~\u2264\u2265$£€"
_PRIMARY = str.maketrans(
    {mark: chr(place + 1) for place, mark in enumerate(_MARKS)}
    | {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d"}
    | dict.fromkeys(map(chr, range(0x300, 0x370)), "")
)
_DIGITS = re.compile("([0-9]+)")


def english_order(text: str) -> tuple[str, str, str]:
    """A sort key: letters decide first, then accents, then case."""
    folded = unicodedata.normalize("NFD", text).casefold()
    return folded.translate(_PRIMARY), folded, text.swapcase()


def natural_order(text: str) -> str:
    """A sort key for ids, under which s2 comes before s10."""
    parts = _DIGITS.split(text.casefold())
    parts[1::2] = [digits.zfill(20) for digits in parts[1::2]]
    return f"{''.join(parts)}\0{text.swapcase()}"


def are_sorted_words(levels: Sequence[Any]) -> bool:
    """Three or more in alphabetical order, other than those that sort as they are meant to, such as "grade A"."""
    if len(levels) < 3 or not all(isinstance(level, str) and not _DIGITS.search(level) for level in levels):
        return False
    lettered = len({level[:-1] for level in levels}) == 1
    return not lettered and list(levels) in (sorted(levels), sorted(levels, key=english_order))


def level_key(level: Any) -> str:
    """What identifies a level whatever its type: 2, 2.0 and "2" are the same."""
    return str(int(level)) if isinstance(level, float) and level.is_integer() else str(level)


def positions(wanted: Iterable[Any], levels: Iterable[Any]) -> Ints:
    """Where each of `wanted` stands in `levels`, or -1."""
    places = {level_key(level): place for place, level in enumerate(levels)}
    return np.array([places.get(level_key(level), -1) for level in wanted], dtype=np.int64)


def renumber(codes: Ints, numbers: Ints) -> Ints:
    """`numbers[codes]`, with -1 left as it is."""
    return np.append(numbers, -1)[codes]
