"""Group terms: ids to levels and codes, and the columns that vary by group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.formula.columns import Column, Mask, as_factor, as_numbers
from pymcmcpack.formula.design import GroupTerm, Matrix
from pymcmcpack.formula.evaluate import Evaluator
from pymcmcpack.formula.factors import cross
from pymcmcpack.formula.levels import level_key, natural_order
from pymcmcpack.formula.matrices import build_matrix, check_labels
from pymcmcpack.formula.plan import GroupPlan
from pymcmcpack.formula.syntax import Node, located
from pymcmcpack.formula.text_checks import as_missing, missing_marker, warn_of_doubtful_levels


def ids_key(group: GroupPlan) -> str:
    """The group's entry in a model frame, which no expression can be mistaken for."""
    return f"group {group.name}"


def shares_key(group: GroupPlan) -> str:
    return f"shares {group.name}"


@dataclass(frozen=True)
class Classification:
    """A group's ids and weights in every row of the data."""

    plan: GroupPlan
    ids: list[Column]
    weights: Floats | None  # (rows, slots)

    @classmethod
    def read(cls, plan: GroupPlan, evaluator: Evaluator) -> "Classification":
        ids, weights = [], []
        for node in plan.ids:
            with located(node):
                ids.append(as_factor(evaluator.variable(node), natural_order))
                check_ids(node.label, ids[-1])
        for node in plan.weights:
            with located(node):
                weights.append(as_numbers(evaluator.variable(node, constant_allowed=True)))
                if weights[-1].ndim != 1 or (weights[-1] < 0).any() or np.isinf(weights[-1]).any():
                    raise ValueError("Membership weights must be one column of finite numbers, none negative.")
        return cls(plan, ids, np.column_stack(weights) if weights else None)

    def gaps(self) -> list[tuple[Node, Mask]]:
        """The rows that each id or weight makes unusable. An unused membership slot may be empty."""
        absent = [column.missing() for column in self.ids]
        if self.plan.kind != "membership":
            return list(zip(self.plan.ids, absent, strict=True))
        nobody = np.all(absent, axis=0)
        if self.weights is None:
            return [(self.plan.ids[0], nobody)]
        found = [(self.plan.ids[0], nobody & np.isnan(self.weights).any(axis=1))]
        for slot, weight in enumerate(self.weights.T):
            found.append((self.plan.ids[slot], absent[slot] & (weight > 0)))
            found.append((self.plan.weights[slot], ~absent[slot] & np.isnan(weight)))
        return found

    def warn_of_doubtful_levels(self) -> None:
        for node, column in zip(self.plan.ids, self.ids, strict=True):
            warn_of_doubtful_levels(node.label, column.levels)

    def entries(self, rows: Any) -> dict[str, Column]:
        """This group's part of the model frame: the ids that occur in `rows`, and membership's shares."""
        ids = [column.take(rows) for column in self.ids]
        if self.plan.kind == "membership":
            return self._membership(ids, self.weights if self.weights is None or rows is None else self.weights[rows])
        with located(self.plan.ids[0]):
            column = reduce(lambda first, second: cross(first, second, ":"), ids)
        return {ids_key(self.plan): replace(column.with_levels(column.occurring()), contrast=None)}

    def _membership(self, ids: list[Column], weights: Floats | None) -> dict[str, Column]:
        used = np.column_stack([column.values >= 0 for column in ids])
        shares = used / used.sum(axis=1, keepdims=True) if weights is None else np.where(used, weights, 0.0)
        ids = [replace(c, values=np.where(share > 0, c.values, -1)) for c, share in zip(ids, shares.T, strict=True)]
        members = {level_key(level): level for column in ids for level in column.occurring()}
        if not members:
            raise self.plan.ids[0].error("No row has a membership with a weight above 0.")
        numeric = not any(isinstance(level, str) for level in members.values())
        levels = sorted(members.values()) if numeric else sorted(members, key=natural_order)
        codes = np.column_stack([column.with_levels(levels).values for column in ids])
        return {
            ids_key(self.plan): Column("categorical", codes, levels),
            shares_key(self.plan): Column("number", shares),
        }


def check_ids(name: str, column: Column) -> None:
    if column.kind == "text" and (marker := missing_marker(column.levels)):
        raise ValueError(f"{marker!r} would become a level of {name}. Read the file with {as_missing([marker])}.")
    if any(level in column.levels[:1] or level in column.levels[-1:] for level in (np.inf, -np.inf)):
        raise ValueError("An id is infinite.")


def _varying_columns(plan: GroupPlan, frame: Mapping[str, Column], rows: int) -> tuple[Matrix, list[int]]:
    matrices = [build_matrix(side, frame, rows) for side, _ in plan.parts]
    labels: list[str] = []
    terms: dict[str, slice] = {}
    blocks = [-1]
    for matrix, (side, correlated) in zip(matrices, plan.parts, strict=True):
        terms |= {term: slice(s.start + len(labels), s.stop + len(labels)) for term, s in matrix.terms.items()}
        labels += matrix.columns
        check_labels(labels, side.node, f"Each may vary by {plan.name} once; (0 + x | g) has no intercept.")
        blocks += [blocks[-1] + 1 + (0 if correlated else place) for place in range(len(matrix.columns))]
    values = matrices[0].values if len(matrices) == 1 else np.hstack([matrix.values for matrix in matrices])
    return Matrix(values, tuple(labels), terms), blocks[1:]


def group_term(plan: GroupPlan, frame: Mapping[str, Column], rows: int, known: int | None) -> GroupTerm:
    """In the design of new rows, only the first `known` levels of the frame's ids are the fit's."""
    Z, blocks = _varying_columns(plan, frame, rows)
    ids = frame[ids_key(plan)]
    codes = np.maximum(ids.values.reshape(rows, -1), 0, dtype=np.int64, order="C")
    shares = frame[shares_key(plan)].values.copy() if plan.kind == "membership" else None
    term = GroupTerm(plan.name, plan.kind, Z, tuple(blocks), _level_index(ids.levels[:known]), codes, shares)
    if known is None:
        return term
    new = codes >= known
    new_levels = _level_index(ids.levels[known:])
    return replace(
        term,
        codes=np.where(new, -1, codes),
        new_codes=np.where(new, codes - known, -1),
        new_levels=new_levels,
    )


def _level_index(levels: Any) -> pd.Index:
    values = np.array(levels) if levels and type(levels[0]) in (int, float) else None
    if values is not None and values.dtype.kind in "iuf":
        return pd.Index(values)
    return pd.Index([str(level) for level in levels], dtype=object)
