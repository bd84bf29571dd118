"""What a formula asks for, worked out before any data are read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from pymcmcpack.formula.syntax import Node, parse
from pymcmcpack.formula.terms import Side, distinct, expand


@dataclass(frozen=True)
class GroupPlan:
    name: str
    kind: Literal["exchangeable", "membership", "car"]
    ids: tuple[Node, ...]  # crossed with each other, or the slots of a membership
    weights: tuple[Node, ...] = ()
    parts: tuple[tuple[Side, bool], ...] = ()  # what varies, and whether its columns are correlated

    @property
    def identity(self) -> tuple[str, frozenset[str], frozenset[str]]:
        return self.kind, frozenset(n.text for n in self.ids), frozenset(n.text for n in self.weights)


@dataclass(frozen=True)
class Plan:
    formula: str
    left: Node | None
    responses: tuple[tuple[str, Node], ...]  # each column's name and expression
    fixed: Side
    offsets: tuple[Node, ...]
    groups: tuple[GroupPlan, ...]
    variance: Side | None
    choices: tuple[tuple[str, str, Node], ...]  # name, choice and expression
    measured: tuple[list[Node], ...]  # me()'s predictor and error variance

    @property
    def sides(self) -> list[Side]:
        varying = [side for group in self.groups for side, _ in group.parts]
        return [self.fixed, *varying, *filter(None, [self.variance])]

    @property
    def predictors(self) -> list[Node]:
        return distinct(variable for side in self.sides for variable in side.variables)

    @property
    def quantities(self) -> list[Node]:
        """Variables that must be one number a row."""
        return distinct([*self.offsets, *(node for *_, node in self.choices), *(x for x, _ in self.measured)])


@lru_cache(maxsize=256)
def names_outside_dot(formula: str, variance: str | None) -> frozenset[str] | None:
    """The names in the response, which `.` leaves out; None if there is no `.`."""
    if not any(parse(text).has_dot for text in (formula, variance) if text is not None):
        return None
    left = parse(formula).left
    nodes = list(left.walk()) if left else []
    callees = {node.args[0] for node in nodes if node.kind == "call"}
    names = {node.value for node in nodes if node.kind == "name" and node not in callees}
    owners = {node.value.rpartition(".")[0] for node in callees if node.kind == "name"}
    keys = {str(arg.value) for node in nodes if node.callee == "Q" or node.kind == "index" for arg in node.args[1:]}
    return frozenset(names | owners | keys)


@lru_cache(maxsize=256)
def plan_formula(formula: str, variance: str | None, dot: tuple[str, ...]) -> Plan:
    left, fixed = parse(formula).left, expand(parse(formula), dot)
    calls = {name: [n for n in fixed.specials if n.callee == name] for name in ("offset", "choicevar", "me")}
    plan = Plan(
        formula=formula,
        left=left,
        responses=_responses(left) if left else (),
        fixed=fixed,
        offsets=tuple(_bind(node, "offset(log(exposure))", "object")[0] for node in calls["offset"]),
        groups=_groups([node for node in fixed.specials if node.kind == "bar"]),
        variance=None if variance is None else _variance_side(variance, dot),
        choices=_choices(calls["choicevar"]),
        measured=tuple(_bind(node, "me(x, variance=0.2)", "x", "variance") for node in calls["me"]),
    )
    _check_measured(plan)
    return plan


def _bind(call: Node, example: str, *parameters: str) -> list[Node]:
    positional, named = call.arguments()
    rest = parameters[len(positional) :]
    if len(call.args) - 1 != len(parameters) or set(named) != set(rest):
        raise call.error(f"{call.callee}() is written like this: {example}.")
    return positional + [named[name] for name in rest]


def _responses(left: Node) -> tuple[tuple[str, Node], ...]:
    if left.callee != "cbind":
        return ((left.label, left),)
    columns = tuple((arg.value, arg.args[0]) if arg.kind == "keyword" else (arg.label, arg) for arg in left.args[1:])
    if not columns:
        raise left.error("cbind() needs the response's columns.")
    return columns


def _plain(side: Side, place: str) -> Side:
    if side.specials:
        raise side.specials[0].error(f"This can't stand in {place}.")
    if not side.terms and not side.intercept:
        raise side.node.error(f"No term is left in {place}.")
    return side


def _variance_side(variance: str, dot: tuple[str, ...]) -> Side:
    if left := parse(variance).left:
        raise left.error("variance= takes a formula with no left side, such as '~ sex'.")
    return _plain(expand(parse(variance), dot), "the variance formula")


def _choices(calls: list[Node]) -> tuple[tuple[str, str, Node], ...]:
    found: dict[tuple[str, str], Node] = {}
    for call in calls:
        column, *labels = _bind(call, 'choicevar(column, "name", "choice")', "var", "varname", "choicelevel")
        if any(label.kind != "literal" for label in labels):
            raise call.error('The name and the choice go in quotes: choicevar(column, "name", "choice").')
        name, choice = (str(label.value) for label in labels)
        if found.setdefault((name, choice), column) is not column:
            raise call.error(f"{name!r} already has a column for the choice {choice!r}.")
    return tuple((name, choice, column) for (name, choice), column in found.items())


def _check_measured(plan: Plan) -> None:
    """Any other use of a mismeasured predictor would silently take its observed values for the true ones."""
    variables = [variable for side in plan.sides for variable in side.variables] + list(plan.offsets)
    for predictor, _ in plan.measured:
        uses = sum(node.text == predictor.text for variable in variables for node in variable.walk())
        slopes = [side for group in plan.groups for side, _ in group.parts if _stands_alone(predictor, side)]
        if uses != 1 + len(slopes) or sum(other.text == predictor.text for other, _ in plan.measured) > 1:
            raise predictor.error(
                f"{predictor.label} is measured with error, so it must appear just once, and then only as a plain "
                f"slope, as in (1 + {predictor.label} | g)."
            )


def _stands_alone(variable: Node, side: Side) -> bool:
    return [len(term) for term in side.terms if any(node.text == variable.text for node in term)] == [1]


def _groups(bars: list[Node]) -> tuple[GroupPlan, ...]:
    groups: dict[object, GroupPlan] = {}
    for bar in bars:
        part = (_plain(bar.value.varying, "a group term"), bar.value.correlated)
        for group in map(_classification, bar.value.crossings):
            if group.identity not in groups and any(group.name == other.name for other in groups.values()):
                raise bar.error(
                    f"Two different classifications would both be called {group.name!r}. "
                    "Copy the column under another name for one of them."
                )
            known = groups.get(group.identity, group)
            groups[group.identity] = replace(known, parts=(*known.parts, part))
    return tuple(groups.values())


def _group_name(ids: Iterable[Node]) -> str:
    """The name becomes part of a netCDF variable's."""
    return re.sub(r"[/\x00-\x1f]", "_", ":".join(node.label for node in ids)).strip()


def _classification(ids: tuple[Node, ...]) -> GroupPlan:
    if len(ids) == 1 and ids[0].callee == "mm":
        return _membership(ids[0])
    if len(ids) == 1 and ids[0].callee == "car":
        ids = tuple(_bind(ids[0], "car(area)", "area"))
        return GroupPlan(f"car_{_group_name(ids)}", "car", ids)
    return GroupPlan(_group_name(ids), "exchangeable", ids)


def _membership(call: Node) -> GroupPlan:
    ids, named = call.arguments()
    if not ids or set(named) - {"weights"}:
        raise call.error("mm() is written like this: mm(id1, id2, weights=[w1, w2]).")
    weights: tuple[Node, ...] = ()
    if listed := named.get("weights"):
        weights = listed.args[1:] if listed.callee in ("c", "cbind") else listed.args * (listed.kind == "list")
        if len(weights) != len(ids):
            raise listed.error(f"weights= must list {len(ids)} columns, one for each id, as in [w1, w2].")
    return GroupPlan(_group_name(ids[:1]), "membership", tuple(ids), weights)
