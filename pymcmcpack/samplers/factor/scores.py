"""Scores as a function of standard normals, given the continuous items.

Sampling those normals keeps the scores from pinning a small uniqueness in place.
"""

from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper, span
from pymcmcpack.samplers.factor.continuous import Level
from pymcmcpack.samplers.factor.coordinates import Parts
from pymcmcpack.samplers.factor.products import FIRST, combine, dots


class Rows(NamedTuple):
    """Rows in order of their missing-data pattern. From `centred` on, all is working memory."""

    starts: Ints  # (patterns + 1,)
    y: Floats  # (items, rows), with 0 for cells that are missing or ordinal
    centred: Floats
    normals: Floats  # (factors, rows)
    spare: Floats  # likewise

    @classmethod
    def of(cls, starts: Ints, y: Floats, factors: int) -> "Rows":
        return cls(starts, y, np.zeros(y.shape), *np.zeros((2, factors, y.shape[1])))


@helper
def to_scores(level: Level, rows: Rows, intercepts: Floats, scores: Floats, slopes: Floats) -> None:
    """Replace the normals in `scores` by the scores that they stand for, and clear their slopes."""
    for j in span(len(intercepts)):
        intercept = intercepts[j]
        for i in span(scores.shape[1]):
            rows.centred[j, i] = rows.y[j, i] - intercept
    for f in span(len(scores)):
        for i in span(scores.shape[1]):
            rows.normals[f, i], slopes[f, i] = scores[f, i], 0.0
    for pattern in span(len(level.counts)):
        low, high = rows.starts[pattern], rows.starts[pattern + 1]
        combine(scores, level.gain[pattern], rows.centred, low, high)
        combine(rows.spare, level.root[pattern], rows.normals, low, high)
    for f in span(len(scores)):
        for i in span(scores.shape[1]):
            scores[f, i] += rows.spare[f, i]


@helper
def from_scores(level: Level, rows: Rows, loadings: Floats, slopes: Parts) -> None:
    """Pass the slopes by the scores back through `to_scores`, to the normals and the continuous items' parameters."""
    factors, items = loadings.shape
    by_gain, by_weighted = level.wide[0], level.wide[1]
    by_precision, first, second = level.square[0], level.square[1], level.square[2]
    for pattern in span(len(level.counts)):
        low, high = rows.starts[pattern], rows.starts[pattern + 1]
        gain, root = level.gain[pattern], level.root[pattern]
        for f in span(factors):
            total = 0.0
            for i in range(np.uint64(low), np.uint64(high)):
                total += slopes.scores[f, i]
            for j in span(items):
                slopes.intercepts[j] -= total * gain[f, j]
            for e in span(factors):
                first[f, e] = root[e, f]
        combine(rows.spare, first, slopes.scores, low, high)
        # The derivative of a Cholesky factor (Murray 2016) takes one triangle of this product.
        dots(first, rows.normals, rows.spare, low, high)
        for f in span(factors):
            for e in span(f):
                first[e, f] = first[f, e]
        combine(second, root, first, FIRST, factors)
        dots(by_precision, second, root, FIRST, factors)
        dots(by_gain, slopes.scores, rows.centred, low, high)
        combine(by_weighted, level.covariance[pattern], by_gain, FIRST, items)
        dots(first, by_weighted, gain, FIRST, items)
        for f in span(factors):
            for j in span(items):
                through = 0.0
                for e in span(factors):
                    through -= (by_precision[f, e] + first[f, e] + first[e, f]) * loadings[e, j]
                weight = level.weights[pattern, j]
                slopes.loadings[f, j] += weight * (by_weighted[f, j] + through)
                slopes.log_psi[j] -= weight * loadings[f, j] * (by_weighted[f, j] + 0.5 * through)
    for f in span(factors):
        for i in span(rows.spare.shape[1]):
            slopes.scores[f, i] = rows.spare[f, i] - rows.normals[f, i]
