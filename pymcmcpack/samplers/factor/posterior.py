"""A factor model's data, reduced to what its likelihood needs, and that likelihood put together."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.families.ordinal import OrdinalProbit
from pymcmcpack.jit import helper, kernel, span
from pymcmcpack.patterns import patterns_of
from pymcmcpack.samplers.factor.continuous import Level, condition, score_scatter
from pymcmcpack.samplers.factor.coordinates import Coordinates, Parts
from pymcmcpack.samplers.factor.imputation import Gaps
from pymcmcpack.samplers.factor.means import Cells, CellWork, expect_scatter
from pymcmcpack.samplers.factor.model import FactorModel
from pymcmcpack.samplers.factor.ordinal import Answers, AnswerWork, score_answers
from pymcmcpack.samplers.factor.scores import Rows, from_scores, to_scores
from pymcmcpack.samplers.storage import require_memory

_MOST_PATTERNS = 16  # of missing cells, beyond which drawing the cells is faster than integrating them out
_LEAST_SEEN = 0.3  # the share of any item's cells below which that would mix too slowly


class Terms(NamedTuple):
    """The likelihood's data and one chain's working memory. What a model lacks is None, and is never compiled."""

    within: Level | None
    between: Level | None
    cells: tuple[Cells, CellWork] | None
    rows: Rows | None
    answers: tuple[Answers, AnswerWork] | None


class Posterior:
    def __init__(self, model: FactorModel) -> None:
        self.model, self.coordinates = model, Coordinates(model)
        continuous, (rows, items) = model.continuous, model.y.shape
        self.order: Ints = np.arange(rows)  # of the rows, as the sampler holds them
        self.cells: Cells | None = None
        self.gaps: Gaps | None = None
        self.cost = 100 + 2.0 * self.coordinates.size  # rough nanoseconds for a gradient
        if continuous.any():
            self._reduce_continuous()
            self.cost += (len(self.scatter) + (len(self.cells.counts) if self.cells else 0)) * (100 + items**2)
            self.cost += 30 * len(self.gaps.y) if self.gaps else 0  # an iteration's draws, shared among its leaps
        self.answers = None if continuous.all() else Answers.of(model.y[self.order], model.categories, model.gap_starts)
        self.cost += 0.5 * rows * np.minimum(model.categories, 4).sum()

    def _reduce_continuous(self) -> None:
        model = self.model
        present = model.continuous & ~np.isnan(model.y)
        self.seen, pattern = patterns_of(present)
        self.order, self.starts = np.argsort(pattern, kind="stable"), np.r_[0, np.bincount(pattern).cumsum()]
        self.y = np.where(present, model.y, 0)[self.order]
        free_means = model.intercepts.free[model.continuous].any()
        if len(self.seen) > _MOST_PATTERNS and not free_means and present.mean(axis=0).min() > _LEAST_SEEN:
            self.gaps = Gaps.of(model.y - model.intercepts.fixed)
            self.scatter = self.gaps.scatter[None]
            return
        size = 8 * 12 * self.seen.size * self.seen.shape[1]
        require_memory(size, f"{len(self.seen):,} patterns of missing cells", "Drop the sparsest rows or variables.")
        if free_means:
            codes = model.grouping.codes if model.grouping else np.zeros(len(self.y), int)
            self.group, self.cells = _cells(self.y, self.starts, codes[self.order])
            self.scatter = self.cells.scatter
        else:
            self.scatter = _scatter(self.y - np.nan_to_num(model.intercepts.fixed), self.starts)

    @property
    def family(self) -> Any:
        return OrdinalProbit().compiled if self.model.categories.max() > 2 else None

    def terms(self, drawing: bool = False) -> Terms:
        """`drawing` makes room for the scores of a model that integrates them out."""
        model, within, between, rows = self.model, None, None, None
        if self.gaps and not drawing:
            within = Level.of(np.ones_like(self.seen[:1]), [len(self.y)], self.scatter, model.factors)
        elif model.continuous.any():
            within = Level.of(self.seen, np.diff(self.starts), self.scatter, model.factors)
            rows = Rows.of(self.starts, self.y.T.copy(), model.factors) if drawing or self.answers else None
        if model.grouping and self.cells:
            factors = model.grouping.loadings.mean.shape[1]
            between = Level.of(np.ones_like(self.seen[:1]), [len(self.cells.repeats)], self.scatter[:1], factors)
        cells = (self.cells, CellWork.of(self.cells, drawing)) if self.cells else None
        return Terms(within, between, cells, rows, (self.answers, self.answers.work()) if self.answers else None)

    def scores(self, rng: np.random.Generator, parameters: Floats, held: Floats) -> dict[str, Floats]:
        """The rows' scores, and any groups' scores and residuals, each (draws, units, k) in the data's order.

        `held` is those that the sampler moved. Where it integrated them out, they are drawn now.
        """
        found = (
            {"scores": held.reshape(len(held), self.model.factors, -1)} if held.size else self._draw(rng, parameters)
        )
        found["scores"] = found["scores"][:, :, self.order.argsort()]
        return {name: values.swapaxes(1, 2) for name, values in found.items()}

    def _draw(self, rng: np.random.Generator, parameters: Floats) -> dict[str, Floats]:
        terms, vector, draws = self.terms(drawing=True), np.zeros(self.coordinates.size), len(parameters)
        values, slopes = self.coordinates.parts(vector), self.coordinates.parts(vector.copy())
        scores, upper = rng.standard_normal((draws, self.model.factors, len(self.y))), None
        if self.model.grouping and terms.cells:
            effects, factors = terms.cells[1].effects, len(values.group_loadings)
            rows = Rows.of(np.array([0, effects.shape[1]]), effects, factors)
            normals = (rng.standard_normal((draws, size, effects.shape[1])) for size in (len(effects), factors))
            upper = _Upper(rows, self.y.T.copy(), self.group[self.model.grouping.codes[self.order]], *normals)
        _draw_scores(terms, upper, parameters, vector, values, slopes, scores)
        found: dict[str, Floats] = {"scores": scores}
        if upper:
            residuals = upper.effects - self.coordinates.parts(parameters).group_loadings.swapaxes(1, 2) @ upper.scores
            found |= {"group_scores": upper.scores[:, :, self.group], "group_residuals": residuals[:, :, self.group]}
        return found


def _scatter(y: Floats, starts: Ints) -> Floats:
    return np.array([y[low:high].T @ y[low:high] for low, high in pairwise(starts)])


def _cells(y: Floats, starts: Ints, codes: Ints) -> tuple[Ints, Cells]:
    """Each group's place in an order that puts groups of one make-up together, and the cells in that order."""
    patterns = len(starts) - 1
    pattern = np.repeat(np.arange(patterns), np.diff(starts))
    keys, counts = np.unique(codes * patterns + pattern, return_counts=True)
    makeup = np.split(np.c_[keys % patterns, counts], np.flatnonzero(np.diff(keys // patterns)) + 1)
    kinds = np.unique([str(each.tolist()) for each in makeup], return_inverse=True)[1]
    place = kinds.argsort(kind="stable").argsort()
    keys, cell, counts = np.unique(place[codes] * patterns + pattern, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(cell, column) / counts for column in y.T], axis=1)
    group_starts = np.r_[0, np.bincount(keys // patterns).cumsum()]
    repeats = np.diff(np.sort(kinds), prepend=-1) == 0
    scatter = _scatter(y - means[cell], starts)
    return place, Cells(group_starts, repeats, keys % patterns, counts.astype(float), means, scatter)


@helper
def log_likelihood(
    family: Any, within: Any, between: Any, cells: Any, rows: Any, answers: Any, values: Parts, slopes: Parts,
    with_value: bool,
) -> float:  # fmt: skip
    """log p(continuous items) + log p(ordinal items | scores). Its slopes are added to those in `slopes`."""
    total = 0.0
    if within is not None:
        total += condition(within, values.loadings, values.log_psi)
    if between is not None:
        total += condition(between, values.group_loadings, values.group_log_psi)
    if cells is not None:
        total += expect_scatter(cells[0], cells[1], within, between, values, slopes.intercepts)
    if between is not None:
        total += score_scatter(between, values.group_loadings, slopes.group_loadings, slopes.group_log_psi)
    if within is not None:
        total += score_scatter(within, values.loadings, slopes.loadings, slopes.log_psi)
    if rows is not None:
        to_scores(within, rows, values.intercepts, values.scores, slopes.scores)
    if answers is not None:
        total += score_answers(family, answers[0], answers[1], values, slopes, with_value)
    if rows is not None:
        from_scores(within, rows, values.loadings, slopes)
    return total


class _Upper(NamedTuple):
    """What drawing the groups' scores needs. Their effects are the `y` of `rows`."""

    rows: Rows
    y: Floats  # (items, rows), before the effects are taken out
    group: Ints
    effects: Floats  # (draws, items, groups): standard normals, until draws replace them
    scores: Floats  # (draws, factors, groups), likewise


@kernel
def _draw_scores(
    terms: Any, upper: Any, parameters: Floats, vector: Floats, values: Parts, slopes: Parts, scores: Floats
) -> None:
    for draw in span(len(parameters)):
        for i in span(len(vector)):
            vector[i] = parameters[draw, i]
        condition(terms.within, values.loadings, values.log_psi)
        if upper is not None:
            effects = upper.rows.y
            for j in span(len(effects)):
                for group in span(effects.shape[1]):
                    effects[j, group] = upper.effects[draw, j, group]
            condition(terms.between, values.group_loadings, values.group_log_psi)
            expect_scatter(terms.cells[0], terms.cells[1], terms.within, terms.between, values, slopes.intercepts)
            for j in span(len(effects)):
                slopes.intercepts[j] = 0.0  # the mean of the effects
                for group in span(effects.shape[1]):
                    upper.effects[draw, j, group] = effects[j, group]
                for i in span(len(upper.group)):
                    terms.rows.y[j, i] = upper.y[j, i] - effects[j, upper.group[i]]
            to_scores(terms.between, upper.rows, slopes.intercepts, upper.scores[draw], upper.rows.spare)
        to_scores(terms.within, terms.rows, values.intercepts, scores[draw], terms.rows.spare)
