"""The probit likelihood of binary and ordinal items, given the scores."""

from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.elementary import inverse_mills_ratio, log_normal_cdf
from pymcmcpack.jit import helper, span
from pymcmcpack.samplers.factor.coordinates import Parts

_BATCH_CELLS = 1024
_LANES = 16


class Answers(NamedTuple):
    """Items in batches, each long enough for vector instructions. Only binary items share a batch."""

    items: Ints
    per_batch: int
    gap_starts: Ints
    y: Floats  # (batches, 1, cells): categories, or -1 for none

    @classmethod
    def of(cls, y: Floats, categories: Ints, gap_starts: Ints) -> "Answers":
        items = np.flatnonzero(categories)
        batches = len(items) if categories.max() > 2 else min(len(items), -(-len(items) * len(y) // _BATCH_CELLS))
        per_batch = -(-len(items) // batches)
        cells = np.full((-(-len(items) // per_batch) * per_batch, len(y)), -1.0)
        cells[: len(items)] = np.nan_to_num(y[:, items].T, nan=-1)
        cells = cells.reshape(-1, 1, per_batch * len(y))
        padded = np.pad(cells, [(0, 0), (0, 0), (0, -cells.shape[2] % _LANES)], constant_values=-1)
        return cls(items, per_batch, gap_starts, padded)

    def scratch(self) -> Floats:
        """A row for eta, and then the rows that a family writes."""
        return np.zeros((5 + np.diff(self.gap_starts).max(), self.y.shape[2]))


@helper
def _score_binary(y: Floats, scratch: Floats, with_value: bool) -> float:
    total = 0.0
    for i in span(y.shape[1]):
        sign = 2.0 * y[0, i] - 1.0 if y[0, i] >= 0.0 else 0.0
        scratch[2, i] = sign * inverse_mills_ratio(sign * scratch[0, i])
    for i in span(y.shape[1] if with_value else 0):
        value = log_normal_cdf((2.0 * y[0, i] - 1.0) * scratch[0, i])
        total += value if y[0, i] >= 0.0 else 0.0
    return total


@helper
def _score_ordinal(family: Any, y: Floats, scratch: Floats, log_gaps: Floats, by_log_gaps: Floats) -> float:
    family(y, scratch[:1], log_gaps, scratch[1:], True)
    total = 0.0
    for i in span(y.shape[1]):
        value, slope = scratch[1, i], scratch[2, i]
        total += value if y[0, i] >= 0.0 else 0.0
        scratch[2, i] = slope if y[0, i] >= 0.0 else 0.0
    for gap in range(len(log_gaps)):
        slope = 0.0
        for i in span(y.shape[1]):
            slope += scratch[3 + gap, i]
        by_log_gaps[gap] += slope
    return total


@helper
def score_answers(
    family: Any, answers: Answers, scratch: Floats, values: Parts, slopes: Parts, with_value: bool
) -> float:
    """Add the log likelihood's slopes, and return it if asked. `family` is None where all items are binary."""
    scores, by_scores, total = values.scores, slopes.scores, 0.0
    rows = np.uint64(scores.shape[1])
    for batch in range(len(answers.y)):
        items = answers.items[batch * answers.per_batch : (batch + 1) * answers.per_batch]
        for slot in span(len(items)):
            intercept = values.intercepts[items[slot]]
            for i in span(rows):
                scratch[0, slot * rows + i] = intercept
            for f in span(len(scores)):
                loading = values.loadings[f, items[slot]]
                for i in span(rows):
                    scratch[0, slot * rows + i] += loading * scores[f, i]
        if family is None:
            total += _score_binary(answers.y[batch], scratch, with_value)
        if family is not None:
            low, high = answers.gap_starts[items[0]], answers.gap_starts[items[0] + 1]
            total += _score_ordinal(
                family, answers.y[batch], scratch, values.log_gaps[low:high], slopes.log_gaps[low:high]
            )
        for slot in span(len(items)):
            by_intercept = 0.0
            for f in span(len(scores)):
                loading, by_loading, by_intercept = values.loadings[f, items[slot]], 0.0, 0.0
                for i in span(rows):
                    slope = scratch[2, slot * rows + i]
                    by_intercept += slope
                    by_loading += slope * scores[f, i]
                    by_scores[f, i] += slope * loading
                slopes.loadings[f, items[slot]] += by_loading
            slopes.intercepts[items[slot]] += by_intercept
    return total
