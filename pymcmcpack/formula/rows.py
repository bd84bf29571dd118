"""Finds the rows that can't be used, and says why."""

from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.checks import suggestion
from pymcmcpack.exceptions import DataWarning, FormulaError, warn
from pymcmcpack.formula.columns import Column, Mask, as_numbers, read_column
from pymcmcpack.formula.evaluate import Evaluator
from pymcmcpack.formula.syntax import Node


class Gaps:
    """Missing values, counted under the raw column that they come from."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.by_name: dict[str, Mask] = {}
        self.suspects: list[tuple[Node, Column]] = []  # variables that may hold an infinity

    def add(self, name: str, rows: Mask) -> None:
        if rows.any():
            self.by_name[name] = self.by_name.get(name, False) | rows

    def add_variable(self, node: Node, rows: Mask) -> None:
        if not rows.any():
            return
        unexplained = rows.copy()
        for name in self.evaluator.inputs[node.text]:
            raw = self.evaluator.columns[name]
            self.add(name, rows & raw.missing())
            unexplained &= ~raw.missing()
        for name in self.evaluator.inputs[node.text]:
            self.check_finite(node, name, self.evaluator.columns[name], unexplained)
        self.add(f"{node.label}, where it is undefined", unexplained)

    def inspect(self, node: Node, column: Column, missing_allowed: bool = False) -> None:
        if not column.is_complete():
            self.suspects.append((node, column))
            if not missing_allowed:
                self.add_variable(node, column.missing())

    def check_finite(self, node: Node, name: str, column: Column, rows: Mask) -> None:
        infinite = np.isinf(column.values).reshape(len(rows), -1).any(axis=1) & rows
        if infinite.any():
            raise node.error(f"{name} is infinite in {self.describe_rows(infinite)}. Correct or drop such rows.")

    def describe_rows(self, rows: Mask) -> str:
        (first,), others = self.evaluator.table.index[[rows.argmax()]].tolist(), int(rows.sum()) - 1
        return f"row {first!r}" + (f" and {others:,} more" if others else "")

    def counts(self) -> str:
        return "; ".join(f"{name}: {rows.sum():,}" for name, rows in self.by_name.items())

    def rows_to_keep(self, weights: Floats | None = None) -> Ints | None:
        """Positions of the usable rows, or None for all of them."""
        if not self.by_name and not self.suspects and weights is None:
            return None
        total = len(self.evaluator.table.index)
        dropped = np.any([np.zeros(total, dtype=bool), *self.by_name.values()], axis=0)
        if dropped.all():
            raise FormulaError(f"Each of the {total:,} rows has a missing value ({self.counts()}).")
        keep = ~dropped if weights is None else ~dropped & (weights > 0)
        if not keep.any():
            raise ValueError("freq_weights is 0 in every usable row.")
        for node, column in self.suspects:
            self.check_finite(node, node.label, column, keep)
        if self.by_name:
            warn(
                f"Dropped {dropped.sum():,} of {total:,} rows for missing values ({self.counts()}).",
                DataWarning,
            )
        return None if keep.all() else np.flatnonzero(keep)

    def refuse_any(self) -> None:
        if self.by_name:
            rows = self.describe_rows(np.any(list(self.by_name.values()), axis=0))
            raise FormulaError(f"The new data have missing values in {rows} ({self.counts()}). Fill or drop them.")
        self.rows_to_keep()


def read_frequencies(given: Any, gaps: Gaps) -> Floats:
    """`freq_weights` as a number for each row."""
    evaluator, name = gaps.evaluator, given if isinstance(given, str) else "freq_weights"
    if isinstance(given, str) and given not in evaluator.table:
        hint = suggestion(given, evaluator.table.names)
        raise ValueError(f"freq_weights names {given!r}, which is no column of the data.{hint}")
    try:
        column = evaluator.column(given) if isinstance(given, str) else read_column(evaluator.table.aligned(given))
        weights = as_numbers(column)
    except (TypeError, ValueError) as error:
        wanted = f"names {given!r}" if isinstance(given, str) else "must be a column's name, or a count for each row"
        raise ValueError(f"freq_weights {wanted}. {error}") from None
    if weights.ndim != 1:
        raise ValueError("freq_weights must be a single column.")
    gaps.add(name, np.isnan(weights))
    wrong = (weights < 0) | np.isinf(weights) | (np.floor(weights) < weights)
    if wrong.any():
        raise ValueError(
            f"freq_weights counts repeated rows, so it takes whole numbers from 0, but {name} is "
            f"{weights[wrong.argmax()]:g} in {gaps.describe_rows(wrong)}."
        )
    return weights
