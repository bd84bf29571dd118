"""Parses a formula's terms with patsy and its expressions with `ast`, and maps both back to the user's text."""

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

from patsy import Origin, PatsyError
from patsy.infix_parser import ParseNode
from patsy.parse_formula import parse_formula

from pymcmcpack.exceptions import FormulaError
from pymcmcpack.formula.tokens import EXTRA_OPERATORS, MAX_DEPTH, NAME, TOO_DEEP, WIDTH, Token, error_at, tokenize

_CONSTANTS: dict[str, Any] = {"TRUE": True, "True": True, "FALSE": False, "False": False}
_CONSTANTS |= {"NULL": None, "None": None, ":": slice(None)}


@dataclass(frozen=True, eq=False)
class Node:
    """A piece of a formula. Its `text` is spaced as patsy would, and identifies it."""

    kind: str
    value: Any
    args: tuple["Node", ...]
    text: str
    origin: Origin

    @property
    def label(self) -> str:
        return str(self.value) if self.kind == "name" else self.text

    @property
    def callee(self) -> str | None:
        """The function's name, if this is a call by name."""
        return self.args[0].value if self.kind == "call" and self.args[0].kind == "name" else None

    def arguments(self) -> tuple[list["Node"], dict[str, "Node"]]:
        """A call's positional and named arguments."""
        given = self.args[1:]
        named = {arg.value: arg.args[0] for arg in given if arg.kind == "keyword"}
        return [arg for arg in given if arg.kind != "keyword"], named

    def walk(self) -> Iterator["Node"]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def named(self, name: str) -> "Node":
        """A name that stands at this place in the formula."""
        text = name if re.fullmatch(NAME, name) and name not in _CONSTANTS else f"`{name}`"
        return Node("name", name, (), text, self.origin)

    def error(self, message: str) -> FormulaError:
        return error_at(message, self.origin)

    def blame(self, error: Exception, subject: str = "") -> FormulaError:
        reason = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        return self.error(f"{subject or self.label[:80]}: {reason}")


@contextmanager
def located(node: Node, subject: str = "") -> Iterator[None]:
    """Point at `node` in any error, including those of the user's own functions."""
    try:
        yield
    except FormulaError:
        raise
    except Exception as error:
        raise node.blame(error, subject) from error


