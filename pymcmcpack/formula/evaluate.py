"""Evaluates a formula's variables from columns and the formula functions, and from nothing else.

This is all that a formula from a file can reach. `learning.py` adds what only the user's own call may do.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pymcmcpack.checks import listing, suggestion
from pymcmcpack.exceptions import FormulaError
from pymcmcpack.formula import functions
from pymcmcpack.formula.columns import Column, read_column
from pymcmcpack.formula.frames import Table
from pymcmcpack.formula.operators import elementwise, is_comparison, negate, operate, whole
from pymcmcpack.formula.syntax import Node, located
from pymcmcpack.formula.terms import SPECIAL_CALLS

# pandas attributes whose result for a row depends on that row alone.
_ROW_METHODS = {"abs", "between", "clip", "fillna", "isin", "isna", "map", "notna", "round"}
_ROW_METHODS |= {"lower", "upper", "strip", "startswith", "endswith"}
_ROW_PROPERTIES = {"values", "str", "dt", "year", "quarter", "month", "day", "hour"}
_ROW_PROPERTIES |= {"dayofweek", "weekday", "dayofyear"}
_AS_COLUMN = "Make it a column of the data instead."


class Evaluator:
    """Walks a syntax tree. A value is a Column or a constant.

    `memory` is JSON data from the fit: `constants` and function `states` by the text of their expression,
    the names of the user's own `functions`, `aliases` of NumPy's, and calls that are `unrepeatable`.
    """

    def __init__(self, table: Table, memory: dict[str, Any], own_functions: Mapping[str, Any]) -> None:
        self.table = table
        self.memory = memory
        self.own_functions = own_functions
        self.columns: dict[str, Column] = {}  # the raw columns read so far
        self.inputs: dict[str, list[str]] = {}  # the raw columns behind each variable
        self.touched: list[str] = []

    def variable(self, node: Node, constant_allowed: bool = False) -> Column:
        """The value of `node` in every row."""
        self.touched = []
        value = self.evaluate(node)
        self.inputs[node.text] = list(dict.fromkeys(self.touched))
        if isinstance(value, Column):
            return value
        with located(node):
            if constant_allowed and isinstance(value, int | float):
                return Column("number", np.full(len(self.table.index), float(value)))
            if isinstance(value, list | tuple | range) or np.ndim(value) > 0:
                raise ValueError(f"It has {len(value):,} values, but the data have {len(self.table.index):,} rows.")
        hint = suggestion(node.label, self.table.names)
        raise node.error(f"{node.label} is no column of the data, and has no value for each row.{hint}")

    def evaluate(self, node: Node) -> Any:
        try:
            return self.compute(node)
        except FormulaError:
            raise
        except Exception as error:
            raise node.blame(error) from error

    def compute(self, node: Node) -> Any:
        match node.kind:
            case "name":
                return self.name(node)
            case "literal":
                return node.value
            case "list":
                return [self.evaluate(arg) for arg in node.args]
            case "dict":
                items = [self.evaluate(arg) for arg in node.args]
                return dict(zip(items[::2], items[1::2], strict=True))
            case "unary":
                return self.unary(node.value, self.evaluate(node.args[0]))
            case "operators":
                return self.operators(node)
            case "call":
                return self.call(node)
            case "attribute":
                return self.attribute(node)
            case "index":
                return self.index(node)
        raise node.error("This can't be part of an expression.")

    @staticmethod
    def unary(symbol: str, value: Any) -> Any:
        if symbol == "!":
            return negate(value)
        if type(value) is int:
            return -value if symbol == "-" else value
        return elementwise(np.negative if symbol == "-" else np.positive, value)

    def operators(self, node: Node) -> Any:
        if len(node.value) > 1 and is_comparison(node.value[0]):
            raise node.error("Join comparisons with &, as in a < x & x < b.")
        value, state = self.evaluate(node.args[0]), self.state(node)
        for symbol, arg in zip(node.value, node.args[1:], strict=True):
            value = operate(symbol, value, self.evaluate(arg), state)
        return value

    def state(self, node: Node) -> dict[str, Any]:
        return dict(self.memory["states"].get(node.text, {}))

    def column(self, name: str) -> Column:
        if name not in self.columns:
            self.columns[name] = read_column(self.table[name])
        self.touched.append(name)
        return self.columns[name]

    def knows(self, name: str) -> bool:
        return name in self.table

    def as_attribute(self, node: Node) -> Node | None:
        """`a.b` as an attribute of `a`, if it starts with a known variable."""
        parts = node.value.split(".")[:20]
        if not any(self.knows(".".join(parts[:end])) for end in range(1, len(parts))):
            return None
        owner, _, attribute = node.value.rpartition(".")
        return replace(node, kind="attribute", value=attribute, args=(node.named(owner),))

    def name(self, node: Node) -> Any:
        if node.value in self.table:
            return self.column(node.value)
        if node.value in functions.CONSTANTS:
            return functions.CONSTANTS[node.value]
        if node.value in self.memory["functions"]:
            return self.own_function(node)
        if attribute := self.as_attribute(node):
            return self.attribute(attribute)
        raise self.unknown(node)

    def unknown(self, node: Node) -> FormulaError:
        names = self.table.names
        hint = suggestion(node.value, names)
        if node.value in map(str.strip, names):
            hint += " Remove the spaces with data.columns = data.columns.str.strip()."
        elif len(names) == 1 and (marks := [mark for mark in ";\t|," if node.value in names[0].split(mark)]):
            hint = f" The file was read as a single column: read it with sep={marks[0]!r}."
        elif not hint and any(name.startswith(("Unnamed: 1", "__UNNAMED__1")) for name in names):
            hint = f" Their names ({listing(map(repr, names), 3)}) look like a title row: read the file with skiprows=."
        elif names and not hint:
            hint = f" They have {listing(map(repr, names))[:400]}."
        return node.error(f"The data have no column {node.value!r}.{hint}")

    def arguments(self, node: Node) -> tuple[list[Any], dict[str, Any]]:
        positional, named = node.arguments()
        if len(positional) + len(named) < len(node.args) - 1:
            raise node.error("An argument is given twice.")
        values = [self.evaluate(arg) for arg in positional]
        return values, {name.replace(".", "_"): self.evaluate(arg) for name, arg in named.items()}

    def call(self, node: Node) -> Any:
        name, callee = node.callee, node.args[0]
        if name is None:
            return self.method(node, callee)
        if name == "Q":
            (quoted,), _ = self.arguments(node)
            return self.evaluate(node.named(str(quoted)))
        if name in (*SPECIAL_CALLS, "mm", "car"):
            place = "after a bar, as in (1 | {}(...))" if name in ("mm", "car") else "as a term of its own"
            raise node.error(f"{name}() can only stand {place.format(name)}.")
        if (function := self.own_function(callee)) is not None:
            return self.call_outside(function, node)
        name = self.memory["aliases"].get(name, name)
        if name in functions.NAMES:
            return self.apply(name, node, *self.arguments(node))
        if attribute := self.as_attribute(callee):
            return self.method(node, attribute)
        raise self.unknown_function(callee)

    def apply(self, name: str, node: Node, args: list[Any], options: dict[str, Any]) -> Any:
        if name in functions.PLAIN:
            return functions.PLAIN[name](*args, **options)
        return functions.LEARNING[name](self.state(node), *args, **options)

    def own_function(self, callee: Node) -> Callable[..., Any] | None:
        if callee.value not in self.memory["functions"]:
            return None
        if callee.value not in self.own_functions:
            raise self.unknown_function(callee)
        return self.own_functions[callee.value]

    def unknown_function(self, callee: Node) -> FormulaError:
        absent = [name for name in self.memory["functions"] if name not in self.own_functions]
        names = list(dict.fromkeys([callee.value, *absent]))
        return callee.error(
            f"The formula calls {', '.join(names)}, which a fit does not hold. "
            f"Pass functions={{{', '.join(f'{name!r}: {name}' for name in names)}}}."
        )

    def method(self, node: Node, attribute: Node) -> Any:
        if attribute.value == "astype":
            args, options = self.arguments(node)
            return functions.as_type(self.evaluate(attribute.args[0]), *args, **options)
        return self.call_outside(self.member(attribute, _ROW_METHODS), node)

    def attribute(self, node: Node) -> Any:
        return self.adopt(self.member(node, _ROW_PROPERTIES))

    def member(self, node: Node, allowed: set[str]) -> Any:
        if node.value not in allowed:
            raise node.error(f".{node.value} can't be applied to new rows. {_AS_COLUMN}")
        return getattr(self.export(self.evaluate(node.args[0])), node.value)

    def index(self, node: Node) -> Any:
        return self.subscript(self.evaluate(node.args[0]), [self.evaluate(arg) for arg in node.args[1:]])

    def subscript(self, owner: Any, keys: list[Any]) -> Any:
        if isinstance(owner, Column) and owner.values.ndim == 2 and len(keys) == 2 and keys[0] == slice(None):
            return Column("number", owner.values[:, whole(keys[1], "A matrix's column")])
        raise ValueError(f"This subscript can't be applied to new rows. {_AS_COLUMN}")

    def call_outside(self, function: Callable[..., Any], node: Node) -> Any:
        if node.text in self.memory["unrepeatable"]:
            raise ValueError(f"Its value for a row depends on the other rows, so new rows have none. {_AS_COLUMN}")
        return self.invoke(function, *self.arguments(node))

    def invoke(self, function: Callable[..., Any], args: list[Any], options: dict[str, Any]) -> Any:
        return self.adopt(function(*map(self.export, args), **{k: self.export(v) for k, v in options.items()}))

    def export(self, value: Any) -> Any:
        if isinstance(value, Column):
            return value.to_pandas(self.table.index)
        return [self.export(item) for item in value] if isinstance(value, list) else value

    def adopt(self, value: Any) -> Any:
        """A result from outside, as a Column if it has an entry for each row."""
        if self.table.has_rows_of(value):
            return read_column(self.table.aligned(value))
        return value.item() if isinstance(value, np.generic) else value
