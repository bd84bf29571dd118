"""A plan and its model frame to a Design. The fit, a restored fit and new rows all end here."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.formula.columns import Column
from pymcmcpack.formula.design import Design, Response
from pymcmcpack.formula.groups import group_term
from pymcmcpack.formula.matrices import build_matrix
from pymcmcpack.formula.plan import Plan

WEIGHTS_KEY = "frequency weights"


def _floats(column: Column) -> Floats:
    return np.array(column.values, dtype=np.float64, order="C")


def _response(plan: Plan, frame: Mapping[str, Column], index: pd.Index, unused: list[str]) -> Response | None:
    if plan.left is None:
        return None
    names: list[str] = []
    columns = [frame[node.text] for _, node in plan.responses]
    for (name, _), column in zip(plan.responses, columns, strict=True):
        matrix = column.values.ndim == 2
        names += (column.names or [f"{name}[{i}]" for i in range(column.values.shape[1])]) if matrix else [name]
    values = np.ascontiguousarray(np.column_stack([column.values for column in columns]), dtype=np.float64)
    kind: Any = "number" if len(names) > 1 or columns[0].kind == "date" else columns[0].kind
    levels = ("False", "True") if kind == "boolean" else tuple(map(str, columns[0].levels))
    return Response(plan.left.label, values, tuple(names), index, kind, levels, tuple(unused))


def assemble(
    plan: Plan,
    frame: Mapping[str, Column],
    index: pd.Index,
    recipe: dict[str, Any],
    known_levels: Mapping[str, int] | None = None,
) -> Design:
    """`known_levels` counts, for new rows, the ids that each group had in the fit."""
    rows = len(index)
    choices: dict[str, dict[str, Floats]] = {}
    for name, choice, node in plan.choices:
        choices.setdefault(name, {})[choice] = _floats(frame[node.text])
    offsets = [_floats(frame[node.text]) for node in plan.offsets]
    return Design(
        formula=plan.formula,
        index=index,
        X=build_matrix(plan.fixed, frame, rows),
        response=_response(plan, frame, index, recipe["unused_levels"]),
        offset=sum(offsets[1:], offsets[0]) if offsets else None,
        weights=_floats(frame[WEIGHTS_KEY]) if WEIGHTS_KEY in frame else None,
        groups=tuple(group_term(g, frame, rows, (known_levels or {}).get(g.name)) for g in plan.groups),
        variance=None if plan.variance is None else build_matrix(plan.variance, frame, rows),
        choice_values=choices,
        error_variances=dict(recipe["error_variances"]),
        recipe=recipe,
    )
