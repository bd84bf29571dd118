"""The one form in which formulas hold a variable, and how any pandas column takes it."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.formula.levels import Level, english_order, level_key, positions, renumber
from pymcmcpack.formula.text_checks import why_not_numbers

MAX_COLUMNS = 5_000
MAX_BYTES = 8 * 2**30

Kind = Literal["number", "boolean", "date", "text", "categorical"]
Mask = NDArray[np.bool_]

# A blank, and what astype(str) makes of a missing value.
_NO_TEXT = frozenset(["", "nan", "NaN", "<NA>", "NaT"])


@dataclass(frozen=True, eq=False)
class Column:
    """A value, or several numbers, for each row.

    Text and categoricals hold positions in `levels`, with -1 for missing. The others hold numbers, with NaN
    for missing: 0 or 1 for booleans and days since 1970 for dates. `values` may be the caller's own memory.
    """

    kind: Kind
    values: NDArray[Any]
    levels: Sequence[Level] = ()
    names: Sequence[str] = ()  # of a matrix's columns
    contrast: Any = None  # as the user gave it, until `settle_contrast` makes it plain data
    source: pd.Series | None = None

    @property
    def is_factor(self) -> bool:
        return self.kind in ("text", "categorical")

    @property
    def is_declared_ordered(self) -> bool:
        return self.source is not None and getattr(self.source.dtype, "ordered", False)

    def missing(self) -> Mask:
        absent = self.values < 0 if self.is_factor else np.isnan(self.values)
        return absent if absent.ndim == 1 else np.asarray(absent.any(axis=1))

    def is_complete(self) -> bool:
        """A quick test that nothing is missing or infinite. An overflow can make it say no wrongly."""
        if self.is_factor:
            return bool(self.values.min(initial=0) >= 0)
        return self.values.dtype.kind != "f" or bool(np.isfinite(self.values.sum()))

    def take(self, rows: Any) -> "Column":
        return self if rows is None else replace(self, values=self.values[rows], source=None)

    def with_levels(self, levels: Sequence[Level]) -> "Column":
        """The same factor under other levels. Values that are not among them go missing."""
        if levels == self.levels:
            return self
        codes = renumber(self.values, positions(self.levels, levels))
        return replace(self, values=codes, levels=levels, source=None)

    def occurring(self) -> list[Level]:
        seen = np.zeros(len(self.levels) + 1, dtype=bool)
        seen[self.values] = True
        return [level for level, found in zip(self.levels, seen.tolist(), strict=False) if found]

    def to_pandas(self, index: pd.Index) -> pd.Series | pd.DataFrame:
        """A copy for code outside the package."""
        if self.source is not None:
            return self.source.copy().set_axis(index)
        if self.values.ndim == 2:
            return pd.DataFrame(self.values, index, list(self.names) or None, copy=True)
        values: Any = self.values
        if self.is_factor:
            values = pd.Categorical.from_codes(values, list(self.levels))
            values = np.asarray(values) if self.kind == "text" else values
        elif self.kind == "date":
            values = _to_dates(values)
        elif self.kind == "boolean":
            values = values.astype(bool) if self.is_complete() else pd.array(values, dtype="boolean")
        return pd.Series(values, index, copy=True)


def read_column(data: Any) -> Column:
    """Read a Series, a frame of numbers, or an array or list of one or two dimensions."""
    if isinstance(data, pd.Series):
        return replace(_read_series(data), source=data)
    if np.ndim(data) == 1:
        return read_column(pd.Series(data, copy=False))
    values = data.to_numpy(float, na_value=np.nan) if isinstance(data, pd.DataFrame) else np.asarray(data, float)
    if values.ndim != 2 or values.shape[1] == 0:
        raise ValueError(f"An array of shape {values.shape} is neither a column nor a matrix.")
    if values.shape[1] == 1:
        return Column("number", values[:, 0])
    return Column("number", values, names=[str(name) for name in getattr(data, "columns", ())])


def _read_series(series: pd.Series) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype != np.float16:
        return Column("number", series.to_numpy(dtype.newbyteorder("=")))
    if isinstance(dtype, pd.CategoricalDtype):
        return _merged("categorical", series.array.codes, _plain_levels(dtype.categories))
    if isinstance(dtype, pd.PeriodDtype):
        return _read_series(series.dt.to_timestamp())
    if dtype.kind in "iu" and not series.hasnans:
        return Column("number", series.to_numpy(np.uint64 if dtype.kind == "u" else np.int64))
    if dtype.kind in "biuf":
        return Column("boolean" if dtype.kind == "b" else "number", series.to_numpy(float, na_value=np.nan))
    if dtype.kind == "M":
        return Column("date", days(series))
    if dtype.kind == "m":
        return Column("number", pd.TimedeltaIndex(series).to_numpy() / np.timedelta64(1, "D"))
    return _read_objects(series)


def _read_objects(series: pd.Series) -> Column:
    try:
        codes, uniques = pd.factorize(series)
    except (TypeError, NotImplementedError):
        if any(coded := [type(value).__name__ == "StataMissingValue" for value in series]):
            return _read_objects(series.mask(coded))
        raise ValueError("It holds lists or the like; a column must have one value a row.") from None
    found = uniques.tolist()
    types = set(map(type, found))

    def all_are(*wanted: type) -> bool:
        return all(issubclass(each, wanted) for each in types)

    if types and all_are(bool, np.bool_):
        return Column("boolean", np.array([*found, np.nan], dtype=float)[codes])
    if all_are(Real, Decimal, np.bool_):
        return Column("number", np.array([*found, np.nan], dtype=float)[codes])
    if all_are(datetime.date, np.datetime64):
        return Column("date", np.append(days(found), np.nan)[codes])
    if any(issubclass(each, complex) for each in types):
        raise ValueError("It holds complex numbers.")
    if types == {str} and _NO_TEXT.isdisjoint(map(str.strip, found)):
        return Column("text", codes, found)
    return _merged("text", codes, [_as_text(value) for value in found])


def _as_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else level_key(value)


def _merged(kind: Kind, codes: NDArray[Any], labels: list[Any]) -> Column:
    """A factor without repeated labels, or those that stand for a missing value."""
    levels = [x for x in dict.fromkeys(labels) if not (isinstance(x, str) and x.strip() in _NO_TEXT)]
    column = Column(kind, codes, labels)
    return column if len(levels) == len(labels) else column.with_levels(levels)


def _plain_levels(index: pd.Index) -> list[Any]:
    """Levels that JSON can hold: all text, all booleans, all integers or all floats."""
    if index.dtype.kind in "mM":
        return index.astype(str).tolist()
    levels = [float(str(x)) for x in index.to_numpy()] if index.dtype == np.float32 else index.tolist()
    types = set(map(type, levels))
    if types in ({str}, {bool}, {int}):
        return levels
    if types <= {int, float}:
        return [int(x) for x in levels] if all(x % 1 == 0 for x in levels) else [float(x) for x in levels]
    return [_as_text(level) for level in levels]


def days(dates: Any) -> Floats:
    moments = pd.DatetimeIndex(pd.to_datetime(dates, utc=True, format="ISO8601")).tz_localize(None)
    return (moments.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def _to_dates(values: Floats) -> NDArray[np.datetime64]:
    return np.round(values * 86_400_000).astype("datetime64[ms]")


def as_factor(column: Any, text_order: Callable[[Any], Any] | None = english_order) -> Column:
    """The column as levels: text sorted by `text_order`, numbers by size, and a categorical as it is."""
    if not isinstance(column, Column) or column.values.ndim != 1:
        raise ValueError("A factor is made from a single column.")
    if column.is_factor:
        return _sorted(column, text_order) if column.kind == "text" and text_order else column
    if column.kind == "boolean":
        return Column("categorical", np.nan_to_num(column.values, nan=-1).astype(np.int8), [False, True])
    values: Any = column.values
    if column.kind == "date":
        values = _to_dates(values)
    elif column.source is not None and values.dtype == np.float64 and (abs(values) >= 2**53).any():
        values = column.source  # such long ids collide as floats
    codes, uniques = pd.factorize(values, sort=True)
    return Column("categorical", codes, _plain_levels(pd.Index(uniques)))


def _sorted(text: Column, key: Callable[[Any], Any]) -> Column:
    keys = list(map(key, text.levels))
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return Column("text", renumber(text.values, np.argsort(order)), [text.levels[place] for place in order])


def as_numbers(value: Any) -> Floats:
    """A column or a constant as float64, in which nothing wraps around or grows without bound."""
    if isinstance(value, Column):
        if value.is_factor:
            raise ValueError(not_numbers(value))
        return value.values.astype(np.float64, copy=False)
    if isinstance(value, str):
        raise ValueError(f"Numbers are needed here, not the text {value!r}.")
    return np.array(flatten([value]) if isinstance(value, list | tuple | range) else value, dtype=np.float64)


def not_numbers(factor: Column) -> str:
    reason = why_not_numbers(factor.levels) if factor.kind == "text" else None
    return f"Numbers are needed here, but {reason or f'it has the levels {listing(map(repr, factor.levels), 4)}.'}"


def flatten(values: Sequence[Any], most: int = 100_000) -> list[Any]:
    """Nested constants as one list."""
    found: list[Any] = []
    for value in values:
        if isinstance(value, Column):
            raise ValueError("A list of constants is needed here, not a column.")
        nested = isinstance(value, list | tuple | range | set | np.ndarray | pd.Index | pd.Series)
        found.extend(flatten(list(value), most) if nested else [value])
        if len(found) > most:
            raise ValueError(f"A list in a formula may have at most {most:,} values.")
    return found


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or 8 * rows * columns > MAX_BYTES:
        raise ValueError(
            f"This makes {columns:,} columns of {rows:,} rows ({rows * columns / 2**27:,.1f} GiB); the "
            f"limits are {MAX_COLUMNS:,} columns and {MAX_BYTES // 2**30} GiB. Use fewer interactions, or "
            "give a factor with many levels a group term such as (1 | g)."
        )
