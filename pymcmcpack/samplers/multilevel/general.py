"""The kernel for any family and any structure.

For each nest in turn it draws the covariances given the effects; proposes new ones, carrying the effects and the
fixed parameters along, and summing out those with few data; moves the fixed parameters, with the effects following;
and moves each term's effects, accepted level by level. The approximation decides only how well these mix: each is
judged by the true posterior.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper, kernel
from pymcmcpack.samplers.kernel import Arrays
from pymcmcpack.samplers.multilevel.base import MultilevelKernel, Record, keep
from pymcmcpack.samplers.multilevel.covariances import Priors, Proposals, draw_given_effects, propose, set_precision
from pymcmcpack.samplers.multilevel.elimination import Shape, arrange, eliminate, new_shape
from pymcmcpack.samplers.multilevel.ensemble import Ensemble, choose, new_ensemble, weigh
from pymcmcpack.samplers.multilevel.measurement import Measurement, Mismeasured, keep_true_values, update_true_values
from pymcmcpack.samplers.multilevel.moves import (
    Model,
    Point,
    Work,
    accept_by_level,
    follow_path,
    height,
    settle,
    transport,
)
from pymcmcpack.samplers.multilevel.passes import Scratch, arrange_rows, new_scratch
from pymcmcpack.samplers.multilevel.problem import Problem
from pymcmcpack.samplers.multilevel.references import by_reference
from pymcmcpack.samplers.multilevel.spatial import trade_with_exchangeable
from pymcmcpack.samplers.multilevel.vectors import Sparse, assign, copy_matrix, zeros
from pymcmcpack.samplers.tiles import tiled

_RIGHT_ANGLE = math.pi / 2
_ACCEPTANCE, _LINKED_ACCEPTANCE = 0.75, 0.85  # a refused path of linked effects leaves all of them as they were
_MOST_LEAPS = 60
_SPARSE_LEVELS = 3.0  # information below which a level's likelihood may be far from normal
_HARMFUL_SKEW = 0.35  # the mean square error in the log odds at which an ensemble repays its cost


class Paths(NamedTuple):
    """By nest, the one tuned path: that of the fixed parameters or, since they can't be judged level by level, that of
    linked effects and the fixed parameters together."""

    angle: Floats
    length: Floats
    linked: Any
    end_of_term: Ints  # by strip


class _Schedule(NamedTuple):
    nests: Ints
    proposals: Proposals
    paths: Paths
    report: Sparse
    summed: Any  # by nest, whether its finest effects are summed out of the covariances' move
    skew: Floats  # by nest, the sum of squares of what that has changed the log odds by


class General(MultilevelKernel):
    name = "whitened_metropolis"

    def __init__(
        self,
        problem: Problem,
        priors: Priors,
        x: Floats,
        root: Floats,
        rng: np.random.Generator,
        mismeasured: Sequence[Mismeasured] = (),
    ) -> None:
        super().__init__(problem, priors, root)
        structure, self._rows = problem.structure, arrange_rows(problem)
        linked = np.array([nest[0].term.linked for nest in structure.nests] or [False])
        ends = np.array([placed.strips.stop for placed in structure.in_place for _ in range(placed.term.size)], int)
        self._paths = Paths(np.where(linked, 0.5, 1.2), np.full(len(linked), _RIGHT_ANGLE), linked, ends)
        self._measurement = Measurement(problem, mismeasured) if mismeasured else None
        self._measured_state = self._measurement.first_state if self._measurement else {}
        self.traces |= self._measurement.traces if self._measurement else {}
        state = {"x": x, "root": root, **self._measured_state}
        self._approximate([x], self._derivatives(x), root)
        length = 6 + int(self.proposals.sizes.max())
        self._summed, self._skew = np.zeros(len(linked), bool), np.zeros(len(linked))
        for batches in (4, 8):
            self._tune(rng, state, batches, length)
        if problem.likelihood.family.discrete and structure.nests and not mismeasured:
            self._summed[:] = ~linked & [self._information(nest) < _SPARSE_LEVELS for nest in range(len(linked))]
        self._tune(rng, state, 16, length)
        self._summed &= self._skew / (16 * length) > _HARMFUL_SKEW
        if self._summed.any():
            self._tune(rng, state, 32, 2 * length)
        for _ in self._while_widening(1.4):
            self._tune(rng, state, 32, 2 * length if self._summed.any() else length)
        self._tune(rng, state, 10, length, refit=False)
        passes = (self._paths.length / self._paths.angle + 2 + 4 * self._summed).sum() + len(structure.terms)
        self.cost = 3000 + passes * (problem.fixed_part.cost + self._rows.places.size + 20 * problem.effects)

    def start(self, rng: np.random.Generator) -> Arrays:
        return super().start(rng) | {name: values.copy() for name, values in self._measured_state.items()}

    def _tune(self, rng: np.random.Generator, state: Arrays, batches: int, length: int, refit: bool = True) -> None:
        points, angle = [], self._paths.angle
        widest = np.where(self._paths.linked, 1.2, _RIGHT_ANGLE)  # one leap for many effects would often be refused
        wanted = np.where(self._paths.linked, _LINKED_ACCEPTANCE, _ACCEPTANCE)
        totals: Any = 0.0
        for batch, record in enumerate(self._pilot_stage(rng, state, batches, length, refit)):
            gap = record.accepted[:, :, 1].mean(axis=0) - wanted
            angle[:] = np.clip(angle * np.exp(gap / math.sqrt(1 + batch)), 1e-3, widest)
            if refit and batch >= batches // 4:
                points.append(state["x"].copy())
                totals = totals + self._derivatives(state["x"])
        if refit:
            self._approximate(points, totals / len(points), state["root"])

    def _derivatives(self, x: Floats) -> Floats:
        """Each row's slopes, followed by its information."""
        likelihood, at = self.problem.likelihood, self.problem.eta_and_phi(x)
        return np.array([likelihood.slopes(*at), *likelihood.information(*at)])

    def _approximate(self, points: list[Floats], derivatives: Floats, root: Floats) -> None:
        """Derivatives averaged over the posterior give its moments far better than those at the mode."""
        problem, mean = self.problem, np.mean(points, axis=0)
        system = arrange(problem, problem.quadratic(mean, derivatives[0], derivatives[1:], lumped=True))
        self._model = Model(system, self.priors, self._rows, problem.spatial.anchor(mean[: problem.effects]))
        if self._measurement:
            self._measurement.information = tiled(abs(derivatives[1, 0]))
        for nest in np.flatnonzero(self._paths.linked).tolist():
            # Smooth patterns feel the data alone, so the whitening takes them for stiffer than they are.
            low, data = self.nests[nest, 0], self._information(nest)
            own = slice(system.starts[low], system.starts[low + 1])
            prior = (root.T @ root)[low, low] * np.median(system.stiffness[own] - 1)
            excess = max(prior, 0) / (data + 0.05 * prior + 1e-300)
            self._paths.length[nest] = _RIGHT_ANGLE * math.sqrt(1.5 + 0.1 * excess)

    def _information(self, nest: int) -> float:
        """That the data hold on a typical one of the nest's finest effects."""
        system, (low, high) = self._model.system, self.nests[nest]
        own = slice(system.starts[low], system.starts[low + 1])
        return float(np.median(abs(system.bands[low - high - self.problem.fixed, own])))

    def _sweep(self, rng: np.random.Generator, state: Arrays, record: Record, out: Arrays | None) -> None:
        problem, system, x, root = self.problem, self._model.system, state["x"], state["root"]
        size, effects = problem.size, problem.effects
        points = tuple(Point(x.copy(), *zeros(effects, size, effects, effects, root.shape, 2)) for _ in "ab")
        work = Work(*zeros(size, size, size, size, root.shape, 2 * self.proposals.centre.shape[1]))
        errors = self._measurement.errors(state, out) if self._measurement else None
        schedule = _Schedule(self.nests, self.proposals, self._paths, self._report, self._summed, self._skew)
        fixed = self._model, problem.spatial.regions(), errors, schedule
        scratch = new_scratch(problem)
        ensembles = (new_ensemble(effects if self._summed.any() else 0, scratch) for _ in "ab")
        changing = new_shape(system, root), new_shape(system, root), *points, *ensembles, scratch, work, record
        _iterate(rng, problem.likelihood.family.compiled, x, root, *by_reference(*fixed, *changing))


