"""Which of a fit's raw columns each part of its formula reads."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pymcmcpack.formula.plan import plan_formula
from pymcmcpack.formula.syntax import Node


class Roles(NamedTuple):
    predictors: list[str]  # all that eta needs but for the groups' ids
    ids: dict[str, list[str]]  # by group, with any membership weights
    slopes: dict[str, list[str]]  # by group
    variance: list[str]


def column_roles(recipe: Mapping[str, Any]) -> Roles:
    def columns(nodes: Iterable[Node]) -> list[str]:
        parts = [part for node in nodes for part in node.walk()]
        callees = {part.args[0] for part in parts if part.kind == "call"}
        names = (name for part in parts if part not in callees for name in (part.label, part.value))
        return list(dict.fromkeys(name for name in names if isinstance(name, str) and name in recipe["columns"]))

    plan = plan_formula(recipe["formula"], recipe["variance"], tuple(recipe["dot"]))
    return Roles(
        columns([*plan.predictors, *plan.quantities]),
        {group.name: columns([*group.ids, *group.weights]) for group in plan.groups},
        {group.name: columns(node for side, _ in group.parts for node in side.variables) for group in plan.groups},
        columns(plan.variance.variables if plan.variance else ()),
    )
