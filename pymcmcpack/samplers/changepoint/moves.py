"""One iteration of the changepoint sampler, compiled.

A state's weight is its posterior density over its density as a proposal from the table. Both jumps below are
accepted by the ratio of weights.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.elementary import exp
from pymcmcpack.jit import helper, kernel, span
from pymcmcpack.samplers.changepoint.grid import Table
from pymcmcpack.samplers.changepoint.regimes import Model

_SLACK = 0.1  # the share of a segment's rows by which the one in the table may differ, if its fit is to serve
_LONGEST_SHIFT = 24.0


class State(NamedTuple):
    """Regime j is the rows `bounds[j]:bounds[j + 1]`."""

    bounds: Ints
    theta: Floats
    fits: Floats
    likelihoods: Floats
    weights: Floats  # each regime's part of the log weight


class Record(NamedTuple):
    breaks: Ints
    parameters: Floats
    deviance: Floats  # written as the log likelihood
    accepted: Any
    log_weights: Floats  # of the state, and of a proposal that is independent of it


@kernel
def advance(
    model: Model, table: Table, rng: np.random.Generator, now: State, new: State, chances: Floats, out: Record
) -> None:
    breaks = len(now.bounds) - 2
    for j in range(breaks + 1):
        now.likelihoods[j] = model.likelihood(model.arrays, now.bounds[j], now.bounds[j + 1], now.theta[j])
        _look_up(model, table, now, j)
        _weigh(model, table, now, j)
    for iteration in range(len(out.deviance)):
        # First a jump of all the breaks, and then jumps of one at a time, which get through when there are many.
        for jump in range(1 + breaks // 2):
            if jump == 0:
                _draw_all(table, rng, new.bounds, chances)
            else:
                _draw_one(table, rng, now.bounds, new.bounds, chances)
            weight = _complete(model, table, rng, now, new, jump > 0)
            accepted = weight - _log_weight(now) > math.log(1.0 - rng.random())
            if accepted:
                for j in range(breaks + 1):
                    _copy_regime(new, j, now, j)
                    now.bounds[j] = new.bounds[j]
            if jump == 0:
                out.accepted[iteration], out.log_weights[iteration, 1] = accepted, weight
        for j in range(1, breaks + 1):
            if _shift(model, table, rng, now, j):
                _look_up(model, table, now, j - 1)
                _look_up(model, table, now, j)
        for j in range(breaks + 1):
            start, stop = now.bounds[j], now.bounds[j + 1]
            now.likelihoods[j] = model.refresh(
                model.arrays, rng, start, stop, now.fits[j], now.theta[j], now.likelihoods[j]
            )
            _weigh(model, table, now, j)
            for k in range(now.theta.shape[1]):
                out.parameters[iteration, j, k] = now.theta[j, k]
        for j in range(breaks):
            out.breaks[iteration, j] = now.bounds[j + 1]
        out.deviance[iteration], out.log_weights[iteration, 0] = _sum(now.likelihoods), _sum(now.weights)


@helper
def _sum(values: Floats) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j]
    return total


@helper
def _copy(source: Floats, target: Floats) -> None:
    for i in span(source.shape[0]):
        for j in span(source.shape[1]):
            target[i, j] = source[i, j]


@helper
def _copy_regime(source: State, j: int, target: State, k: int) -> None:
    _copy(source.theta[j : j + 1], target.theta[k : k + 1])
    _copy(source.fits[j], target.fits[k])
    target.likelihoods[k], target.weights[k] = source.likelihoods[j], source.weights[j]


@helper
def _look_up(model: Model, table: Table, state: State, j: int) -> None:
    """A regime's proposal, which depends on nothing but its bounds."""
    start, stop, edges = state.bounds[j], state.bounds[j + 1], table.edges
    first, last = table.cell[start], table.cell[stop]
    _copy(table.fits[table.slot[first, last]], state.fits[j])
    if edges[first + 1] - edges[first] + edges[last + 1] - edges[last] - 2 > _SLACK * (stop - start):
        model.approximate(model.arrays, start, stop, state.fits[j])


@helper
def _weigh(model: Model, table: Table, state: State, j: int) -> None:
    start, stop = state.bounds[j], state.bounds[j + 1]
    weight = state.likelihoods[j] + model.excess(model.arrays, start, stop, state.fits[j], state.theta[j])
    state.weights[j] = weight + _log_length(table, start, stop) - table.score[table.cell[start], table.cell[stop]]


