"""A formula and the data of a fit to a Design."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.checks import listing
from pymcmcpack.exceptions import warn
from pymcmcpack.formula.assemble import WEIGHTS_KEY, assemble
from pymcmcpack.formula.columns import Column, as_factor
from pymcmcpack.formula.design import Design
from pymcmcpack.formula.factors import settle_contrast
from pymcmcpack.formula.frames import Table, caller_scope
from pymcmcpack.formula.learning import Learner
from pymcmcpack.formula.levels import are_sorted_words
from pymcmcpack.formula.plan import Plan, names_outside_dot, plan_formula
from pymcmcpack.formula.reading import Reading, read_variables
from pymcmcpack.formula.rows import read_frequencies
from pymcmcpack.formula.storage import Store
from pymcmcpack.formula.syntax import Node, located
from pymcmcpack.formula.text_checks import (
    warn_of_doubtful_levels,
    warn_of_rare_levels,
    warn_of_row_numbers,
    why_not_categories,
    why_not_factor,
)


def model_matrix(formula: str, data: Any = None) -> pd.DataFrame:
    """Return the predictors that a formula makes, in the order that `b0` and `B0` follow.

    Parameters
    ----------
    formula : str
        In R's spelling or patsy's. The left side may be left out.
    data : DataFrame or mapping, optional
        A pandas or Polars frame, or a mapping of columns. A name that is no column is sought among the
        caller's variables.

    Returns
    -------
    pandas.DataFrame
        A column for each coefficient, indexed by the rows kept. Offsets and group terms have no columns
        here, but their missing values drop rows too.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> mp.model_matrix("counts ~ outcome", mp.load_dataset("dobson")).head(3)
       Intercept  outcome[T.2]  outcome[T.3]
    0        1.0           0.0           0.0
    1        1.0           1.0           0.0
    2        1.0           0.0           1.0
    """
    design = build_design(formula, data, scope=caller_scope(1))
    return pd.DataFrame(design.X.values, design.index, list(design.X.columns), copy=False)


def build_design(
    formula: str,
    data: Any = None,
    *,
    scope: Mapping[str, Any] = MappingProxyType({}),
    freq_weights: Any = None,
    variance: str | None = None,
    keep_missing_response: bool = False,
) -> Design:
    """Apply a formula to the complete rows of `data`, seeking other names in `scope`.

    `variance` is a one-sided formula that shares the dropping of rows. With `keep_missing_response`, a row
    stays as long as one of its response's columns is present.
    """
    if not isinstance(formula, str):
        raise TypeError(f"formula must be a string such as 'y ~ x', not {type(formula).__name__}.")
    if not isinstance(variance, str | None):
        raise TypeError(f"variance must be a string such as '~ sex', not {type(variance).__name__}.")
    table = Table(data)
    dot = _dot_columns(formula, variance, table, freq_weights)
    plan = plan_formula(formula, variance, dot)
    for side in plan.sides:
        for note in side.notes:
            warn(note)

    warn_of_row_numbers([node.value for node in plan.predictors if node.kind == "name" and node.value in dot])

    learner = Learner(table, scope, freq_weights)
    with np.errstate(all="ignore"):
        reading = read_variables(plan, learner, keep_missing_response, include_subtracted=True)
        _check_text(reading)
        weights = None if freq_weights is None else read_frequencies(freq_weights, reading.gaps)
        rows = reading.gaps.rows_to_keep(weights)
        frame = _model_frame(plan, reading, rows)
        if weights is not None:
            frame[WEIGHTS_KEY] = Column("number", weights).take(rows)
        recipe = {
            "formula": formula,
            "variance": variance,
            "dot": list(dot),
            "keep_missing_response": bool(keep_missing_response),
            "unused_levels": _unused_levels(plan, reading, frame),
            "error_variances": {x.label: _error_variance(v, learner) for x, v in plan.measured},
            "memory": learner.memory | {"states": {k: v for k, v in learner.memory["states"].items() if v}},
        }
        design = assemble(plan, frame, table.index if rows is None else table.index[rows], recipe)
    raw = _raw_columns(reading, frame, rows, freq_weights)
    store = Store(list(raw), design.X)
    recipe["columns"] = {name: store.add(name, column, raw=True) for name, column in raw.items()}
    recipe["variables"] = {text: store.add(text, column) for text, column in frame.items()}
    return replace(design, stored=store.arrays)


def _dot_columns(formula: str, variance: str | None, table: Table, freq_weights: Any) -> tuple[str, ...]:
    outside = names_outside_dot(formula, variance)
    if outside is None:
        return ()
    counts = freq_weights if isinstance(freq_weights, str) else None
    return tuple(name for name in table.names if name not in outside and name != counts)


def _check_text(reading: Reading) -> None:
    for node in reading.nodes:
        column = reading.variables[node.text]
        text, reason = column.kind == "text" and node.callee != "as.character", None
        if text:
            reason = why_not_factor(column.levels, len(column.values))
        elif column.kind == "categorical" and node.callee in (None, "Q") and column.source is not None:
            reason = why_not_categories(column.source.cat.categories)
        if reason:
            raise node.error(
                f"{node.label} would become a factor of {len(column.levels):,} levels, but {reason} "
                f"If a factor is meant, write factor({node.text})."
            )
        if text:
            warn_of_rare_levels(node.label, column.levels, len(column.values))


def _model_frame(plan: Plan, reading: Reading, rows: Any) -> dict[str, Column]:
    """Each variable in the rows kept, with the levels that remain."""
    frame = {}
    for node in reading.nodes:
        column = reading.variables[node.text].take(rows)
        if column.is_factor:
            column = as_factor(column)
            column = column.with_levels(column.occurring())
            warn_of_doubtful_levels(node.label, column.levels)
            with located(node):
                column = replace(column, contrast=settle_contrast(column))
        frame[node.text] = column
    for _, node in plan.responses:
        if _only_sorted(node, reading):
            frame[node.text] = replace(frame[node.text], kind="text")
    for node in plan.predictors:
        if frame[node.text].is_factor and len(frame[node.text].levels) < 2:
            only = listing(map(repr, frame[node.text].levels))
            raise node.error(f"{node.label} is {only} in every row used. A factor needs two levels: remove it.")
    for classification in reading.classifications:
        classification.warn_of_doubtful_levels()
        frame |= classification.entries(rows)
    return frame


def _only_sorted(node: Node, reading: Reading) -> bool:
    """Words that `astype("category")` or factor() put in alphabetical order have no more order than plain text."""
    column, evaluator = reading.variables[node.text], reading.gaps.evaluator
    if column.kind != "categorical" or len(node.args) > 2 or len(column.occurring()) < len(column.levels):
        return False
    declared = any(evaluator.columns[name].is_declared_ordered for name in evaluator.inputs[node.text])
    return not declared and are_sorted_words(column.levels)


def _unused_levels(plan: Plan, reading: Reading, frame: Mapping[str, Column]) -> list[str]:
    text = plan.responses[0][1].text if plan.responses else ""
    if text not in frame or frame[text].kind != "categorical":
        return []
    seen = set(frame[text].levels)
    return [str(level) for level in reading.variables[text].levels if level not in seen]


def _error_variance(node: Node, learner: Learner) -> float:
    value = learner.evaluate(node)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < np.inf:
        raise node.error("The variance of the measurement error must be one positive number.")
    return float(value)


def _raw_columns(reading: Reading, frame: Mapping[str, Column], rows: Any, counts: Any) -> dict[str, Column]:
    """The data behind the variables, in the rows kept."""
    evaluator = reading.gaps.evaluator
    grouping = [node for each in reading.classifications for node in (*each.plan.ids, *each.plan.weights)]
    names = [name for node in (*reading.nodes, *grouping) for name in evaluator.inputs[node.text]]
    settled = {id(reading.variables[node.text]): frame[node.text] for node in reading.nodes}
    raw = {}
    for name in dict.fromkeys(names + [counts] * isinstance(counts, str)):
        column = evaluator.columns[name]
        same = settled.get(id(column))
        if same is not None and (column.kind != "categorical" or same.levels == column.levels):
            raw[name] = same
        else:
            raw[name] = column.take(rows)
    return raw
