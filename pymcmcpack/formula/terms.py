"""R's formula algebra: the right side of a formula to an ordered list of terms."""

from collections.abc import Iterable
from dataclasses import dataclass

from pymcmcpack.formula.syntax import Node

MAX_TERMS = 5_000
MAX_PRODUCTS = 250_000
SPECIAL_CALLS = ("offset", "me", "choicevar")

_Term = frozenset[str]


@dataclass(frozen=True)
class Side:
    """Terms in R's order: by degree, then as typed. A term's variables are in order of first appearance."""

    node: Node
    intercept: bool
    terms: tuple[tuple[Node, ...], ...]
    mentioned: tuple[Node, ...]  # includes variables that were subtracted
    specials: tuple[Node, ...]  # group terms and calls of SPECIAL_CALLS
    notes: tuple[str, ...]  # to warn of

    @property
    def variables(self) -> list[Node]:
        return [variable for term in self.terms for variable in term]


def is_bar(node: Node) -> bool:
    return node.kind == "binary" and node.value in ("|", "||")


def expand(node: Node, dot: tuple[str, ...], response: Node | None = None) -> Side:
    """Expand `node`, with the columns in `dot` standing for `.`."""
    algebra = _Algebra(dot)
    terms = algebra.terms(node, additive=True)
    if response is not None and frozenset([response.text]) in terms:
        terms.remove(frozenset([response.text]))
        algebra.notes.append(f"The response {response.label} is also on the right side, where it is ignored.")
    order = {text: place for place, text in enumerate(algebra.variables)}
    if response is not None:
        order[response.text] = -1
    ordered = tuple(
        tuple(algebra.variables[text] for text in sorted(term, key=order.__getitem__))
        for term in sorted(terms, key=len)
    )
    mentioned, specials = tuple(algebra.variables.values()), tuple(algebra.specials.values())
    return Side(node, algebra.intercept, ordered, mentioned, specials, tuple(algebra.notes))


class _Algebra:
    def __init__(self, dot: tuple[str, ...]) -> None:
        self.dot = dot
        self.intercept = True
        self.adding = True
        self.variables: dict[str, Node] = {}
        self.specials: dict[str, Node] = {}
        self.notes: list[str] = []

    def terms(self, node: Node, additive: bool = False) -> list[_Term]:
        """`additive` says that only `+` stands between this node and the whole side."""
        if node.callee in SPECIAL_CALLS or (node.kind == "paren" and is_bar(node.args[0])):
            return self.special(node, additive)
        match node.kind:
            case "paren":
                return self.terms(node.args[0], additive)
            case "sum":
                return self.sum(node, node.value, additive)
            case "unary" if node.value in "+-":
                return self.sum(node, [node.value], additive)
            case "binary":
                return self.binary(node)
            case "literal" if type(node.value) in (int, float) and node.value in (0, 1):
                self.intercept = bool(node.value) == self.adding
                return []
            case "literal":
                raise node.error("The only constants that can be terms are 0 and 1. Put arithmetic in I().")
            case "dot" if not self.dot:
                raise node.error("'.' stands for the other columns of data, and there are none.")
            case "dot":
                return [self.variable(node.named(name)) for name in self.dot]
        return [self.variable(node)]

    def variable(self, node: Node) -> _Term:
        self.variables.setdefault(node.text, node)
        return frozenset([node.text])

    def special(self, node: Node, additive: bool) -> list[_Term]:
        if not additive:
            what = f"{node.callee}()" if node.callee else "A group term"
            raise node.error(f"{what} must be added with +. It can't be subtracted or be in an interaction.")
        self.specials.setdefault(node.text, node)
        if node.callee != "me":
            return []
        positional, _ = node.arguments()
        if not positional:
            raise node.error("Write me(x, variance=0.2), with the variance of the error in x.")
        return [self.variable(positional[0])]

    def sum(self, node: Node, signs: Iterable[str], additive: bool) -> list[_Term]:
        found: dict[_Term, None] = {}
        for sign, arg in zip(signs, node.args, strict=True):
            if sign == "+":
                found.update(dict.fromkeys(self.terms(arg, additive)))
                _check_count(len(found), node)
                continue
            self.adding = not self.adding
            for term in self.terms(arg):
                found.pop(term, None)
            self.adding = not self.adding
        return list(found)

    def binary(self, node: Node) -> list[_Term]:
        if is_bar(node):
            raise node.error("A group term needs its own parentheses, as in y ~ x + (1 | g).")
        if node.value == "^":
            return self.power(node)
        if node.value not in (":", "*", "/", "%in%"):
            raise node.error(f"'{node.value}' has no meaning between terms. Write I({node.text}).")
        left, right = (self.operand(arg) for arg in node.args)
        if node.value == "%in%":
            return _products(left, [frozenset().union(*right)], node)
        if node.value == "/":
            return _distinct(left + _products([frozenset().union(*left)], right, node), node)
        products = _products(left, right, node)
        return products if node.value == ":" else _distinct(left + right + products, node)

    def operand(self, node: Node) -> list[_Term]:
        terms = self.terms(node)
        if not terms:
            raise node.error("There is no variable here to interact with. Put arithmetic in I().")
        return terms

    def power(self, node: Node) -> list[_Term]:
        base, exponent = self.operand(node.args[0]), node.args[1].value
        if node.args[1].kind != "literal" or type(exponent) is not int or exponent < 1:
            raise node.error(f"A power of terms must be a whole number. For arithmetic write I({node.text}).")
        if len(base) == 1:
            self.notes.append(f"{node.text} means {node.args[0].text}. For a power write I({node.text}).")
        terms = base
        for _ in range(min(exponent, len(base)) - 1):
            terms = _products(base, terms, node)
        return terms


def _products(left: list[_Term], right: list[_Term], node: Node) -> list[_Term]:
    if len(left) * len(right) > MAX_PRODUCTS:
        raise node.error(
            f"This multiplies {len(left):,} terms by {len(right):,}; a formula may have {MAX_TERMS:,} in all."
        )
    return _distinct([a | b for a in left for b in right], node)


def _distinct(terms: list[_Term], node: Node) -> list[_Term]:
    terms = list(dict.fromkeys(terms))
    _check_count(len(terms), node)
    return terms


def _check_count(count: int, node: Node) -> None:
    if count > MAX_TERMS:
        raise node.error(
            f"This expands to at least {count:,} terms; the limit is {MAX_TERMS:,}. Use fewer interactions."
        )
