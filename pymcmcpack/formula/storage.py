"""Columns as named 1-d arrays that netCDF can hold, with a JSON description of each, and back."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from pymcmcpack.formula.columns import Column
from pymcmcpack.formula.design import Matrix

_RESERVED = ("row", "chain", "draw", "sample")
_SAFE_NAME = re.compile(r"[^\W_][^/\x00-\x1f\x7f\ud800-\udfff]{0,59}(?<!\s)")


def _is_safe(name: str) -> bool:
    return name not in _RESERVED and _SAFE_NAME.fullmatch(name) is not None


class Store:
    """Collects arrays. One that is both a raw column and a variable is held once."""

    def __init__(self, raw_names: list[str], X: Matrix) -> None:
        self.arrays: dict[str, Any] = {}
        self._raw_names = set(raw_names)
        self._held: dict[int, tuple[Any, list[str]]] = {}
        # A plain predictor is already in X. Pointing there saves a copy, unless it keeps much else alive.
        plain = {label: place for place, label in enumerate(X.columns) if label in self._raw_names and label in X.terms}
        self._in_X = {k: X.values[:, v] for k, v in plain.items()} if 2 * len(plain) >= len(X.columns) else {}
        self._in_X.pop("Intercept", None)

    def add(self, name: str, column: Column, raw: bool = False) -> dict[str, Any]:
        """Hold the column, and return its description."""
        values = column.values
        if id(values) not in self._held:
            if values.ndim == 1:
                keys = [self._hold(name, self._own_copy(name, column, values), raw)]
            else:
                copies = (self._own_copy("", column, part) for part in values.T)
                keys = [self._hold(f"{name}[{place}]", copy, False) for place, copy in enumerate(copies)]
            self._held[id(values)] = values, keys  # the reference keeps the id from being reused
        return {
            "kind": column.kind,
            "keys": self._held[id(values)][1],
            "levels": list(column.levels),
            "names": list(column.names),
            "contrast": None if raw else column.contrast,
        }

    def _own_copy(self, name: str, column: Column, values: Any) -> Any:
        if column.is_factor:
            return values.astype(np.min_scalar_type(-len(column.levels) - 1))
        if name in self._in_X and values.dtype == np.float64:
            return self._in_X[name]
        return values.copy()

    def _hold(self, name: str, values: Any, raw: bool) -> str:
        key = name
        if not (raw and _is_safe(name) and name not in self.arrays):
            stem = key = name if _is_safe(name) else "column_" + re.sub(r"\W+", "_", name, flags=re.ASCII)[:40]
            count = 1
            while key in self.arrays or key in self._raw_names:
                count += 1
                key = f"{stem}_{count}"
        self.arrays[key] = values
        return key


def load_column(description: Mapping[str, Any], stored: Mapping[str, Any]) -> Column:
    parts = [np.asarray(stored[key]) for key in description["keys"]]
    values = parts[0] if len(parts) == 1 else np.column_stack(parts)
    return Column(description["kind"], values, description["levels"], description["names"], description["contrast"])
