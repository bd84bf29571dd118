"""An approximate posterior of the breaks, from the evidence of every segment between a few hundred knots.

Each position belongs to the cell of its nearest knot. A short series has a knot at every position. A long one gets
more of them wherever the posterior has mass or a sharp peak, so that the work stays linear in the rows.
"""

import math
from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import kernel
from pymcmcpack.samplers.changepoint.lengths import LengthPrior
from pymcmcpack.samplers.changepoint.regimes import Model, Regimes

_EVERY_ROW = 128  # the longest series that starts with a knot at every position
_FIT_BYTES = 2**28
_LARGEST_SHARE = 0.03  # of one break's mass, between two knots
_SHARP = 2.0  # a fall in log density from one knot to the next that may hide a higher peak
_BATCH_ROWS = 2**20  # in one compiled call, so that Ctrl-C is felt


class Table(NamedTuple):
    """The proposal gives a set of breaks the log density sum(score[cell, next cell]) - ahead[0, 0]."""

    cell: Ints  # of each position from 0 to rows; those two have cells to themselves
    edges: Ints  # each cell's first position, and then rows + 1
    log_widths: Floats
    score: Floats  # (cell, cell): a segment's log evidence and the log prior of its length
    ahead: Floats  # (bound, cell): the log of all that can follow that bound there, times the cell's width
    slot: Ints  # (cell, cell): the segment's place in `fits`
    fits: Floats
    log_lengths: Floats