class Formula:
    """The left side as an expression, if there is one, and the right side as patsy's tree of terms."""

    def __init__(self, source: str) -> None:
        self._tokens = tokenize(source)
        tildes = [place for place, token in enumerate(self._tokens) if token.patsy == "~"]
        if len(tildes) > 1:
            raise self._node(tildes[1], tildes[1] + 1).error("A formula has only one '~'.")
        self._right_start = tildes[0] + 1 if tildes else 0
        self.left = self._expression(0, tildes[0]) if tildes and tildes[0] else None
        right = self._tokens[self._right_start :]
        self.has_dot = any(token.text == "." for token in right)
        try:
            (self.right,) = parse_formula("".join(t.patsy.ljust(WIDTH) for t in right), EXTRA_OPERATORS).args
        except PatsyError as error:
            raise self.place(error).error("Expected a term, or an operator between terms.") from None

    def place(self, found: ParseNode | PatsyError) -> Node:
        """The text that a part of patsy's tree covers."""
        return self._node(*_span(self._right_start, found.origin.start, found.origin.end))

    def variable(self, leaf: ParseNode) -> Node:
        return self._expression(*_span(self._right_start, leaf.token.origin.start, leaf.token.origin.end))

    def _node(self, first: int, stop: int, kind: str = "terms", value: Any = None, args: Any = ()) -> Node:
        tokens = self._tokens[first:stop]
        text = "".join(token.text for token in tokens).replace(", )", ",)")
        return Node(kind, value, tuple(args), text, Origin.combine([tokens[0], tokens[-1]]))

    def _expression(self, first: int, stop: int) -> Node:
        try:
            tree = ast.parse("".join(token.python.ljust(WIDTH) for token in self._tokens[first:stop]), mode="eval")
        except SyntaxError as error:
            place = min(first + max((error.offset or 1) - 1, 0) // WIDTH, stop - 1)
            raise self._node(place, place + 1).error("This can't stand here.") from None
        except (RecursionError, MemoryError):  # how Python's parser reports too many operators
            raise self._node(first, stop).error(TOO_DEEP) from None
        return self._convert(tree.body, first, 0)

    def _convert(self, tree: Any, base: int, depth: int) -> Node:
        """Python's tree of the stand-ins that start at token `base`, with the user's names and operators."""
        first, stop = _span(base, tree.col_offset, tree.end_col_offset)
        token = self._tokens[first]
        if depth > MAX_DEPTH:
            raise error_at(TOO_DEEP, token.origin)

        def node(kind: str, value: Any, *children: Any) -> Node:
            return self._node(first, stop, kind, value, [self._convert(child, base, depth + 1) for child in children])

        match tree:
            case ast.Name():
                return _atom(token)
            case ast.Call(func=ast.Name() | ast.Attribute()) if token.kind not in ("number", "string"):
                return node("call", None, tree.func, *tree.args)
            case ast.Starred():
                return node("keyword", token.text[:-1], tree.value)
            case ast.List() | ast.Tuple():
                return node("list", None, *tree.elts)
            case ast.Dict():
                return node("dict", None, *chain(*zip(tree.keys, tree.values, strict=True)))
            case ast.Subscript():
                return node("index", None, tree.value, *getattr(tree.slice, "elts", [tree.slice]))
            case ast.Attribute():
                return self._member(node("attribute", None, tree.value), stop, depth)
            case ast.UnaryOp():
                goes_on = any(after.python in ("<", "&", "<<", "+") for after in self._tokens[stop : stop + 1])
                if token.text in ("!", "not ") and goes_on:  # as in a * !b + c, where R would negate b + c
                    raise node("unary", None).error("Use parentheses to show how much is negated.")
                return node("unary", token.text if token.text in "+-" else "!", tree.operand)
            case ast.BinOp() | ast.BoolOp() | ast.Compare():
                operands = _operands(tree)
                symbols = [self._operator_after(_span(base, 0, each.end_col_offset)[1]) for each in operands[:-1]]
                return node("operators", symbols, *operands)
        raise node("unknown", None).error("This can't be part of an expression.")

    def _operator_after(self, place: int) -> str:
        while self._tokens[place].text == ")":
            place += 1
        return self._tokens[place].text.strip()

    def _member(self, whole: Node, stop: int, depth: int) -> Node:
        """`frame$column`, or a run of attributes such as `.str.lower`."""
        (owner,), last = whole.args, self._tokens[stop - 1]
        if last.python == "_":
            key = Node("literal", last.text.strip("`"), (), last.text, last.origin)
            return Node("index", None, (owner, key), whole.text, whole.origin)
        names = last.text.split(".")[1:]
        if depth + len(names) + sum(part.kind == "attribute" for part in owner.walk()) > MAX_DEPTH:
            raise whole.error(TOO_DEEP)
        text = whole.text.removesuffix(last.text)
        for name in names:
            text += f".{name}"
            owner = Node("attribute", name, (owner,), text, whole.origin)
        return owner


def _span(base: int, start: int, end: int) -> tuple[int, int]:
    """The tokens behind a stretch of stand-ins."""
    return base + start // WIDTH, base + (end - 1) // WIDTH + 1


def _operands(tree: Any) -> list[Any]:
    """Those of a run of operators that apply from left to right, so that a long sum stays shallow."""
    if not isinstance(tree, ast.BinOp):
        return tree.values if isinstance(tree, ast.BoolOp) else [tree.left, *tree.comparators]
    later = []
    while isinstance(tree, ast.BinOp):
        later.append(tree.right)
        tree = tree.left
    return [tree, *reversed(later)]


def _atom(token: Token) -> Node:
    text, value = token.text, _CONSTANTS.get(token.text)
    if token.kind == "name" and text not in _CONSTANTS:
        dot = Node("dot", None, (), ".", token.origin)
        return dot if text == "." else dot.named(text.strip("`"))
    try:
        if token.kind == "number":
            digits = text.removesuffix("L")
            value = int(digits) if digits.isdigit() and len(digits) < 20 else float(digits)
        elif token.kind == "string":
            value = ast.literal_eval(text) if "\\" in text else text[1:-1]
    except (ValueError, SyntaxError):
        raise error_at(f"This {token.kind} can't be read.", token.origin) from None
    return Node("literal", value, (), text, token.origin)


@lru_cache(maxsize=256)
def parse(formula: str) -> Formula:
    return Formula(formula)
