"""Hamiltonian Monte Carlo over a whole factor model, with Metropolis steps that reverse one factor.

A reversal changes the sign of all of a factor's loadings and scores but the constrained ones. It takes a chain out of
the mirror-image mode in which a sign constraint would otherwise trap it, or shares it rightly between the two.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import kernel, span
from pymcmcpack.samplers.factor.coordinates import Parts, Table, place, pull_back
from pymcmcpack.samplers.factor.imputation import impute
from pymcmcpack.samplers.factor.metric import Metric, accelerate
from pymcmcpack.samplers.factor.posterior import Posterior, log_likelihood
from pymcmcpack.samplers.kernel import Arrays

_MOST_LEAPS = 48
_DIVERGENT = 1e8
_LEAP, _RESET = -2, -3  # moves other than the reversal of a factor


class _Moves(NamedTuple):
    """A reversal is a path of one step of size 0. So is a reset, which draws any gaps and evaluates the point."""

    iteration: Ints
    kind: Ints  # a factor to reverse, _LEAP or _RESET
    step: Floats
    leaps: Ints
    slack: Floats
    velocity: Floats  # for each iteration


class Path(NamedTuple):
    """What each iteration leaves. Arrays that aren't wanted have no columns."""

    parameters: Floats
    scores: Floats
    deviance: Floats
    acceptance: Floats  # the probability
    positions: Floats
    gradients: Floats


@dataclass(frozen=True)
class Transition:
    posterior: Posterior
    metric: Metric
    step: float
    duration: float
    reversals: float = 0.25  # the chance of trying one in an iteration

    @property
    def leaps(self) -> float:
        return min(_MOST_LEAPS, max(1.0, self.duration / self.step))

    def run(self, rng: np.random.Generator, state: Arrays, iterations: int, scores: bool, pilot: bool = False) -> Path:
        posterior, coordinates = self.posterior, self.posterior.coordinates
        size, items = coordinates.size, coordinates.item_size
        point = np.zeros((2, 4, size))  # for the chain and the proposal: position, values, gradient and acceleration
        point[0, 0] = state["position"]
        widths = items, (size - items) * scores, size * pilot, size * pilot
        kept = [np.empty((iterations, width)) for width in widths]
        path = Path(kept[0], kept[1], np.empty(iterations), np.empty(iterations), kept[2], kept[3])
        directions = np.array(state["directions"], float)
        _advance(
            posterior.family, *posterior.terms(), posterior.gaps, rng if posterior.gaps else None, coordinates.table,
            coordinates.units(directions), directions, self.metric, self._moves(rng, iterations), point,
            coordinates.parts(point[1, 1]), coordinates.parts(point[1, 2]), path,
        )  # fmt: skip
        state["position"], state["directions"] = point[0, 0].copy(), directions
        return path

    def _moves(self, rng: np.random.Generator, iterations: int) -> _Moves:
        kinds = np.full((iterations, 4), [_RESET, 0, _LEAP, _RESET])
        kinds[:, 1] = rng.integers(self.posterior.coordinates.factors, size=iterations)
        made = np.full(kinds.shape, [False, False, True, self.posterior.gaps is not None])
        made[0, 0], made[:, 1] = True, rng.random(iterations) < self.reversals
        iteration, kind, count = made.nonzero()[0].copy(), kinds[made], made.sum()
        # A varied path avoids periodic ones, and an occasional short step gets out of stiff corners.
        step = self.step * rng.uniform(0.7, 1.3, count) * np.where(rng.random(count) < 0.1, 0.3, 1.0)
        leaps = (self.leaps * rng.uniform(0.6, 1.4, count) + rng.random(count)).astype(np.int64).clip(1)
        slack = rng.standard_exponential(count)
        step[kind != _LEAP], leaps[kind != _LEAP] = 0, 1
        return _Moves(iteration, kind, step, leaps, slack, self.metric.velocities(rng, iterations))


@kernel
def _advance(
    family: Any, within: Any, between: Any, cells: Any, rows: Any, answers: Any, gaps: Any, rng: Any, table: Table,
    unit: Floats, directions: Floats, metric: Metric, moves: _Moves, point: Floats, values: Parts, slopes: Parts,
    path: Path,
) -> None:  # fmt: skip
    position, vector, gradient, acceleration = point[1, 0], point[1, 1], point[1, 2], point[1, 3]
    size, items = len(position), path.parameters.shape[1]
    height = likelihood = new_height = new_likelihood = unimputed = 0.0
    for move in range(len(moves.step)):
        iteration, factor, half = moves.iteration[move], moves.kind[move], 0.5 * moves.step[move]
        velocity, kinetic_gain = moves.velocity[iteration], 0.0
        for i in span(size):
            position[i], gradient[i], acceleration[i] = point[0, 0, i], point[0, 2, i], point[0, 3, i]
            unit[i] = -unit[i] if table.factor[i] == factor else unit[i]
        for leap in range(moves.leaps[move]):
            for i in span(size):
                kinetic_gain += half * gradient[i] * (velocity[i] + 0.5 * half * acceleration[i])
                velocity[i] += half * acceleration[i]
                position[i] += 2.0 * half * velocity[i]
            new_height = place(table, unit, position, vector, gradient)
            if gaps is not None and factor == _RESET:
                unimputed = impute(gaps, within, values, rng)
            last = leap == moves.leaps[move] - 1
            new_likelihood = log_likelihood(family, within, between, cells, rows, answers, values, slopes, last)
            pull_back(table, unit, position, vector, gradient)
            accelerate(metric, gradient, acceleration)
            for i in span(size if half else 0):
                kinetic_gain += half * gradient[i] * (velocity[i] + 0.5 * half * acceleration[i])
                velocity[i] += half * acceleration[i]
            if not abs(kinetic_gain) < _DIVERGENT:  # from here on, rounding error would decide the energy
                new_height = -np.inf
                break
        gain = new_height + new_likelihood - kinetic_gain - height
        if factor == _RESET or gain > -moves.slack[move]:
            height, likelihood = new_height + new_likelihood, new_likelihood
            for row in span(4):
                for i in span(size):
                    point[0, row, i] = point[1, row, i]
            if factor >= 0:
                directions[factor] = -directions[factor]
        else:
            for i in span(size):
                unit[i] = -unit[i] if table.factor[i] == factor else unit[i]
        path.deviance[iteration] = -2.0 * (likelihood + unimputed)
        if factor == _LEAP:
            path.acceptance[iteration] = math.exp(min(gain, 0.0)) if gain > -np.inf else 0.0
            for i in span(size):  # a path that diverged leaves NaN, which a reset would carry into the position
                velocity[i] = 0.0
        for i in span(items):
            path.parameters[iteration, i] = point[0, 1, i]
        for i in span(path.scores.shape[1]):
            path.scores[iteration, i] = point[0, 1, np.uint64(items) + i]
        for i in span(path.positions.shape[1]):
            path.positions[iteration, i], path.gradients[iteration, i] = point[0, 0, i], point[0, 2, i]
