"""The likelihood of continuous items, N(0, Lambda Lambda' + Psi), from each missing-data pattern's cross-products."""

import math
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.jit import helper, span
from pymcmcpack.samplers.factor.products import FIRST, combine, dots, invert

LOG_TWO_PI = math.log(2 * math.pi)


class Level(NamedTuple):
    """Rows that share loadings. From `weights` on, all is working memory."""

    seen: Floats  # (patterns, items)
    counts: Floats  # (patterns,)
    scatter: Floats  # (patterns, items, items)
    weights: Floats  # (patterns, items): 1 / psi where seen
    gain: Floats  # (patterns, factors, items): times a row's values, the mean of its scores
    covariance: Floats  # (patterns, factors, factors), of a row's scores
    root: Floats  # likewise
    wide: Floats  # (2, factors, items)
    square: Floats  # (3, factors, factors)

    @classmethod
    def of(cls, seen: Any, counts: Any, scatter: Floats, factors: int) -> "Level":
        patterns, items = seen.shape
        wide, square = (factors, items), (factors, factors)
        work = seen.shape, (patterns, *wide), (patterns, *square), (patterns, *square), (2, *wide), (3, *square)
        return cls(seen.astype(float), np.array(counts, float), scatter.copy(), *(np.zeros(shape) for shape in work))


@helper
def condition(level: Level, loadings: Floats, log_psi: Floats) -> float:
    """Write the distribution of the scores given a row. Returns the log likelihood of rows that are all 0."""
    factors, items = loadings.shape
    total, weighted = 0.0, level.wide[0]
    for j in span(items):
        weight = math.exp(-log_psi[j])
        for pattern in span(len(level.counts)):
            level.weights[pattern, j] = level.seen[pattern, j] * weight
            total -= level.seen[pattern, j] * level.counts[pattern] * (log_psi[j] + LOG_TWO_PI)
    for pattern in span(len(level.counts)):
        covariance = level.covariance[pattern]
        for f in span(factors):
            for j in span(items):
                weighted[f, j] = loadings[f, j] * level.weights[pattern, j]
        dots(covariance, weighted, loadings, FIRST, items)
        for f in span(factors):
            covariance[f, f] += 1.0
        total += level.counts[pattern] * invert(covariance, level.root[pattern])
        combine(level.gain[pattern], covariance, weighted, FIRST, items)
    return 0.5 * total


@helper
def score_scatter(level: Level, loadings: Floats, by_loadings: Floats, by_log_psi: Floats) -> float:
    """The rest of the log likelihood. Its slopes are the complete data's, averaged over the scores."""
    factors, items = loadings.shape
    total, cross, fitted, second = 0.0, level.wide[0], level.wide[1], level.square[0]
    for pattern in span(len(level.counts)):
        count, scatter = level.counts[pattern], level.scatter[pattern]
        combine(cross, level.gain[pattern], scatter, FIRST, items)
        dots(second, cross, level.gain[pattern], FIRST, items)
        for f in span(factors):
            for e in span(factors):
                second[f, e] += count * level.covariance[pattern, f, e]
        combine(fitted, second, loadings, FIRST, items)
        for j in span(items):
            weight, unexplained, excess = level.weights[pattern, j], scatter[j, j], 0.0
            for f in span(factors):
                unexplained -= loadings[f, j] * cross[f, j]
                excess += loadings[f, j] * (fitted[f, j] - cross[f, j])
                by_loadings[f, j] += weight * (cross[f, j] - fitted[f, j])
            total -= weight * unexplained
            by_log_psi[j] += 0.5 * (weight * (unexplained + excess) - count * level.seen[pattern, j])
    return 0.5 * total
