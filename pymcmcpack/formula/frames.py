"""Where a formula's variables come from: a frame of any kind, and the caller's own names."""

import sys
from collections import ChainMap, Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def caller_scope(depth: int = 1) -> Mapping[str, Any]:
    """The locals and globals of the frame `depth` above the function that calls this one."""
    frame = sys._getframe(depth + 1)
    return ChainMap(dict(frame.f_locals), frame.f_globals)


def is_polars(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "polars"


def from_polars(series: Any) -> pd.Series:
    """Polars' own `to_pandas` needs pyarrow, and gives a plain categorical an arbitrary order."""
    kind = series.dtype.base_type().__name__
    if kind == "Enum":
        codes = series.to_physical().cast(int).fill_null(-1).to_numpy()
        return pd.Series(pd.Categorical.from_codes(codes, series.dtype.categories.to_list(), ordered=True))
    if series.dtype.is_integer() and series.null_count():
        return pd.Series(pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), series.is_null().to_numpy()))
    values = series.to_numpy()
    return pd.Series(values, dtype=object if values.dtype == object else None, copy=False)


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas or Polars frame, or a mapping of columns, in pandas. It may share the caller's memory."""
    if isinstance(data, pd.DataFrame):
        return data
    if is_polars(data) and hasattr(data, "lazy"):
        data = data.lazy().collect().to_dict()
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if not isinstance(data, Mapping):
        raise TypeError(
            f"data must be a pandas or Polars DataFrame or a mapping of columns, not {type(data).__name__}."
        )
    columns = {name: from_polars(value) if is_polars(value) else value for name, value in data.items()}
    lengths = {name: len(value) for name, value in columns.items() if pd.api.types.is_list_like(value)}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise ValueError(f"The columns of data differ in length: {sizes}.")
    return pd.DataFrame(columns, index=[0] if columns and not lengths else None, copy=False)


class Table:
    """Finds columns by name, and knows the rows. Without data, the first variable met decides them."""

    def __init__(self, data: Any) -> None:
        self._index: pd.Index | None = None
        self._labelled = isinstance(data, pd.DataFrame)
        self._matrices: dict[str, Any] = {}
        if isinstance(data, Mapping):
            self._matrices = {str(name): v for name, v in data.items() if getattr(v, "ndim", 1) > 1}
            data = {name: value for name, value in data.items() if str(name) not in self._matrices}
        if is_polars(data) and hasattr(data, "height"):
            self._frame, self._index = data, pd.RangeIndex(data.height)
        else:
            self._frame = None if data is None else as_frame(data)
            self._index = self._frame.index if self._labelled or len(getattr(self._frame, "columns", ())) else None
        labels = [] if self._frame is None else list(self._frame.columns)
        self.names = [str(label) for label in labels] + list(self._matrices)
        self._labels = dict(zip(self.names, labels, strict=False))
        self._index_levels = [name for name in data.index.names if name] if self._labelled else []

    @property
    def index(self) -> pd.Index:
        if self._index is None:
            raise ValueError("Nothing tells how many rows there are: pass data=.")
        return self._index

    def __contains__(self, name: str) -> bool:
        return name in self._labels or name in self._matrices or name in self._index_levels

    def __getitem__(self, name: str) -> Any:
        if name in self._matrices:
            return self.aligned(self._matrices[name])
        if name not in self._labels:
            return self.index.get_level_values(name).to_series()
        if len(self._labels) + len(self._matrices) < len(self.names) and Counter(self.names)[name] > 1:
            raise ValueError(f"data has more than one column called {name!r}. Rename or drop the others.")
        column = self._frame[self._labels[name]]
        return column if isinstance(column, pd.Series) else from_polars(column)

    def has_rows_of(self, value: Any) -> bool:
        """Whether `value` is an array with an entry for each row."""
        is_array = isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) > 0
        return is_array and (self._index is None or len(value) == len(self._index))

    def aligned(self, value: Any) -> Any:
        """An array from outside the data, once its rows are known to be the data's."""
        if is_polars(value):
            value = as_frame(value).to_numpy() if hasattr(value, "columns") else from_polars(value).array
        labelled = isinstance(value, pd.Series | pd.DataFrame)
        if self._index is None:
            self._index, self._labelled = (value.index if labelled else pd.RangeIndex(len(value))), labelled
        if len(value) != len(self._index):
            raise ValueError(f"It has {len(value):,} values, but the data have {len(self._index):,} rows.")
        if labelled and self._labelled and not value.index.equals(self._index):
            raise ValueError(
                "Its index differs from the data's. Before the call, use .to_numpy() to match rows by "
                "position, or .reindex(data.index) to match them by label."
            )
        return value
