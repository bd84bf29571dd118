"""The right side of a formula to terms in R's order, by patsy's algebra."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from patsy import Term
from patsy.desc import Evaluator, IntermediateExpr
from patsy.infix_parser import ParseNode

from pymcmcpack.formula.syntax import Formula, Node
from pymcmcpack.formula.tokens import MAX_DEPTH, TOO_DEEP

MAX_TERMS = 5_000
MAX_PRODUCTS = 100_000  # pairs of terms multiplied in all, which bounds the time
SPECIAL_CALLS = ("offset", "me", "choicevar")


class Bar(NamedTuple):
    """The value of a group term's node."""

    varying: "Side"
    correlated: bool
    crossings: list[tuple[Node, ...]]  # the ids of each classification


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


def distinct(nodes: Iterable[Node]) -> list[Node]:
    found: dict[str, Node] = {}
    for node in nodes:
        found.setdefault(node.text, node)
    return list(found.values())


def expand(formula: Formula, dot: tuple[str, ...]) -> Side:
    """The right side, with the columns in `dot` standing for `.`."""
    return _Algebra(formula, dot).side(formula.right, formula.left)


def _expr(terms: Iterable[Term]) -> IntermediateExpr:
    return IntermediateExpr(False, None, False, list(terms))


class _Algebra(Evaluator):
    """Adds `.`, `%in%`, group terms, limits, and R's rule that the last 0 or 1 anywhere decides the intercept.

    A factor of a `Term` is the text of its node.
    """

    def __init__(self, formula: Formula, dot: tuple[str, ...], depth: int = 0) -> None:
        super().__init__()
        self.formula, self.dot, self.depth = formula, dot, depth
        self.intercept = self.adding = True
        self.products = 0
        self.variables: dict[str, Node] = {}
        self.specials: dict[str, Node] = {}
        self.notes: list[str] = []
        self.add_op("EXPANDED", 0, lambda _, tree: tree.token)

    def side(self, tree: ParseNode, response: Node | None = None) -> Side:
        terms = [frozenset(term.factors) for term in self.expand(tree).terms]
        for text, node in self.specials.items():
            if [term for term in terms if text in term] != [{text}]:
                what = f"{node.callee}()" if node.callee else "A group term"
                raise node.error(f"{what} must be added with +. It can't be subtracted or be in an interaction.")
            terms[terms.index(frozenset([text]))] = frozenset([node.args[1].text] if node.callee == "me" else [])
        order = {text: place for place, text in enumerate(self.variables)}
        kept = dict.fromkeys(filter(None, terms))
        if response is not None:
            order[response.text] = -1
            if (itself := frozenset([response.text])) in kept:
                del kept[itself]
                self.notes.append(f"The response {response.label} is also on the right side, where it is ignored.")
        ordered = [[self.variables[text] for text in sorted(term, key=order.__getitem__)] for term in kept]
        return Side(
            self.formula.place(tree),
            self.intercept,
            tuple(map(tuple, sorted(ordered, key=len))),
            tuple(self.variables.values()),
            tuple(self.specials.values()),
            tuple(self.notes),
        )

    def expand(self, tree: ParseNode) -> IntermediateExpr:
        if self.depth > MAX_DEPTH:
            raise self.formula.place(tree).error(TOO_DEEP)
        self.depth += 1
        match tree.type:
            case "PYTHON_EXPR":
                found = self.variable(self.formula.variable(tree))
            case "+" | "-":
                found = self.sum(tree)
            case "*" | "/" | ":":
                found = self.apply(tree.type, *map(self.operand, tree.args), tree=tree)
            case "@":
                inner, outer = map(self.operand, tree.args)
                found = self.apply(":", inner, _expr([Term([f for t in outer.terms for f in t.factors])]), tree=tree)
            case "**":
                found = self.power(tree)
            case "|" | ">>":
                found = self.bar(tree)
            case _:
                node, symbol = self.formula.place(tree), self.formula.place(tree.token).text.strip()
                raise node.error(f"'{symbol}' has no meaning between terms. Write I({node.text}).")
        self.depth -= 1
        return found

    def apply(self, symbol: str, *operands: IntermediateExpr, tree: ParseNode) -> IntermediateExpr:
        """patsy's operator, unless the result would be absurdly large."""
        left, right = (len(operand.terms) for operand in operands)
        self.products += left * right
        if self.products > MAX_PRODUCTS:
            raise self.formula.place(tree).error(
                f"This brings the products to {self.products:,} terms; the limit is {MAX_PRODUCTS:,}."
            )
        found = self.eval(ParseNode(symbol, None, [ParseNode("EXPANDED", x, [], None) for x in operands], None))
        self.check_count(len(found.terms), tree)
        return found

    def check_count(self, count: int, tree: ParseNode) -> None:
        if count > MAX_TERMS:
            raise self.formula.place(tree).error(
                f"This expands to at least {count:,} terms; the limit is {MAX_TERMS:,}. Use fewer interactions."
            )

    def variable(self, node: Node) -> IntermediateExpr:
        if node.kind == "literal":
            if type(node.value) not in (int, float) or node.value not in (0, 1):
                raise node.error("The only constants that can be terms are 0 and 1. Put arithmetic in I().")
            self.intercept = bool(node.value) == self.adding
            return _expr([])
        if node.kind == "dot" and not self.dot:
            raise node.error("'.' stands for the other columns of data, and there are none.")
        if node.callee == "me":
            if len(node.args) < 2 or node.args[1].kind == "keyword":
                raise node.error("Write me(x, variance=0.2), with the variance of the error in x.")
            self.variables.setdefault(node.args[1].text, node.args[1])
        nodes = [node.named(name) for name in self.dot] if node.kind == "dot" else [node]
        seen = self.specials if node.kind == "bar" or node.callee in SPECIAL_CALLS else self.variables
        return _expr(Term([seen.setdefault(each.text, each).text]) for each in nodes)

    def sum(self, tree: ParseNode) -> IntermediateExpr:
        """A loop, because patsy's own + and - recurse once for each term and take quadratic time."""
        parts: list[tuple[str, ParseNode]] = []
        rest = tree
        while rest.type in ("+", "-") and len(rest.args) == 2:
            parts.append((rest.type, rest.args[1]))
            rest = rest.args[0]
        parts.append((rest.type, rest.args[0]) if rest.type in ("+", "-") else ("+", rest))
        found: dict[Term, None] = {}
        for sign, part in reversed(parts):
            if sign == "+":
                found.update(dict.fromkeys(self.expand(part).terms))
                self.check_count(len(found), tree)
                continue
            self.adding = not self.adding
            for term in self.expand(part).terms:
                found.pop(term, None)
            self.adding = not self.adding
        return _expr(found)

    def operand(self, tree: ParseNode) -> IntermediateExpr:
        found = self.expand(tree)
        if not found.terms:
            raise self.formula.place(tree).error("There is no variable here to interact with. Put arithmetic in I().")
        return found

    def power(self, tree: ParseNode) -> IntermediateExpr:
        """One product at a time, so that the limits stop it early."""
        node, exponent = self.formula.place(tree), self.formula.place(tree.args[1]).text.removesuffix("L")
        found = base = self.operand(tree.args[0])
        if not exponent.isdecimal() or float(exponent) < 1:
            raise node.error(f"A power of terms must be a whole number. For arithmetic write I({node.text}).")
        if len(base.terms) == 1:
            self.notes.append(f"{node.text} means {':'.join(base.terms[0].factors)}. For a power write I({node.text}).")
        for _ in range(int(min(float(exponent), len(base.terms))) - 1):
            found, before = self.apply(":", base, found, tree=tree), found
            if found.terms == before.terms:
                break
        return found

    def bar(self, tree: ParseNode) -> IntermediateExpr:
        node, (left, right) = self.formula.place(tree), tree.args
        if tree.origin.start == left.origin.start:
            raise node.error("A group term needs its own parentheses, as in y ~ x + (1 | g).")
        varying = _Algebra(self.formula, self.dot, self.depth).side(left)
        bar = Bar(varying, tree.type == "|", self.crossings(right, self.depth))
        return self.variable(Node("bar", bar, (), node.text, node.origin))

    def crossings(self, tree: ParseNode, depth: int) -> list[tuple[Node, ...]]:
        """`a/b` is `a` and `b:a`, as lme4 names them."""
        if tree.type == "PYTHON_EXPR":
            return [(self.formula.variable(tree),)]
        if tree.type in (":", "/") and depth < MAX_DEPTH:
            left, right = (self.crossings(arg, depth + 1) for arg in tree.args)
            if tree.type == "/":
                return left + [tuple(distinct(inner + left[-1])) for inner in right]
            if len(left) == len(right) == 1:
                return [tuple(distinct(left[0] + right[0]))]
        raise self.formula.place(tree).error("After the bar comes one of g, a:b, a/b, mm(id1, id2) or car(area).")
