"""Evaluates the formula of the user's own call, and remembers what new rows will need."""

import builtins
import datetime
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Ints
from pymcmcpack.checks import suggestion
from pymcmcpack.exceptions import FormulaError
from pymcmcpack.formula import functions
from pymcmcpack.formula.columns import Column, as_factor, read_column
from pymcmcpack.formula.evaluate import Evaluator
from pymcmcpack.formula.factors import CONTRASTS
from pymcmcpack.formula.frames import Table
from pymcmcpack.formula.rows import Gaps, read_frequencies
from pymcmcpack.formula.syntax import Node

# A function imported from one of these doesn't hide the formula function of its name.
_LIBRARIES = ("builtins", "math", "numpy", "pandas", "patsy", "scipy", "statistics")
_ALWAYS = {"np": np, "pd": pd} | {name: getattr(builtins, name) for name in ("len", "list", "range", "sorted")}
_PROBE_ROWS = 20
_SUMMARY_METHODS = ("mean", "median", "std", "var", "min", "max", "sum", "quantile")
_MOST_REPEATED = 10_000_000


def to_plain(value: Any) -> Any:
    """A constant as JSON data, or TypeError."""
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple | range | set):
        return [to_plain(item) for item in value]
    if isinstance(value, Mapping | pd.Series):
        pairs = [[to_plain(key), to_plain(item)] for key, item in value.items()]
        return {"series" if isinstance(value, pd.Series) else "mapping": pairs}
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "code_without_intercept") or hasattr(value, "column_suffixes"):
        return None  # the recipe holds the contrast's matrix
    if isinstance(value, type):
        return value.__name__
    raise TypeError(type(value).__name__)