@helper
def _log_length(table: Table, start: int, stop: int) -> float:
    return table.log_lengths[stop - start] if stop < len(table.cell) - 1 else 0.0


@helper
def _complete(model: Model, table: Table, rng: np.random.Generator, now: State, new: State, keep: bool) -> float:
    """Give the new bounds parameters, and return the log weight. With `keep`, a segment that is unchanged keeps its."""
    regimes = len(new.theta)
    for j in range(regimes):
        if new.bounds[j] >= new.bounds[j + 1]:
            return -np.inf
    for j in range(regimes):
        start, stop, same = new.bounds[j], new.bounds[j + 1], -1
        for k in range(max(j - 1, 0), min(j + 2, regimes)):
            if keep and now.bounds[k] == start and now.bounds[k + 1] == stop:
                same = k
        if same >= 0:
            _copy_regime(now, same, new, j)
        else:
            _look_up(model, table, new, j)
            model.propose(model.arrays, rng, start, stop, new.fits[j], new.theta[j])
            new.likelihoods[j] = model.likelihood(model.arrays, start, stop, new.theta[j])
            _weigh(model, table, new, j)
    return _log_weight(new)


@helper
def _log_weight(state: State) -> float:
    weight = _sum(state.weights)
    return weight if weight < np.inf else -np.inf  # NaN too


@helper
def _pick(table: Table, rng: np.random.Generator, chances: Floats) -> int:
    """A position, from the log chances of the cells."""
    top = -np.inf
    for cell in span(len(chances)):
        top = max(top, chances[cell])
    for cell in span(len(chances)):
        chances[cell] = exp(chances[cell] - top)
    left, cell = (1.0 - rng.random()) * (1 - 1e-12) * _sum(chances), -1
    while left > 0.0:
        cell += 1
        left -= chances[cell]
    return table.edges[cell] + int(rng.random() * (table.edges[cell + 1] - table.edges[cell]))


@helper
def _draw_all(table: Table, rng: np.random.Generator, bounds: Ints, chances: Floats) -> None:
    for j in range(1, len(bounds) - 1):
        before = table.cell[bounds[j - 1]]
        for cell in span(len(chances)):
            chances[cell] = table.score[before, cell] + table.ahead[j, cell]
        bounds[j] = _pick(table, rng, chances)


@helper
def _draw_one(table: Table, rng: np.random.Generator, old: Ints, bounds: Ints, chances: Floats) -> None:
    """Take one break out, and put it back between any two of the others."""
    breaks, score = len(old) - 2, table.score
    removed = 1 + int(rng.random() * breaks)
    for j in range(1, breaks + 1):
        bounds[j] = old[j + (j >= removed)]
    for j in range(breaks):
        first, last = table.cell[bounds[j]], table.cell[bounds[j + 1]]
        for cell in range(first + 1, last + 1):
            chances[cell] = table.log_widths[cell] + score[first, cell] + score[cell, last] - score[first, last]
    chances[0] = chances[-1] = -np.inf
    position, j = _pick(table, rng, chances), breaks
    while bounds[j - 1] > position:
        bounds[j] = bounds[j - 1]
        j -= 1
    bounds[j] = position


@helper
def _shift(model: Model, table: Table, rng: np.random.Generator, state: State, j: int) -> bool:
    """Move a break by a few rows given the parameters, which looks at those rows alone."""
    before, old, after = state.bounds[j - 1], state.bounds[j], state.bounds[j + 1]
    sign = 1 if rng.random() < 0.5 else -1
    new = old + sign * int(_LONGEST_SHIFT ** rng.random())
    if not before < new < after:
        return False
    gained = sign * model.likelihood(model.arrays, min(old, new), max(old, new), state.theta[j - 1])
    lost = sign * model.likelihood(model.arrays, min(old, new), max(old, new), state.theta[j])
    prior = _log_length(table, before, new) + _log_length(table, new, after)
    prior -= _log_length(table, before, old) + _log_length(table, old, after)
    if not gained - lost + prior > math.log(1.0 - rng.random()):
        return False
    state.bounds[j] = new
    state.likelihoods[j - 1] += gained
    state.likelihoods[j] -= lost
    return True
