"""The variables of a model that has no predictors, each with its missing values left in."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.exceptions import FormulaError
from pymcmcpack.formula.columns import Column, read_column
from pymcmcpack.formula.frames import Table
from pymcmcpack.formula.groups import check_ids
from pymcmcpack.formula.learning import Learner
from pymcmcpack.formula.levels import are_sorted_words
from pymcmcpack.formula.plan import plan_formula
from pymcmcpack.formula.text_checks import warn_of_doubtful_levels, warn_of_row_numbers


def read_listed(formula: str | None, table: Table, scope: Mapping[str, Any], but: Any = None) -> dict[str, Column]:
    """The variables of a formula such as '~ a + log(b)', or without one, every column other than `but`.

    `but` names the ids of groups, which are checked as those of a group term are.
    """
    if but in table and (ids := read_column(table[but])).kind == "text":
        check_ids(but, ids)
        warn_of_doubtful_levels(but, ids.levels)
    others = tuple(name for name in table.names if name != but)
    if formula is None:
        warn_of_row_numbers(others)
        return {name: _single(name, read_column(table[name])) for name in others}
    plan = plan_formula(formula, None, others)
    if plan.left or plan.fixed.specials or any(len(term) > 1 for term in plan.fixed.terms):
        raise FormulaError(
            f"{formula!r} must only list variables, as in '~ a + b + log(c)', with no response, interaction or group "
            "term. mcmc_factanal takes a group as `group=`."
        )
    learner = Learner(table, scope)
    with np.errstate(all="ignore"):
        return {node.label: _single(node.label, learner.variable(node)) for node in plan.fixed.variables}


def _single(name: str, column: Column) -> Column:
    if column.values.ndim != 1:
        raise ValueError(f"`{name}` is a matrix. List its columns, or pass it alone as `data`.")
    warn_of_doubtful_levels(name, column.levels)
    only_sorted = not column.is_declared_ordered and are_sorted_words(column.levels)
    return replace(column, kind="text") if only_sorted and column.source is not None else column


def table_of(data: Any) -> Table:
    """A plain matrix has its columns' positions as names."""
    is_matrix = isinstance(data, list) or (isinstance(data, np.ndarray) and data.dtype.names is None)
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    return Table(pd.DataFrame(data) if is_matrix else data)
