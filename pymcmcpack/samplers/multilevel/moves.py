"""The Metropolis moves of the general kernel, all in coordinates whitened by the quadratic approximation."""

import math
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.jit import helper
from pymcmcpack.samplers.multilevel.covariances import Priors, log_density
from pymcmcpack.samplers.multilevel.elimination import (
    Shape,
    System,
    add_fixed_prior,
    colour,
    quadratic_gradient,
    subtract_pull,
    sum_squares,
    whitened_force,
)
from pymcmcpack.samplers.multilevel.measurement import add_errors, gather_error_slopes
from pymcmcpack.samplers.multilevel.passes import (
    Rows,
    Scratch,
    evaluate,
    finish_fixed,
    gather_slopes,
    predict,
    set_inputs,
)
from pymcmcpack.samplers.multilevel.spatial import add_spatial_tension, map_effects
from pymcmcpack.samplers.multilevel.vectors import add_multiple, assign, between, clear


class Model(NamedTuple):
    system: System
    priors: Priors
    rows: Rows
    anchor: Floats  # where the approximate prior pulls each effect: 0, but for spatial effects


class Point(NamedTuple):
    """A value of x, and what one pass finds there for the nest in hand."""

    x: Floats
    effects: Floats  # as they meet the data
    gradient: Floats  # of all but the effects' prior
    tension: Floats  # the effects' prior has gradient -precision @ tension
    by_level: Floats  # the log likelihood of each of the finest levels
    squares: Floats
    totals: Floats  # the log likelihood, and the log prior of the fixed parameters


class Work(NamedTuple):
    force: Floats
    momentum: Floats
    step: Floats
    gain: Floats
    matrix: Floats
    coordinates: Floats


@helper
def settle(
    family: Any, model: Model, regions: Any, errors: Any, low: int, high: int, scratch: Scratch, point: Point
) -> None:
    """Fill in a point from its x."""
    system, rows, count = model.system, model.rows, len(point.effects)
    assign(1.0, point.x, 0, count, point.effects)
    assign(1.0, point.x, 0, count, point.tension)
    if regions is not None:
        map_effects(regions, 0, point.effects)
        add_spatial_tension(regions, point.x, point.tension)
    clear(point.gradient)
    clear(point.by_level)
    set_inputs(rows, point.x[count:], scratch)
    total = 0.0
    for tile in range(len(rows.places)):
        predict(rows, tile, point.effects, scratch)
        if errors is not None:
            add_errors(errors, rows, tile, point.effects, point.x[count:], scratch.eta)
        evaluate(family, rows, tile, scratch)
        total += gather_slopes(rows, tile, low, high, scratch, point.gradient, point.by_level)
        if errors is not None:
            gather_error_slopes(errors, rows, tile, scratch.out, point.gradient)
    if regions is not None:
        map_effects(regions, 1, point.gradient)
    point.totals[0] = total
    point.totals[1] = finish_fixed(rows, scratch, point.gradient[count:]) + add_fixed_prior(
        system, 1.0, point.x, point.gradient
    )
    sum_squares(system, low, high, model.priors.first_in_block, point.x, point.tension, point.squares)


@helper
def height(model: Model, low: int, high: int, point: Point, shape: Shape) -> float:
    """The log posterior, but for the other nests' priors."""
    priors = log_density(model.priors, low, high, shape.root, shape.precision, point.squares)
    return point.totals[0] + point.totals[1] + priors


@helper
def transport(model: Model, low: int, high: int, old: Shape, new: Shape, x: Floats, work: Work, moved: Floats) -> None:
    """Carry x to the same standardised place in its approximate conditional distribution under new covariances."""
    system = model.system
    quadratic_gradient(system, low, high, x, work.gain)
    add_fixed_prior(system, 1.0, x, work.gain)
    for e in between(system.starts[low], system.starts[high]):
        work.momentum[e] = system.stiffness[e] * (x[e] - model.anchor[e])
    clear(work.force)
    clear(work.step)
    whitened_force(system, low, high, old, 1.0, work.gain, work.momentum, work.force)
    whitened_force(system, low, high, new, 1.0, work.gain, work.momentum, work.step)
    add_multiple(-1.0, work.force, 0, len(x), work.step)
    colour(system, low, high, new, work.step)
    for e in between(0, len(x)):
        moved[e] = x[e] + work.step[e]


@helper
def follow_path(
    rng: np.random.Generator,
    family: Any,
    model: Model,
    regions: Any,
    errors: Any,
    low: int,
    high: int,
    stretches: tuple[tuple[int, int], tuple[int, int]],
    angle: float,
    leaps: int,
    shape: Shape,
    scratch: Scratch,
    work: Work,
    start: Point,
    end: Point,
) -> None:
    """A Hamiltonian path of the whitened coordinates in `stretches`; `work.gain` gets each one's loss of energy.

    Kicks of tan(angle / 2) and drifts of sin(angle) turn a standard normal through exactly that angle, so all of the
    error comes from the approximation. One leap through a right angle is a Newton proposal.
    """
    system, size, kick = model.system, len(start.x), math.tan(angle / 2)
    clear(work.momentum)
    clear(work.gain)
    for first, last in stretches:
        for e in between(first, last):
            work.momentum[e] = rng.standard_normal()
            work.gain[e] = 0.5 * work.momentum[e] * work.momentum[e]
    assign(1.0, start.x, 0, size, end.x)
    for leap in range(leaps + 1):
        gradient, tension = (end.gradient, end.tension) if leap else (start.gradient, start.tension)
        whitened_force(system, low, high, shape, 1.0, gradient, tension, work.force)
        for first, last in stretches:
            add_multiple(2 * kick if 0 < leap < leaps else kick, work.force, first, last, work.momentum)
        if leap < leaps:
            assign(math.sin(angle), work.momentum, 0, size, work.step)
            colour(system, low, high, shape, work.step)
            add_multiple(1.0, work.step, 0, size, end.x)
            settle(family, model, regions, errors, low, high, scratch, end)
    for e in between(0, size):
        work.gain[e] -= 0.5 * work.momentum[e] * work.momentum[e]


@helper
def accept_by_level(
    rng: np.random.Generator, system: System, low: int, top: int, shape: Shape, work: Work, now: Point, new: Point
) -> None:
    """Judge each level of strip `top` on its own, together with all that is nested in it."""
    first, last, owner, verdict = system.starts[low], system.starts[top + 1], system.ancestors[top], work.force
    for e in between(first, last):
        work.step[e], work.momentum[e], verdict[e] = new.x[e] + now.x[e], 0.0, 0.0
    subtract_pull(system, low, top + 1, shape.precision, work.step, work.momentum)
    for e in between(system.starts[top], last):
        verdict[e] = rng.standard_exponential()
    for e in between(first, last):
        prior_gain = 0.5 * (new.x[e] - now.x[e]) * work.momentum[e]
        verdict[owner[e]] += work.gain[e] + prior_gain + new.by_level[e] - now.by_level[e]
    for e in between(first, last):
        now.x[e] = new.x[e] if verdict[owner[e]] > 0.0 else now.x[e]
