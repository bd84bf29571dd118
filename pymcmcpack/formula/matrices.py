"""Terms and variables to a matrix: R's choice of contrasts and order of columns, built by patsy."""

import math
from collections import Counter, OrderedDict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import patsy

from pymcmcpack.formula.columns import Column, check_size
from pymcmcpack.formula.design import Matrix
from pymcmcpack.formula.syntax import Node, located
from pymcmcpack.formula.terms import Side

# patsy fills a column at a time, which is several times quicker in pieces that stay in the cache.
_CHUNK_CELLS = 2**17
_LEAST_CHUNK_ROWS = 4096


class _NothingMissing(patsy.NAAction):
    """Incomplete rows are already gone, so patsy need neither seek them nor copy the rest."""

    def is_numerical_NA(self, arr: Any) -> None:
        return None

    def handle_NA(self, values: Any, is_NAs: Any, origins: Any) -> Any:
        return values


@cache
def _numbered(levels: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.RangeIndex(levels))


class _Variable:
    """A column of the model frame, as a factor in patsy's sense. Its data are a slice of the rows."""

    origin = None

    def __init__(self, node: Node, column: Column) -> None:
        self.node, self.column = node, column
        self.levels = [False, True] if column.kind == "boolean" else list(column.levels)
        self.values: Any = column.values
        if self.levels:
            self.values = pd.Categorical.from_codes(column.values.astype(int), dtype=_numbered(len(self.levels)))
            self.info = patsy.FactorInfo(self, "categorical", {}, categories=range(len(self.levels)))
        else:
            self.info = patsy.FactorInfo(self, "numerical", {}, num_columns=math.prod(column.values.shape[1:]))

    def name(self) -> str:
        return 'Q("Intercept")' if self.node.label == "Intercept" else self.node.label

    def eval(self, state: Any, rows: slice) -> Any:
        return self.values[rows]

    def width(self, reduced: bool) -> int:
        """Known before the contrast is made, which takes memory in the square of the levels."""
        if reduced and "matrix" in (self.column.contrast or {}):
            return len(self.column.contrast["suffixes"])
        return len(self.levels) - reduced if self.levels else self.info.num_columns

    def contrast(self, reduced: bool) -> patsy.ContrastMatrix:
        chosen = self.column.contrast or {"reference": 0}
        if not reduced:
            return patsy.Treatment().code_with_intercept(self.levels)
        if "matrix" in chosen:
            return patsy.ContrastMatrix(np.array(chosen["matrix"], dtype=float), chosen["suffixes"])
        return patsy.Treatment(self.levels[chosen["reference"]]).code_without_intercept(self.levels)

    def labels(self, contrast: patsy.ContrastMatrix | None) -> list[str]:
        if contrast is not None:
            return [self.name() + suffix for suffix in contrast.column_suffixes]
        if self.values.ndim == 1:
            return [self.name()]
        return [f"{self.name()}[{part}]" for part in self.column.names or range(self.info.num_columns)]


_Coding = dict[_Variable, bool]  # a term's variables, and whether each has contrasts rather than all its levels


def _codings(side: Side, variables: Mapping[str, _Variable]) -> Iterator[_Coding]:
    """A factor has contrasts if the rest of its term is empty or lies within an earlier term.

    Without an intercept, the first factor keeps all its levels.
    """
    spanned = side.intercept
    earlier: dict[_Variable, set[int]] = {variable: set() for variable in variables.values()}
    for place, term in enumerate(side.terms):
        coding = {variables[node.text]: False for node in term}
        for factor in (variable for variable in coding if variable.levels):
            rest = [earlier[other] for other in coding if other is not factor]
            coding[factor], spanned = spanned and (not rest or bool(set.intersection(*rest))), True
        for variable in coding:
            earlier[variable].add(place)
        yield coding


def _design_info(side: Side, frame: Mapping[str, Column], rows: int) -> patsy.DesignInfo:
    variables = {text: _Variable(node, frame[text]) for text, node in {n.text: n for n in side.variables}.items()}
    codings: list[_Coding] = [{}] * side.intercept + list(_codings(side, variables))
    widths = [math.prod(variable.width(reduced) for variable, reduced in coding.items()) for coding in codings]
    widest = list(codings[widths.index(max(widths))]) if codings else []
    with located(widest[0].node if widest else side.node, ":".join(variable.name() for variable in widest)):
        check_size(rows, sum(widths))
    labels, subterms = [], OrderedDict()
    for coding, width in zip(codings, widths, strict=True):
        contrasts = {variable: variable.contrast(reduced) for variable, reduced in coding.items() if variable.levels}
        subterms[patsy.Term(coding)] = [patsy.SubtermInfo(coding, contrasts, width)]
        slowest_first = [variable.labels(contrasts.get(variable)) for variable in reversed(coding)]
        labels += [":".join(names[::-1]) if names else "Intercept" for names in product(*slowest_first)]
    check_labels(labels, side.node, "Rename the column.")
    check_labels([term.name() for term in subterms], side.node, "Rename the column.")
    return patsy.DesignInfo(labels, {variable: variable.info for variable in variables.values()}, subterms)


def build_matrix(side: Side, frame: Mapping[str, Column], rows: int) -> Matrix:
    info = _design_info(side, frame, rows)
    values = np.empty((rows, len(info.column_names)))
    if side.terms:
        step = max(_CHUNK_CELLS // values.shape[1], _LEAST_CHUNK_ROWS)
        for chunk in (slice(start, start + step) for start in range(0, rows, step)):
            (values[chunk],) = patsy.build_design_matrices([info], chunk, _NothingMissing())
    else:
        values[:] = 1  # without a variable patsy can't tell the number of rows
    for term, place in info.term_slices.items():
        if sum(not variable.levels for variable in term.factors) > 1 and not np.isfinite(values[:, place]).all():
            raise term.factors[0].node.error(f"{term.name()} is too large to hold. Rescale its columns.")
    return Matrix(values, tuple(info.column_names), dict(info.term_name_slices))


def check_labels(labels: list[str], node: Node, way_out: str) -> None:
    if len(set(labels)) < len(labels):
        raise node.error(f"There would be two columns called {Counter(labels).most_common(1)[0][0]}. {way_out}")
