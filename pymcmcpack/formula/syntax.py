"""Text to a tree. One grammar reads R's spelling and Python's, with R's precedence."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from pymcmcpack.exceptions import FormulaError

MAX_LENGTH = 100_000
MAX_DEPTH = 60

_NAME = r"(?:[^\W\d]|\.(?=[^\W\d]))[\w.\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]*"  # with combining marks
_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#.*)
    |(?P<number>(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<quoted>`[^`]+`)
    |(?P<symbol>%in%|%/%|%%|\*\*|//|&&|\|\||[<>=!]=|(?:and|or|not|in)(?![\w.])|[-+*/%^:~|&!<>=,$()\[\]{{}}])
    |(?P<name>{_NAME})
    |(?P<dot>\.)""",
    re.VERBOSE,
)
_SYNONYMS = {"**": "^", "%%": "%", "%/%": "//", "&&": "&", "and": "&", "or": "|", "not": "!", "in": "%in%"}
_RANKS = ["| ||", "&", "!", "== != < > <= >=", "+ -", "* / // %", "%in%", ":", "sign", "^"]
_RANK = {symbol: rank for rank, symbols in enumerate(_RANKS, 1) for symbol in symbols.split()}
_KEYWORDS = {"TRUE": True, "True": True, "FALSE": False, "False": False, "NULL": None, "None": None}


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Node:
    """A piece of a formula. Its `text` is spaced as patsy would, and identifies it."""

    kind: str
    value: Any
    args: tuple["Node", ...]
    text: str
    source: str
    start: int
    end: int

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
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.args))

    def named(self, name: str) -> "Node":
        """A name that stands at this place in the formula."""
        text = name if re.fullmatch(_NAME, name) and name not in _KEYWORDS else f"`{name}`"
        return Node("name", name, (), text, self.source, self.start, self.end)

    def error(self, message: str) -> FormulaError:
        return _error_at(message, self.source, self.start, self.end)


def _error_at(message: str, source: str, start: int, end: int) -> FormulaError:
    first = max(start - 60, 0)
    line = re.sub(r"\s", " ", source[first : first + 120])
    carets = " " * (start - first) + "^" * max(min(end, first + 120) - start, 1)
    return FormulaError(f"{message}\n    {line}\n    {carets}")


def _tokenize(source: str) -> Iterator[Token]:
    position = 0
    while position < len(source):
        match = _TOKEN.match(source, position)
        if match is None:
            unclosed = source[position] in "\"'`"
            message = "This quote is empty or never closed." if unclosed else "This character has no meaning."
            raise _error_at(f"{message} An unusual column name goes in `backticks`.", source, position, 0)
        if match.lastgroup != "space":
            yield Token(str(match.lastgroup), match.group(), *match.span())
        position = match.end()
    yield Token("end", "", position, position)