@helper
def _jitter(rng: np.random.Generator) -> float:
    """Mostly 1. The rest, of every smaller size, lets a chain leave places where the approximation is poor."""
    return min(1.0, math.exp(2.0 - rng.standard_exponential()))


@kernel
def _iterate(
    rng: np.random.Generator,
    family: Any,
    x: Floats,
    root: Floats,
    model: Model,
    regions: Any,
    errors: Any,
    schedule: _Schedule,
    shape: Shape,
    spare: Shape,
    now: Point,
    new: Point,
    ensemble: Ensemble,
    spare_ensemble: Ensemble,
    scratch: Scratch,
    work: Work,
    record: Record,
) -> None:
    system, effects, size = model.system, len(model.anchor), len(x)
    nests, proposals, paths, report = schedule.nests, schedule.proposals, schedule.paths, schedule.report
    for iteration in range(len(record.deviance)):
        if regions is not None:
            trade_with_exchangeable(rng, regions, model.priors, now.x, now.effects, shape.root)
            set_precision(shape.root, shape.precision)
        for nest in range(len(nests)):
            low, high, linked = nests[nest, 0], nests[nest, 1], paths.linked[nest]
            if not (linked and len(nests) == 1 and iteration > 0):  # or else the last path left it settled
                settle(family, model, regions, errors, low, high, scratch, now)
            draw_given_effects(rng, model.priors, low, high, now.squares, shape.root, shape.precision, work.matrix)

            odds = propose(rng, proposals, nest, shape.root, spare.root, work.coordinates) + rng.standard_exponential()
            set_precision(spare.root, spare.precision)
            odds += eliminate(system, low, high, 1.0, shape) - eliminate(system, low, high, 1.0, spare)
            transport(model, low, high, shape, spare, now.x, work, new.x)
            settle(family, model, regions, errors, low, high, scratch, new)
            if schedule.summed[nest]:
                skew = weigh(family, model, low, high, spare, work.force, new, scratch, spare_ensemble)
                skew -= weigh(family, model, low, high, shape, work.force, now, scratch, ensemble)
                odds += skew
                schedule.skew[nest] += min(skew * skew, 9.0)
            if height(model, low, high, new, spare) + odds > height(model, low, high, now, shape):
                shape, spare, now, new = spare, shape, new, now
                ensemble, spare_ensemble = spare_ensemble, ensemble
                record.accepted[iteration, nest, 0] = 1.0
            if schedule.summed[nest]:
                choose(rng, ensemble, system.starts[low], system.starts[low + 1], now.x)
                settle(family, model, regions, errors, low, high, scratch, now)

            # The tuned path comes first, and then one for each term that it left out, from the finest up.
            strip, tuned = low, True
            while tuned or strip < high:
                top = strip if tuned and not linked else paths.end_of_term[strip]
                stretches = (system.starts[strip], system.starts[top]), (effects, size if tuned else effects)
                leaps = min(_MOST_LEAPS, math.ceil(paths.length[nest] / paths.angle[nest] - 0.25)) if tuned else 1
                angle = _jitter(rng) * (min(paths.angle[nest], paths.length[nest] / leaps) if tuned else _RIGHT_ANGLE)
                follow_path(
                    rng,
                    family,
                    model,
                    regions,
                    errors,
                    low,
                    high,
                    stretches,
                    angle,
                    leaps,
                    shape,
                    scratch,
                    work,
                    now,
                    new,
                )
                if tuned:
                    odds = rng.standard_exponential()
                    for gain in work.gain:
                        odds += gain
                    if height(model, low, high, new, shape) + odds > height(model, low, high, now, shape):
                        now, new = new, now
                        record.accepted[iteration, nest, 1] = 1.0
                    if nest == 0:
                        record.deviance[iteration] = -2 * now.totals[0]
                        keep(record, iteration, report, now.x, now.effects, shape.root)
                        if errors is not None:
                            keep_true_values(errors, iteration)
                            update_true_values(rng, family, model.rows, errors, now.effects, now.x[effects:], scratch)
                            settle(family, model, regions, errors, low, high, scratch, now)
                else:
                    accept_by_level(rng, system, low, top - 1, shape, work, now, new)
                    if top < high:
                        settle(family, model, regions, errors, low, high, scratch, now)
                if tuned and schedule.summed[nest] and paths.end_of_term[low] == low + 1 and rng.random() < 0.75:
                    top += 1  # the ensemble has all but drawn these effects afresh
                strip, tuned = top, False
    assign(1.0, now.x, 0, size, x)
    copy_matrix(shape.root, root)
