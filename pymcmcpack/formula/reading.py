"""Evaluates everything that a plan names, on all rows, as R does before it drops any."""

from dataclasses import dataclass

import numpy as np

from pymcmcpack.exceptions import FormulaError
from pymcmcpack.formula.columns import Column, not_numbers
from pymcmcpack.formula.evaluate import Evaluator
from pymcmcpack.formula.groups import Classification
from pymcmcpack.formula.plan import Plan
from pymcmcpack.formula.rows import Gaps
from pymcmcpack.formula.syntax import Node, located
from pymcmcpack.formula.terms import distinct


@dataclass(frozen=True)
class Reading:
    nodes: list[Node]
    variables: dict[str, Column]  # by each node's text
    classifications: list[Classification]
    gaps: Gaps


def read_variables(
    plan: Plan, evaluator: Evaluator, keep_missing_response: bool, include_subtracted: bool = False
) -> Reading:
    responses = [node for _, node in plan.responses]
    right, quantities = distinct([*plan.predictors, *plan.quantities]), plan.quantities
    nodes = distinct([*responses, *right])
    may_be_constant = {node.text for node in (*quantities, *responses[1:])}
    variables = {node.text: evaluator.variable(node, node.text in may_be_constant) for node in nodes}
    classifications = [Classification.read(group, evaluator) for group in plan.groups]
    with located(plan.fixed.node):
        total = len(evaluator.table.index)
    if total == 0:
        raise FormulaError("The data have no rows.")
    for node in quantities + responses * (len(responses) > 1):
        _check_numeric(node, variables[node.text], single=node in quantities)

    gaps = Gaps(evaluator)
    partial = {node.text for node in responses} - {node.text for node in right} if keep_missing_response else set()
    for node in nodes:
        gaps.inspect(node, variables[node.text], missing_allowed=node.text in partial)
    if partial:
        nothing = np.all([_all_missing(variables[node.text]) for node in responses], axis=0)
        for node in responses:
            gaps.add_variable(node, nothing)
    for classification in classifications:
        for node, rows in classification.gaps():
            gaps.add_variable(node, rows)
    if include_subtracted:
        for node in (node for side in plan.sides for node in side.mentioned if node.text not in variables):
            gaps.add_variable(node, evaluator.variable(node).missing())
    return Reading(nodes, variables, classifications, gaps)


def _all_missing(column: Column) -> np.ndarray:
    return column.missing() if column.values.ndim == 1 else np.isnan(column.values).all(axis=1)


def _check_numeric(node: Node, column: Column, single: bool) -> None:
    if column.is_factor:
        raise node.error(f"{node.label}: {not_numbers(column)}")
    if single and column.values.ndim != 1:
        raise node.error(f"{node.label} must be a single column here.")