class _Parser:
    """Precedence climbing. A run of `+` and `-` makes one node, so that long formulas stay shallow."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = list(_tokenize(source))
        self.position = 0
        self.depth = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self) -> Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, symbol: str) -> bool:
        found = self.next.text == symbol
        self.position += found
        return found

    def expect(self, symbol: str, wanted: str) -> None:
        if not self.accept(symbol):
            raise self.unexpected(wanted)

    def unexpected(self, wanted: str) -> FormulaError:
        token = self.next
        found = repr(token.text[:40]) if token.text else "the end of the formula"
        if token.kind in ("name", "number") and self.tokens[self.position - 1].kind in ("name", "number"):
            found += ". A column name that has spaces or starts with a digit goes in `backticks`"
        return _error_at(f"Expected {wanted} but found {found}.", self.source, token.start, token.end)

    def node(self, kind: str, value: Any, args: list[Node], text: str, start: int) -> Node:
        return Node(kind, value, tuple(args), text, self.source, start, self.tokens[self.position - 1].end)

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise _error_at(f"The formula nests over {MAX_DEPTH} deep.", self.source, self.next.start, 0)

    def formula(self) -> tuple[Node | None, Node]:
        left = None if self.next.text == "~" else self.expression()
        if left is not None and self.next.kind == "end":
            return None, left
        self.expect("~", "an operator" if any(t.text == "~" for t in self.tokens) else "'~', as in 'y ~ x',")
        right = self.expression()
        self.expect("", "an operator")
        return left, right

    def expression(self, lowest: int = 1) -> Node:
        depth = self.depth
        self.deepen()
        left = self.operand()
        while (symbol := _SYNONYMS.get(self.next.text, self.next.text)) in _RANK and _RANK[symbol] >= lowest:
            if symbol == "!" or self.next.kind != "symbol":
                break
            left = self.sum(left) if symbol in ("+", "-") else self.binary(left, symbol)
            self.deepen()
        self.depth = depth
        return left

    def binary(self, left: Node, symbol: str) -> Node:
        written = self.take().text
        right = self.expression(_RANK[symbol] + (symbol != "^"))
        text = f"{left.text}:{right.text}" if symbol == ":" else f"{left.text} {written} {right.text}"
        return self.node("binary", symbol, [left, right], text, left.start)

    def sum(self, first: Node) -> Node:
        signs, args = ["+"], [first]
        while self.next.text in ("+", "-"):
            signs.append(self.take().text)
            args.append(self.expression(_RANK["+"] + 1))
        text = " ".join(f"{sign} {arg.text}" for sign, arg in zip(signs, args, strict=True))[2:]
        return self.node("sum", tuple(signs), args, text, first.start)

    def operand(self) -> Node:
        if self.next.text not in ("+", "-", "~", "!", "not"):
            return self.suffixes(self.atom())
        token = self.take()
        inner = self.expression(_RANK["!" if token.text in ("!", "not") else "sign"])
        text = token.text + " " * (token.text == "not") + inner.text
        return self.node("unary", token.text if token.text in "+-" else "!", [inner], text, token.start)

    def atom(self) -> Node:
        if self.next.kind in ("symbol", "end") and self.next.text not in ("(", "[", "{"):
            raise self.unexpected("a name or a number")
        token = self.take()
        if token.kind == "symbol":
            return self.brackets(token)
        if token.kind in ("number", "string") or token.text in _KEYWORDS:
            return self.node("literal", self.literal(token), [], token.text, token.start)
        dot = self.node("dot", None, [], ".", token.start)
        return dot if token.kind == "dot" else dot.named(token.text.strip("`"))

    def literal(self, token: Token) -> Any:
        try:
            if token.kind == "number":
                digits = token.text.removesuffix("L")
                return int(digits) if digits.isdigit() and len(digits) < 20 else float(digits)
            if token.kind == "string":
                return ast.literal_eval(token.text) if "\\" in token.text else token.text[1:-1]
        except (ValueError, SyntaxError):
            raise _error_at(f"This {token.kind} can't be read.", self.source, *token[2:]) from None
        return _KEYWORDS[token.text]

    def brackets(self, opening: Token) -> Node:
        closing = {"(": ")", "[": "]", "{": "}"}[opening.text]
        items = self.items(closing, self.pair if closing == "}" else self.expression)
        grouping = closing == ")" and len(items) == 1 and self.tokens[self.position - 2].text != ","
        kind = "paren" if grouping else "dict" if closing == "}" else "list"
        return self.node(kind, None, items, opening.text + _joined(items) + closing, opening.start)

    def items(self, closing: str, item: Callable[[], Node]) -> list[Node]:
        found = []
        while not self.accept(closing):
            found.append(item())
            if self.next.text != closing:
                self.expect(",", repr(closing))
        return found

    def pair(self) -> Node:
        key = self.expression(_RANK[":"] + 1)
        self.expect(":", "':'")
        value = self.expression()
        return self.node("list", None, [key, value], f"{key.text}: {value.text}", key.start)

    def argument(self) -> Node:
        if self.next.kind != "name" or self.tokens[self.position + 1].text != "=":
            return self.expression()
        name, _, value = self.take(), self.take(), self.expression()
        return self.node("keyword", name.text, [value], f"{name.text}={value.text}", name.start)

    def subscript(self) -> Node:
        start = self.next.start
        if self.accept(":"):
            return self.node("literal", slice(None), [], ":", start)
        return self.expression()

    def suffixes(self, node: Node) -> Node:
        while True:
            if node.kind in ("name", "attribute") and self.accept("("):
                args = self.items(")", self.argument)
                node = self.node("call", None, [node, *args], f"{node.text}({_joined(args)})", node.start)
            elif self.accept("["):
                args = self.items("]", self.subscript)
                node = self.node("index", None, [node, *args], f"{node.text}[{_joined(args)}]", node.start)
            elif self.accept("$"):
                if self.next.kind not in ("name", "quoted"):
                    raise self.unexpected("a name")
                key = self.take()
                name = self.node("literal", key.text.strip("`"), [], key.text, key.start)
                node = self.node("index", None, [node, name], f"{node.text}${key.text}", node.start)
            elif self.next.kind == "name" and self.next.text.startswith("."):
                for part in self.take().text[1:].split("."):
                    node = self.node("attribute", part, [node], f"{node.text}.{part}", node.start)
                    self.deepen()
            else:
                return node
            self.deepen()


def _joined(nodes: list[Node]) -> str:
    return ", ".join(node.text for node in nodes)


@lru_cache(maxsize=256)
def parse(formula: str) -> tuple[Node | None, Node]:
    """The left side, if there is one, and the right side."""
    if len(formula) > MAX_LENGTH:
        raise FormulaError(f"The formula has {len(formula):,} characters; the limit is {MAX_LENGTH:,}.")
    return _Parser(formula).formula()
