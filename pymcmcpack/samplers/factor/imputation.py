"""Draws of missing continuous cells, for tables with too many patterns of them to integrate out at every leap."""

import math
from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper, span
from pymcmcpack.samplers.factor.continuous import LOG_TWO_PI, Level, condition
from pymcmcpack.samplers.factor.coordinates import Parts
from pymcmcpack.samplers.factor.products import FIRST, dots
from pymcmcpack.samplers.linear_algebra import cholesky, solve_lower, solve_transposed


class Gaps(NamedTuple):
    """The rows that lack cells."""

    y: Floats  # (rows, items), centred, with 0 where missing
    starts: Ints  # (rows + 1,): each row's first missing cell
    items: Ints  # of the missing cells
    scatter: Floats  # (items, items), of all rows as they stand

    @classmethod
    def of(cls, y: Floats) -> "Gaps":
        missing, filled = np.isnan(y), np.nan_to_num(y)
        rows = missing.any(axis=1)
        starts = np.r_[0, missing[rows].sum(axis=1).cumsum()]
        return cls(np.ascontiguousarray(filled[rows]), starts, missing.nonzero()[1].copy(), filled.T @ filled)


@helper
def impute(gaps: Gaps, level: Level, values: Parts, rng: np.random.Generator) -> float:
    """Write the cross-products of a completed table to `level`.

    Returns the log likelihood of the observed cells less that of the completed table.
    """
    condition(level, values.loadings, values.log_psi)
    loadings, weights, scatter = values.loadings, level.weights[0], level.scatter[0]
    factors, items = loadings.shape
    weighted, row = level.wide[0], level.wide[1, :1]  # `condition` left the loadings over Psi in the first
    whole, precision, pull, scores = level.square[0], level.square[1], level.square[2, :1], level.root[0, 0]
    dots(whole, weighted, loadings, FIRST, items)
    for f in span(factors):
        whole[f, f] += 1.0
    for j in span(items):
        for k in span(items):
            scatter[j, k] = 0.0
    total = 0.0
    for i in range(len(gaps.y)):
        missing = gaps.items[gaps.starts[i] : gaps.starts[i + 1]]
        for k in span(items):
            row[0, k] = gaps.y[i, k]
        dots(pull, row, weighted, FIRST, items)
        for f in range(factors):
            scores[f] = pull[0, f]
            for e in span(f + 1):
                precision[f, e] = whole[f, e]
                for j in missing:
                    precision[f, e] -= weighted[f, j] * loadings[e, j]
        total -= 2 * cholesky(precision, FIRST, factors)
        solve_lower(precision, FIRST, factors, scores)
        for f in span(factors):
            total += scores[f] ** 2
            scores[f] += rng.standard_normal()
        solve_transposed(precision, FIRST, factors, scores)
        for j in missing:
            value = rng.standard_normal() / math.sqrt(weights[j])
            for f in span(factors):
                value += loadings[f, j] * scores[f]
            for f in span(factors):
                pull[0, f] += weighted[f, j] * value
            total += LOG_TWO_PI + values.log_psi[j] + weights[j] * value**2
            for k in span(items):  # half of the cell's cross-products; the transpose adds the rest
                scatter[j, k] += value * row[0, k]
            scatter[j, j] += value**2 / 2
            row[0, j] = value
        for f in span(factors):
            for e in span(factors):
                total -= pull[0, f] * level.covariance[0, f, e] * pull[0, e]
    for j in range(items):
        for k in span(j + 1):
            scatter[j, k] = scatter[k, j] = gaps.scatter[j, k] + scatter[j, k] + scatter[k, j]
    return total / 2 + len(gaps.y) * cholesky(whole, FIRST, factors)