class Grid:
    def __init__(self, regimes: Regimes, lengths: LengthPrior) -> None:
        self.regimes, self.lengths, self.model = regimes, lengths, regimes.compiled()
        rows, breaks = lengths.rows, lengths.breaks
        affordable = math.isqrt(_FIT_BYTES // (4 * math.prod(regimes.fit_shape)))
        self.budget = max(min(160 + 32 * breaks, 512, affordable), 4 * breaks + 8)
        self.knots: Ints = np.empty(0, np.int64)
        self.slot: Ints = np.empty((0, 0), np.int64)
        self.fits, self.evidence = np.empty((0, *regimes.fit_shape)), np.empty(0)
        if breaks == 0:
            self.add(np.array([0, rows]))
        elif rows <= min(_EVERY_ROW, self.budget):
            self.add(np.arange(rows + 1))
        else:
            count = min(max(48, 4 * breaks), self.budget // 2, rows)
            near_end = 2 ** np.arange(int(math.log2(rows / count)) + 1)  # where a break that isn't needed goes
            self.add(np.r_[np.linspace(0, rows, count + 1).round().astype(int), near_end, rows - near_end])

    def add(self, positions: Ints) -> None:
        """Make these knots too, and fit the segments that they bound."""
        knots = np.union1d(self.knots, positions)
        kept, slot = np.searchsorted(knots, self.knots), np.full((len(knots), len(knots)), -1)
        slot[np.ix_(kept, kept)] = self.slot
        wanted = np.triu(slot < 0, 1)
        if self.lengths.breaks < 2:
            wanted[1:, :-1] = False
        first, second = np.nonzero(wanted)
        slot[first, second] = len(self.fits) + np.arange(len(first))
        fits, evidence = self.fit(knots[first], knots[second])
        self.knots, self.slot = knots, slot
        self.fits, self.evidence = np.concatenate([self.fits, fits]), np.r_[self.evidence, evidence]

    def fit(self, starts: Ints, stops: Ints) -> tuple[Floats, Floats]:
        fits, evidence = np.zeros((len(starts), *self.regimes.fit_shape)), np.empty(len(starts))
        cuts = np.flatnonzero(np.diff(np.cumsum(stops - starts + 16) // _BATCH_ROWS)) + 1
        for batch in zip(*(np.split(values, cuts) for values in (starts, stops, fits, evidence)), strict=True):
            _fit_segments(self.model, *batch)
        if not np.isfinite(evidence).all():
            raise ValueError(
                "Some regimes can't be fitted within the range of floating point. Check the data for huge values, "
                "and the priors for ones that are nearly flat or far from the data."
            )
        return fits, evidence

    def refine(self) -> Table:
        """Halve the gaps that matter most, until none does or the budget of knots is spent."""
        while True:
            table = self.table()
            if self.lengths.breaks == 0 or len(self.knots) >= self.budget:
                return table
            priority = self._priorities(table)
            chosen = np.argsort(-priority)[: self.budget // 8]
            chosen = chosen[priority[chosen] > math.log(_LARGEST_SHARE)]
            if not len(chosen):
                return table
            self.add((self.knots[chosen] + self.knots[chosen + 1]) // 2)

    def table(self) -> Table:
        knots, rows, breaks = self.knots, self.lengths.rows, self.lengths.breaks
        edges = np.r_[0, (knots[:-1] + knots[1:]) // 2 + 1, rows + 1]
        edges[-2], edges[1] = rows, 1
        cell = np.searchsorted(edges, np.arange(rows + 1), side="right") - 1
        if breaks == 0:  # the two ends are the only positions
            edges[-1] = 2
        widths = np.diff(edges)
        score = np.where(self.slot >= 0, self.evidence[self.slot], -np.inf)
        score[:, :-1] += self.lengths.log_weights[np.maximum(knots[:-1] - knots[:, None], 0)]
        if breaks > 1 and len(wide := np.flatnonzero(widths > 1)):
            score[wide, wide] = self._second_break(edges[wide], edges[wide + 1])
        ahead, log_widths = np.full((breaks + 2, len(knots)), -np.inf), np.log(widths)
        ahead[-1, -1] = 0.0
        for bound in range(breaks, -1, -1):
            ahead[bound] = log_widths + _log_sum(score + ahead[bound + 1])
        slot = np.maximum(self.slot, 0)  # a segment within one cell is fitted when it is met, from any guess
        return Table(cell, edges, log_widths, score, ahead, slot, self.fits, self.lengths.log_weights)

    def _second_break(self, starts: Ints, stops: Ints) -> Floats:
        """The score of a regime within one cell: about what one more break costs at that scale."""
        middles = (starts + stops) // 2
        left, right, both = self.fit(np.r_[starts, middles, starts], np.r_[middles, stops, stops])[1].reshape(3, -1)
        return np.minimum(left + right - both, 0) + self.lengths.log_weights[middles - starts]

    def _priorities(self, table: Table) -> Floats:
        """The log of the mass that each gap between knots might hold."""
        behind, density = table.score[0], np.full(len(self.knots), -np.inf)
        for ahead in table.ahead[1:-1]:
            density = np.logaddexp(density, behind + ahead - table.log_widths - table.ahead[0, 0])
            behind = _log_sum(table.score.T + behind + table.log_widths)
        inner = density[1:-1]
        padded = np.pad(inner, 1, mode="edge")
        falls = np.array([inner - padded[:-2], inner - padded[2:]])
        # Every break may be as far off its own knot, so a sharp peak can be many times its fall too low.
        peaks = (falls.min(axis=0) >= 0) & (falls.max(axis=0) > _SHARP)
        inner += np.where(peaks, (self.lengths.breaks + 1) * falls.max(axis=0), 0)
        gaps = np.diff(self.knots)
        return np.where(gaps > 1, np.log(gaps) + np.maximum(density[:-1], density[1:]), -np.inf)


def _log_sum(values: Floats) -> Floats:
    """Along the last axis, several times faster than SciPy's."""
    top = np.nan_to_num(values.max(axis=-1), neginf=0.0)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(values - top[:, None]).sum(axis=-1))


@kernel
def _fit_segments(model: Model, starts: Ints, stops: Ints, fits: Floats, evidence: Floats) -> None:
    for k in range(len(starts)):
        if k:  # the segment before is usually much the same
            for j in range(fits.shape[2]):
                fits[k, -1, j] = fits[k - 1, -1, j]
        evidence[k] = model.approximate(model.arrays, starts[k], stops[k], fits[k])
