"""Designs from a fit's recipe: that of its own rows again, and that of new rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.checks import listing
from pymcmcpack.exceptions import FormulaError
from pymcmcpack.formula.assemble import assemble
from pymcmcpack.formula.columns import Column, as_factor, days, not_numbers, read_column
from pymcmcpack.formula.design import Design
from pymcmcpack.formula.evaluate import Evaluator
from pymcmcpack.formula.frames import Table
from pymcmcpack.formula.functions import as_type
from pymcmcpack.formula.groups import ids_key
from pymcmcpack.formula.learning import from_plain
from pymcmcpack.formula.levels import positions
from pymcmcpack.formula.plan import Plan, plan_formula
from pymcmcpack.formula.reading import read_variables
from pymcmcpack.formula.storage import load_column
from pymcmcpack.formula.syntax import Node, located


@contextmanager
def _intact_recipe() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except (AttributeError, LookupError, TypeError) as error:
        raise FormulaError(f"The fit's record of its formula is damaged ({error!r}). Fit it again.") from error


def _plan(recipe: Mapping[str, Any]) -> Plan:
    return plan_formula(recipe["formula"], recipe["variance"], tuple(recipe["dot"]))


def restore_design(recipe: dict[str, Any], stored: Mapping[str, Any], index: pd.Index) -> Design:
    """The design of the fit, from its `recipe` and `stored` arrays. Nothing is evaluated."""
    with _intact_recipe():
        frame = {text: load_column(description, stored) for text, description in recipe["variables"].items()}
        return replace(assemble(_plan(recipe), frame, index, recipe), stored=dict(stored))


def stored_frame(recipe: Mapping[str, Any], stored: Mapping[str, Any], index: pd.Index) -> pd.DataFrame:
    """The raw columns that the fit used, by their own names. A matrix `X` gives `X[0]`, `X[1]` and so on."""
    columns = {}
    with _intact_recipe():
        for name, description in recipe["columns"].items():
            column = load_column(description, stored)
            if column.values.ndim == 1:
                columns[name] = column.to_pandas(pd.RangeIndex(len(index)))
            else:
                columns |= {f"{name}[{place}]": part for place, part in enumerate(column.values.T)}
    return pd.DataFrame(columns, pd.RangeIndex(len(index))).set_axis(index)


def apply_recipe(
    recipe: dict[str, Any],
    newdata: Any,
    *,
    functions: Mapping[str, Any] | None = None,
    with_response: bool = False,
    with_groups: bool = True,
) -> Design:
    """The design of new rows, under the levels and transforms of the fit.

    The recipe is not trusted: it reaches `newdata`, the formula functions and `functions`, and no other code.
    Without `with_groups` the group terms are left out, and `newdata` needs no ids.
    """
    table = Table(newdata)
    with _intact_recipe():
        plan = _plan(recipe)
        plan = plan if with_response else replace(plan, left=None, responses=())
        plan = plan if with_groups else replace(plan, groups=())
        reading = read_variables(plan, _Replay(table, recipe, functions or {}), recipe["keep_missing_response"])
        reading.gaps.refuse_any()
        frame, known = {}, {}
        for node in reading.nodes:
            with located(node):
                frame[node.text] = _as_fitted(reading.variables[node.text], recipe["variables"][node.text])
        for classification in reading.classifications:
            frame |= classification.entries(None)
            key = ids_key(classification.plan)
            levels = recipe["variables"][key]["levels"]
            frame[key] = frame[key].with_levels(levels + _unseen(frame[key], levels))
            known[classification.plan.name] = len(levels)
        return assemble(plan, frame, table.index, recipe, known)


def _unseen(factor: Column, levels: list[Any]) -> list[Any]:
    found = factor.occurring()
    return [level for level, place in zip(found, positions(found, levels), strict=True) if place < 0]


def _has_text(factor: Column) -> bool:
    return any(isinstance(level, str) for level in factor.levels)


def _as_fitted(column: Column, description: Mapping[str, Any]) -> Column:
    column = _as_kind(column, description)
    if not column.is_factor:
        return replace(column, names=description["names"])
    levels = description["levels"]
    if unseen := _unseen(column, levels):
        new, known = listing(map(repr, unseen)), listing(map(repr, levels))
        raise ValueError(f"The fit never saw the level {new}. Its levels are {known}.")
    return replace(column.with_levels(levels), contrast=description["contrast"])


def _as_kind(column: Column, description: Mapping[str, Any]) -> Column:
    """New rows may spell a column in another type than the fit's data did."""
    kind, width = description["kind"], column.values.shape[1] if column.values.ndim == 2 else 1
    if width != len(description["keys"]):
        raise ValueError(f"It has {width} columns, but had {len(description['keys'])} in the fit.")
    if column.kind == kind:
        return column
    if kind in ("text", "categorical"):
        factor = as_factor(column, None)
        return replace(as_type(factor, str) if kind == "text" else factor, kind=kind, source=None)
    if column.is_factor and kind == "date":
        return Column("date", np.append(days(list(column.levels)), np.nan)[column.values])
    if column.is_factor:
        if _has_text(column):
            raise ValueError(not_numbers(column))
        column = Column("number", np.array([*column.levels, np.nan], dtype=float)[column.values])
    if kind == "boolean" and not np.isin(column.values[~column.missing()], (0, 1)).all():
        raise ValueError("It was True or False in the fit, but holds other values now.")
    if column.kind == "date":
        raise ValueError("It held no dates in the fit, but does now.")
    return Column(kind, column.values.astype(float))


class _Replay(Evaluator):
    """Takes constants from the fit, and the caller's variables of the fit from the new columns."""

    def __init__(self, table: Table, recipe: Mapping[str, Any], functions: Mapping[str, Any]) -> None:
        super().__init__(table, recipe["memory"], functions)
        self.descriptions = recipe["columns"]

    def compute(self, node: Node) -> Any:
        if node.text in self.memory["constants"]:
            return from_plain(self.memory["constants"][node.text])
        if node.text in self.memory["keys"] or (node.kind == "name" and node.value in self.descriptions):
            return self.fitted_column(node)
        return super().compute(node)

    def fitted_column(self, node: Node) -> Column:
        name = node.label
        if name not in self.columns:
            description = self.descriptions[name]
            key = next((key for key in self.memory["keys"].get(node.text, [name]) if key in self.table), None)
            parts = [f"{name}[{place}]" for place in range(len(description["keys"]))]
            if key is not None:
                column = read_column(self.table[key])
                # Text may name new groups where the fit had numbers. Any other use of it fails later.
                maybe_ids = column.is_factor and description["kind"] == "number" and _has_text(column)
                self.columns[name] = column if maybe_ids else _as_kind(column, description)
            elif len(parts) > 1 and all(part in self.table for part in parts):
                self.columns[name] = Column("number", np.column_stack([self.table[p] for p in parts]).astype(float))
            else:
                raise self.unknown(node.named(name))
        return self.column(name)

    def knows(self, name: str) -> bool:
        return name in self.table or name in self.descriptions
