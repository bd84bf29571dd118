"""Unknown means of continuous items, with or without group effects about them.

The group effects are integrated out exactly. Their expected cross-products take the place of observed ones at both
levels, and adding the entropy of their distribution then gives the marginal likelihood, as in the EM algorithm.
"""

from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper, span
from pymcmcpack.samplers.factor.continuous import LOG_TWO_PI, Level
from pymcmcpack.samplers.factor.coordinates import Parts
from pymcmcpack.samplers.factor.products import FIRST, dots, invert


class Cells(NamedTuple):
    """A cell is the rows of one group with one missing-data pattern."""

    starts: Ints  # (groups + 1,): each group's first cell
    repeats: Any  # (groups,): whether a group has the patterns and counts of the one before it
    pattern: Ints
    counts: Floats
    means: Floats  # (cells, items)
    scatter: Floats  # (patterns, items, items), about the cells' means


class CellWork(NamedTuple):
    precision: Floats  # (patterns + 1, items, items): of a row, and last of a group's effects
    covariance: Floats  # (items, items), of one group's effects given its rows
    root: Floats
    vectors: Floats  # (4, 1, items)
    effects: Floats  # (items, groups), or no groups: standard normals, to be replaced by draws of the effects

    @classmethod
    def of(cls, cells: Cells, draws_effects: bool) -> "CellWork":
        patterns, items, _ = cells.scatter.shape
        shapes = (patterns + 1, items, items), (items, items), (items, items), (4, 1, items)
        return cls._make(np.zeros(shape) for shape in (*shapes, (items, len(cells.repeats) * draws_effects)))


@helper
def _write_precisions(level: Level, loadings: Floats, out: Floats) -> None:
    for pattern in span(len(level.counts)):
        for i in span(loadings.shape[1]):
            for j in span(loadings.shape[1]):
                total = 1.0 if i == j else 0.0
                for f in span(len(loadings)):
                    total -= loadings[f, i] * level.gain[pattern, f, j]
                out[pattern, i, j] = level.weights[pattern, i] * total


@helper
def _add_moments(scatter: Floats, count: float, mean: Floats, covariance: Floats) -> None:
    for i in span(len(scatter)):
        for j in span(len(scatter)):
            scatter[i, j] += count * (mean[0, i] * mean[0, j] + covariance[i, j])


@helper
def _weigh_residual(cells: Cells, work: CellWork, cell: int, intercepts: Floats, total: Floats) -> None:
    """Write the cell's mean residual, and add to `total` that times its precision."""
    effect, residual, weighted = work.vectors[0], work.vectors[1], work.vectors[2]
    for j in span(len(intercepts)):
        residual[0, j] = cells.means[cell, j] - intercepts[j] - effect[0, j]
    dots(weighted, residual, work.precision[cells.pattern[cell]], FIRST, len(intercepts))
    for j in span(len(intercepts)):
        total[j] += cells.counts[cell] * weighted[0, j]


@helper
def _condition_group(cells: Cells, work: CellWork, group: int, intercepts: Floats, log_det: float) -> float:
    """Write the mean and covariance of a group's effects. `log_det`, of that covariance, is the previous group's."""
    items, effect, pull = len(intercepts), work.vectors[0], work.vectors[3]
    if not cells.repeats[group]:
        for i in span(items):
            for j in span(items):
                total = work.precision[-1, i, j]
                for cell in range(cells.starts[group], cells.starts[group + 1]):
                    total += cells.counts[cell] * work.precision[cells.pattern[cell], i, j]
                work.covariance[i, j] = total
        log_det = invert(work.covariance, work.root)
    for j in span(items):
        effect[0, j] = pull[0, j] = 0.0
    for cell in range(cells.starts[group], cells.starts[group + 1]):
        _weigh_residual(cells, work, cell, intercepts, pull[0])
    dots(effect, pull, work.covariance, FIRST, items)
    if work.effects.shape[1]:
        for i in range(items):
            total = effect[0, i]
            for j in range(i, items):
                total += work.root[i, j] * work.effects[j, group]
            work.effects[i, group] = total
    return log_det


@helper
def expect_scatter(
    cells: Cells, work: CellWork, within: Level, between: Level | None, values: Parts, by_intercepts: Floats
) -> float:
    """Write each level's expected cross-products, add the slopes by the intercepts, and return the entropy."""
    items, entropy, log_det = len(values.intercepts), 0.0, 0.0
    _write_precisions(within, values.loadings, work.precision)
    if between is not None:
        _write_precisions(between, values.group_loadings, work.precision[len(cells.scatter) :])
    for i in span(items):
        for j in span(items):
            for pattern in span(len(cells.scatter)):
                within.scatter[pattern, i, j] = cells.scatter[pattern, i, j]
            if between is not None:
                between.scatter[0, i, j] = 0.0
    for group in range(len(cells.repeats)):
        if between is not None:
            log_det = _condition_group(cells, work, group, values.intercepts, log_det)
            entropy += 0.5 * (log_det + items * (1 + LOG_TWO_PI))
            _add_moments(between.scatter[0], 1.0, work.vectors[0], work.covariance)
        for cell in range(cells.starts[group], cells.starts[group + 1]):
            _weigh_residual(cells, work, cell, values.intercepts, by_intercepts)
            _add_moments(within.scatter[cells.pattern[cell]], cells.counts[cell], work.vectors[1], work.covariance)
    return entropy
