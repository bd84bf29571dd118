"""The probit likelihood of binary and ordinal items, given the scores."""

from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.elementary import log_normal_cdf
from pymcmcpack.jit import helper, span
from pymcmcpack.samplers.factor.coordinates import Parts
from pymcmcpack.samplers.factor.probit_slopes import ROWS, binary_slopes, ordinal_slopes

_BATCH_CELLS = 1024
_LANES = 32


class Answers(NamedTuple):
    """Items in batches, each long enough for vector instructions. Only binary items share a batch."""

    items: Ints
    per_batch: int
    gap_starts: Ints
    y: Floats  # (batches, 1, cells): categories, or -1 for none
    short_y: Floats  # (batches, cells), in single precision

    @classmethod
    def of(cls, y: Floats, categories: Ints, gap_starts: Ints) -> "Answers":
        items = np.flatnonzero(categories)
        batches = len(items) if categories.max() > 2 else min(len(items), -(-len(items) * len(y) // _BATCH_CELLS))
        per_batch = -(-len(items) // batches)
        cells = np.full((-(-len(items) // per_batch) * per_batch, len(y)), -1.0)
        cells[: len(items)] = np.nan_to_num(y[:, items].T, nan=-1)
        width = per_batch * len(y)
        padded = np.pad(cells.reshape(-1, 1, width), [(0, 0), (0, 0), (0, -width % _LANES)], constant_values=-1)
        return cls(items, per_batch, gap_starts, padded, padded[:, 0].astype(np.float32))

    def work(self) -> "AnswerWork":
        cells = self.y.shape[2]
        exact = np.zeros((5 + np.diff(self.gap_starts).max(), cells))
        return AnswerWork(exact, np.zeros((ROWS, cells), np.float32))


class AnswerWork(NamedTuple):
    exact: Floats  # a row for eta, and then the rows that a family writes
    rough: Floats


@helper
def _predict(items: Ints, values: Parts, eta: Floats) -> None:
    scores = values.scores
    rows = np.uint64(scores.shape[1])
    for slot in span(len(items)):
        intercept, loading = values.intercepts[items[slot]], values.loadings[0, items[slot]]
        for i in span(rows):
            eta[slot * rows + i] = intercept + loading * scores[0, i]
        for f in range(np.uint64(1), np.uint64(len(scores))):
            loading = values.loadings[f, items[slot]]
            for i in span(rows):
                eta[slot * rows + i] += loading * scores[f, i]


@helper
def _gather_slopes(items: Ints, values: Parts, by_eta: Floats, slopes: Parts) -> None:
    scores, by_scores = values.scores, slopes.scores
    rows = np.uint64(scores.shape[1])
    for slot in span(len(items)):
        by_intercept = 0.0
        for f in span(len(scores)):
            loading, by_loading, by_intercept = values.loadings[f, items[slot]], 0.0, 0.0
            for i in span(rows):
                slope = by_eta[slot * rows + i]
                by_intercept += slope
                by_loading += slope * scores[f, i]
                by_scores[f, i] += slope * loading
            slopes.loadings[f, items[slot]] += by_loading
        slopes.intercepts[items[slot]] += by_intercept


@helper
def score_answers(
    family: Any, answers: Answers, work: AnswerWork, values: Parts, slopes: Parts, with_value: bool
) -> float:
    """Add the log likelihood's slopes, and return it if asked. `family` is None where all items are binary."""
    total, exact = 0.0, work.exact
    for batch in range(len(answers.y)):
        items, y = answers.items[batch * answers.per_batch : (batch + 1) * answers.per_batch], answers.y[batch]
        low, high = answers.gap_starts[items[0]], answers.gap_starts[items[0] + 1]
        _predict(items, values, work.rough[0])
        if family is None:
            binary_slopes(answers.short_y[batch], work.rough)
        if family is not None:
            ordinal_slopes(answers.short_y[batch], work.rough, values.log_gaps[low:high], slopes.log_gaps[low:high])
        _gather_slopes(items, values, work.rough[0], slopes)
        if with_value:
            _predict(items, values, exact[0])
            if family is not None:
                family(y, exact[:1], values.log_gaps[low:high], exact[1:], False)
            for i in span(y.shape[1]):
                value = log_normal_cdf((2.0 * y[0, i] - 1.0) * exact[0, i]) if family is None else exact[1, i]
                total += value if y[0, i] >= 0.0 else 0.0
    return total
