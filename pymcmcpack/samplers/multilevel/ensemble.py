"""Sums a nest's finest effects out of the covariances' move, where each level has too few data to look normal.

Each effect is one of several values at evenly spaced quantiles of a logistic approximation to its distribution. The
move is judged by the sum over them, and one is then chosen by its weight. That is exact (Neal 2011, "MCMC using
ensembles of states"), and mixes almost as if the effects were integrated out.
"""

from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.elementary import exp, log, logistic, where
from pymcmcpack.jit import helper, span
from pymcmcpack.samplers.multilevel.elimination import Shape, subtract_pull
from pymcmcpack.samplers.multilevel.moves import Model, Point
from pymcmcpack.samplers.multilevel.passes import Scratch, evaluate, predict, set_inputs
from pymcmcpack.samplers.multilevel.vectors import between, clear, zeros

_MEMBERS = 3  # odd, so that an effect at its median has no companion at infinity
_WIDTH = 1.3  # the logistic's scale, in approximate sds; by quadrature, the best for one or two binary rows


class Ensemble(NamedTuple):
    """Each effect's companions, (members - 1, effects)."""

    steps: Floats  # from the effect
    weights: Floats  # relative to the effect's own
    totals: Floats  # (effects,)
    eta: Floats  # a tile's


def new_ensemble(effects: int, scratch: Scratch) -> Ensemble:
    return Ensemble(*zeros((_MEMBERS - 1, effects), (_MEMBERS - 1, effects), effects, scratch.eta.shape[1]))


@helper
def weigh(
    family: Any,
    model: Model,
    low: int,
    high: int,
    shape: Shape,
    force: Floats,
    point: Point,
    scratch: Scratch,
    ensemble: Ensemble,
) -> float:
    """The log of the ensemble's density over the point's. `force` is minus the effects' standardised values."""
    system, steps, weights, totals = model.system, ensemble.steps, ensemble.weights, ensemble.totals
    first, last = system.starts[low], system.starts[low + 1]
    spread, precision = shape.bands[len(shape.bands) - len(shape.corner) - high + low], shape.precision[low, low]
    clear(totals)
    subtract_pull(system, low, high, shape.precision, point.x, totals)
    for member in range(_MEMBERS - 1):
        for e in between(first, last):
            own = logistic(-force[e] / _WIDTH)
            other = own + (member + 1) / _MEMBERS
            other = where(other < 1.0, other, other - 1.0)
            steps[member, e] = step = spread[e] * (_WIDTH * log(other / (1.0 - other)) + force[e])
            widening = log(own * (1.0 - own) / (other * (1.0 - other)))
            weights[member, e] = step * (totals[e] - 0.5 * precision * step) + widening - point.by_level[e]
    _add_likelihoods(family, model, low, point, scratch, ensemble)
    clear(totals)
    for member in range(_MEMBERS - 1):
        for e in between(first, last):
            weights[member, e] = exp(weights[member, e])
            totals[e] += weights[member, e]
    gain = 0.0
    for e in between(first, last):
        gain += log(1.0 + totals[e])
    return gain


@helper
def _add_likelihoods(family: Any, model: Model, low: int, point: Point, scratch: Scratch, ensemble: Ensemble) -> None:
    rows = model.rows
    entry = rows.first_entry[low]
    eta, centre = scratch.eta[rows.channels[entry]], ensemble.eta
    set_inputs(rows, point.x[len(point.effects) :], scratch)
    for tile in range(len(rows.places)):
        index, values = rows.places[tile, entry], rows.values[rows.values_source[tile, entry], entry]
        counts = rows.tiles.weights[rows.tiles.weights_source[tile]]
        predict(rows, tile, point.effects, scratch)
        for i in span(len(eta)):
            centre[i] = eta[i]
        for member in range(_MEMBERS - 1):
            for i in span(len(eta)):
                eta[i] = centre[i] + values[i] * ensemble.steps[member, index[i]]
            evaluate(family, rows, tile, scratch, False)
            for i in span(len(eta)):
                ensemble.weights[member, index[i]] += counts[i] * scratch.out[0, i]


@helper
def choose(rng: np.random.Generator, ensemble: Ensemble, first: int, last: int, x: Floats) -> None:
    for e in between(first, last):
        left, step = rng.random() * (1.0 + ensemble.totals[e]) - 1.0, 0.0
        for member in range(_MEMBERS - 1):
            step = where(left > 0.0, ensemble.steps[member, e], step)
            left -= ensemble.weights[member, e]
        x[e] += step