def from_plain(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return pd.Series(dict(value["series"])) if "series" in value else dict(value["mapping"])


class Learner(Evaluator):
    """Also reaches the caller's variables and functions, and any attribute of them."""

    def __init__(self, table: Table, scope: Mapping[str, Any], freq_weights: Any = None) -> None:
        memory: dict[str, Any] = {"constants": {}, "states": {}, "aliases": {}, "keys": {}}
        super().__init__(table, memory | {"functions": [], "unrepeatable": []}, {})
        self.scope, self.freq_weights = scope, freq_weights

    @cached_property
    def repeats(self) -> Ints:
        """Each row's position, as often as it counts, so that centres and knots are those of the repeated rows."""
        touched = len(self.touched)
        counts = np.nan_to_num(read_frequencies(self.freq_weights, Gaps(self)))
        del self.touched[touched:]
        if counts.sum() > _MOST_REPEATED:
            raise ValueError(
                f"This depends on all the {counts.sum():,.0f} rows that freq_weights counts, and the limit for that is "
                f"{_MOST_REPEATED:,}. Write out the centre, powers or other constants, or make it a column of the data."
            )
        return np.repeat(np.arange(len(counts)), counts.astype(int))

    def apply(self, name: str, node: Node, args: list[Any], options: dict[str, Any]) -> Any:
        def repeated(value: Any) -> Any:
            return value.take(self.repeats) if isinstance(value, Column) else value

        if self.freq_weights is not None and (name in functions.SUMMARIES or name in functions.TRANSFORMS):
            value = super().apply(name, node, [*map(repeated, args)], {k: repeated(v) for k, v in options.items()})
            if name in functions.SUMMARIES:
                return value
        return super().apply(name, node, args, options)

    def compute(self, node: Node) -> Any:
        if node.kind not in ("name", "call", "attribute", "index"):
            return super().compute(node)
        constants, needed = self.memory["constants"], self.memory["functions"]
        marks = len(constants), len(needed), len(self.touched)
        value = super().compute(node)
        if isinstance(value, Column):
            return value if len(self.touched) > marks[2] else self.register(node, value)
        try:
            plain = to_plain(value)
        except TypeError:
            return value
        # New rows get this constant as it is, so nothing that went into it need be kept.
        for text in list(constants)[marks[0] :]:
            del constants[text]
        del needed[marks[1] :], self.touched[marks[2] :]
        constants[node.text] = plain
        return value

    def register(self, node: Node, column: Column) -> Column:
        """Rows that came from the caller's variables, such as `x` or `frame["x"]`, count as a raw column."""
        key = node.args[-1].value if node.kind == "index" else str(node.value).rpartition(".")[2]
        has_key = isinstance(key, str) and node.kind != "call"
        self.memory["keys"][node.text] = [node.label, key] if has_key else [node.label]
        self.columns[node.label] = column
        return self.column(node.label)

    def state(self, node: Node) -> dict[str, Any]:
        return self.memory["states"].setdefault(node.text, {})

    def knows(self, name: str) -> bool:
        return name in self.table or name in self.scope or name in _ALWAYS

    def lookup(self, name: str) -> Any:
        return self.scope[name] if name in self.scope else _ALWAYS[name]

    def name(self, node: Node) -> Any:
        if node.value in self.table:
            return self.column(node.value)
        if self.knows(node.value):
            value = self.lookup(node.value)
            if callable(value):
                self.need_function(node.value)
            return self.adopt(value)
        return CONTRASTS.get(node.value) or super().name(node)

    def owner(self, node: Node) -> Any:
        """What an attribute or subscript belongs to. A container of the caller's is not remembered."""
        if node.kind == "name" and node.value not in self.table and self.knows(node.value):
            found = self.lookup(node.value)
            if not isinstance(found, np.ndarray | pd.Series) or not self.table.has_rows_of(found):
                return found
        return self.evaluate(node)

    def member(self, node: Node, allowed: set[str]) -> Any:
        if node.value.startswith("_"):
            raise node.error("A formula can't use private attributes.")
        found = self.owner(node.args[0])
        owner = self.export(found)
        if self.freq_weights is not None and isinstance(found, Column) and node.value in _SUMMARY_METHODS:
            owner = owner.iloc[self.repeats]
        if isinstance(owner, pd.DataFrame) and node.value in owner.columns:
            return owner[node.value]
        if not hasattr(owner, node.value):
            raise self.unknown(node.named(node.text))
        return getattr(owner, node.value)

    def index(self, node: Node) -> Any:
        owner, keys = self.owner(node.args[0]), [self.evaluate(arg) for arg in node.args[1:]]
        if any(isinstance(key, range) for key in keys):
            raise ValueError("A range means different rows in R and Python. List the positions, from 0.")
        if isinstance(owner, Column) and owner.values.ndim == 2 and isinstance(keys[-1], int):
            return self.subscript(owner, keys)
        keys = self.export(keys)
        return self.adopt(self.export(owner)[keys[0] if len(keys) == 1 else tuple(keys)])

    def own_function(self, callee: Node) -> Callable[..., Any] | None:
        name = callee.value
        function = self.resolve(name)
        if function is None:
            return CONTRASTS.get(name)
        own_name = getattr(function, "__name__", "")
        if f"np.{own_name}" in functions.NAMES and getattr(np, own_name) is function:
            if name != f"np.{own_name}":
                self.memory["aliases"][name] = f"np.{own_name}"
            return None
        library = (getattr(function, "__module__", None) or "numpy").partition(".")[0]
        if library == "patsy" and name.rpartition(".")[2] in functions.NAMES:
            self.memory["aliases"][name] = name.rpartition(".")[2]
            return None
        if name in functions.NAMES and library in _LIBRARIES:
            return None
        self.need_function(name)
        return function

    def need_function(self, name: str) -> None:
        if name not in self.memory["functions"]:
            self.memory["functions"].append(name)

    def resolve(self, name: str) -> Callable[..., Any] | None:
        """The caller's function of this name, unless it is a method of a column."""
        head, *path = name.split(".")
        if (path and head in self.table) or not (head in self.scope or head in _ALWAYS):
            return None
        found = self.lookup(head)
        if path and isinstance(found, np.ndarray | pd.Series | pd.DataFrame):
            return None
        for part in path:
            found = None if part.startswith("_") else getattr(found, part, None)
        return found if callable(found) else None

    def unknown_function(self, callee: Node) -> FormulaError:
        hint = suggestion(callee.value, [*functions.NAMES, *CONTRASTS])
        return callee.error(f"There is no function {callee.value!r}.{hint}")

    def call_outside(self, function: Callable[..., Any], node: Node) -> Any:
        args, options = self.arguments(node)
        value = self.invoke(function, args, options)
        if isinstance(value, Column) and node.callee in self.memory["functions"]:
            total = len(value.values)
            probes = [slice(None, None, max(total // _PROBE_ROWS, 2)), [total // 2], [total - 1]]
            if not all(self.agrees(function, args, options, value, rows) for rows in probes):
                self.memory["unrepeatable"].append(node.text)
        return value

    def agrees(self, function: Any, args: list[Any], options: dict[str, Any], whole: Column, rows: Any) -> bool:
        """Whether these rows alone get the values that they got among all. A z-score or a rank would not."""

        def few(value: Any) -> Any:
            if not isinstance(value, Column):
                return [few(item) for item in value] if isinstance(value, list) else value
            source = None if value.source is None else value.source.iloc[rows]
            return replace(value.take(rows), source=source).to_pandas(self.table.index[rows])

        try:
            found = read_column(function(*map(few, args), **{key: few(v) for key, v in options.items()}))
            if whole.is_factor:
                return np.array_equal(as_factor(found).with_levels(whole.levels).values, whole.values[rows])
            return np.allclose(found.values, whole.values[rows], rtol=1e-9, atol=0, equal_nan=True)
        except Exception:
            return False
