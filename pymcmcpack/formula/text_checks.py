"""Recognises text that was meant to be numbers, and levels that were meant to be one."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import pandas as pd

from pymcmcpack.checks import listing
from pymcmcpack.exceptions import DataWarning, warn

_NUMBER = re.compile(
    r"\s*[-+\u2212(]?[$£€]?\s?[-+\u2212]?(\d+([.,'\u2019\s]\d{3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s?[-%$£€)]?\s*"
)
_INTEGER = re.compile(r"\s*-?\d+\s*")
_MEASURE = re.compile(r"\s*[<>~]?\s?-?\d+([.,]\d+)?\s?[^\d\s]{0,8}\s*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"\s*(\d{{1,4}}([-/.])\d\d?\2|\d\d?[-/. ]?{_MONTH}[-/., ]*|{_MONTH} \d\d?,? )\d{{2,4}}([ T]\d.*)?\s*",
    re.IGNORECASE,
)
_MISSING = re.compile(r"\s*([-.?*_\u2013\u2014]+|\.[a-z]|n[./]?a\.?|null|missing|#[a-z/0]+[!?]?)\s*", re.IGNORECASE)
_MISSING_LEVELS = frozenset([".", "..", "?", "-", "--", "\u2013", "\u2014", "n/a", "#n/a", "null"])
_FEW_LEVELS = 10
_LONGEST_SCALE = 12
_SAMPLE = 200


def as_missing(markers: list[str]) -> str:
    return f"na_values={markers} (null_values in Polars)"


def _mostly(pattern: re.Pattern[str], levels: Sequence[Any], share: float) -> bool:
    sample = [level for level in levels[:_SAMPLE] if not _MISSING.fullmatch(level)]
    return bool(sample) and sum(bool(pattern.fullmatch(level)) for level in sample) >= share * len(sample)


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def why_not_numbers(levels: Sequence[Any]) -> str | None:
    """What kept these values from being read as numbers, if most look like numbers."""
    if not _mostly(_NUMBER, levels, 0.75):
        return None
    culprit = next((level for level in levels if not _is_float(level)), None)
    if culprit is None:
        return f"it holds numbers as text, such as {levels[0]!r}. Convert it with pd.to_numeric."
    if not _NUMBER.fullmatch(culprit):
        way_out = f"Correct that value, or read the file with {as_missing([culprit])}."
    elif re.search(r"\d[,'\u2019\s]\d|^\s*-?,|\..*\.", culprit):
        way_out = "Read the file with decimal= or thousands= set to the mark that it uses."
    else:
        way_out = "Remove the symbols and convert it with pd.to_numeric."
    return f"it holds numbers as text, because of values such as {culprit!r}. {way_out}"


def missing_marker(levels: Sequence[Any]) -> str | None:
    """A level such as "." among levels that are otherwise numbers."""
    if not _mostly(_NUMBER, levels, 1):
        return None
    return next(filter(_MISSING.fullmatch, levels), None)


def why_not_factor(levels: Sequence[Any], rows: int) -> str | None:
    """Why this text is unlikely to be a factor. A few whole numbers, such as 0, 1, 2, 3+, may be one."""
    many = len(levels) > min(_FEW_LEVELS, max(rows / 2, 3))
    if many and _mostly(_DATE, levels, 0.75):
        return f"it holds dates as text, such as {levels[0]!r}. Convert it with pd.to_datetime and its format=."
    reason = why_not_numbers(levels)
    if reason is None and many and _mostly(_MEASURE, levels, 0.75):
        marked = (level for level in levels if re.search(r"\d[.,]\d", level) and not _is_float(level))
        if example := next(marked, None):
            return f"it holds numbers with units or marks, such as {example!r}. Remove those, then use pd.to_numeric."
    if reason is None or missing_marker(levels):
        return reason
    numbers = [level for level in levels[:_SAMPLE] if _NUMBER.fullmatch(level)]
    if not all(map(_INTEGER.fullmatch, numbers)):
        return reason
    padded_codes = any(re.match(r"0\d", level) for level in numbers)
    return reason if many and not padded_codes else None


def why_not_categories(categories: pd.Index) -> str | None:
    """Stata's value labels make a categorical of a whole column, even where they name one code such as 99."""
    labels = [each for each in categories if isinstance(each, str)] if categories.dtype == object else []
    if labels and len(categories) - len(labels) > _LONGEST_SCALE:
        return (
            f"it holds numbers of which a few have labels, such as {labels[0]!r}. Read the file with "
            "convert_categoricals=False, and make any codes for missing values NaN."
        )
    return None


def warn_of_rare_levels(name: str, levels: Sequence[Any], rows: int) -> None:
    """For numbers, times or ids in a spelling that nothing here recognises."""
    if len(levels) > max(2 * _FEW_LEVELS, rows / 2):
        warn(
            f"{name} is text, so it becomes a factor, with {len(levels):,} levels in {rows:,} rows: "
            f"{listing(map(repr, levels), 3)}. Convert it if it holds numbers, or else write factor({name}).",
            DataWarning,
        )


def warn_of_row_numbers(names: Sequence[str]) -> None:
    """`names` are the columns that a model takes without their being listed."""
    if "Unnamed: 0" in names:
        warn(
            "The model includes 'Unnamed: 0', which is usually a file's row numbers. Read the file with index_col=0.",
            DataWarning,
        )


def warn_of_doubtful_levels(name: str, levels: Sequence[Any]) -> None:
    if not levels or not isinstance(levels[0], str):
        return
    # Folding all the levels as one string is many times quicker than one by one.
    joined = "\0".join(level.replace("\0", "") for level in levels)
    joined = " ".join(unicodedata.normalize("NFKC", joined).casefold().split())
    folded = [key.strip(" .") or key.strip() for key in joined.split("\0")]
    if len(set(folded)) < len(levels):
        first: dict[str, str] = {}
        pairs = [(first.setdefault(key, level), level) for key, level in zip(folded, levels, strict=True)]
        warn(
            f"{name} has levels that differ only in case, spacing, encoding or a full stop, and are kept apart: "
            f"{listing((pair for pair in pairs if pair[0] != pair[1]), 5)}. "
            "If they are the same, clean the column with .str.normalize('NFKC').str.strip(' .').str.lower().",
            DataWarning,
        )
    if markers := [text for key, text in zip(folded, levels, strict=True) if key in _MISSING_LEVELS or text == "NA"]:
        warn(
            f"{name} has the level {markers[0]!r}. If it means missing, read the file with {as_missing(markers)}.",
            DataWarning,
        )
