"""The Cholesky factor L of the joint precision of one nest's effects and the fixed parameters.

Every loop runs along a strip, so all the levels are eliminated at once, and nothing fills in.
"""

import math
from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.elementary import log
from pymcmcpack.jit import helper
from pymcmcpack.samplers.linear_algebra import cholesky, solve_lower, solve_transposed
from pymcmcpack.samplers.multilevel.problem import Problem, Quadratic
from pymcmcpack.samplers.multilevel.vectors import Sparse, add_multiple, add_product, assign, between, dot


class System(NamedTuple):
    """A quadratic, arranged for elimination."""

    starts: Ints  # of each strip, and the end of the last
    ancestors: Ints
    bands: Floats  # [column, effect]: the effect's row of the precision; its nest's strips end where the fixed begin
    stiffness: Floats  # how many times the prior precision each effect has; 1 but for spatial effects
    among_effects: Sparse
    among_fixed: Floats
    linear: Floats
    prior_precision: Floats  # of the fixed parameters
    prior_linear: Floats


class Shape(NamedTuple):
    """The covariances, and the factor L that goes with them."""

    root: Floats  # lower triangular and block diagonal, by strip; the precision is root' root
    precision: Floats
    bands: Floats  # L', but for its diagonal, which is held inverted
    corner: Floats  # the fixed parameters' block of L


def arrange(problem: Problem, quadratic: Quadratic) -> System:
    structure = problem.structure
    widest = max((nest[-1].strips.stop - nest[0].strips.start for nest in structure.nests), default=0)
    bands = np.vstack([np.zeros((widest, structure.effects)), quadratic.across])
    entries = quadratic.among_effects.tocoo()
    row_strip, column_strip = structure.strip_of[entries.row], structure.strip_of[entries.col]
    for nest in structure.nests:
        low, high = nest[0].strips.start, nest[-1].strips.stop
        own = (low <= row_strip) & (row_strip <= column_strip) & (column_strip < high)
        bands[column_strip[own] + widest - high, entries.row[own]] = entries.data[own]
    return System(
        np.searchsorted(structure.strip_of, np.arange(structure.strips + 1)),
        structure.ancestors,
        bands,
        problem.spatial.stiffness,
        Sparse.of(quadratic.among_effects),
        quadratic.among_fixed,
        quadratic.linear,
        problem.prior_matrix.T @ problem.prior_matrix,
        -problem.prior_origin @ problem.prior_matrix,
    )


def new_shape(system: System, root: Floats) -> Shape:
    return Shape(root.copy(), root.T @ root, np.empty_like(system.bands), np.empty_like(system.among_fixed))


@helper
def quadratic_gradient(system: System, low: int, high: int, x: Floats, gradient: Floats) -> None:
    """Of the quadratic at x, by the effects of strips low to high and by the fixed parameters."""
    first, last, effects = system.starts[low], system.starts[high], system.bands.shape[1]
    fixed = len(system.among_fixed)
    assign(1.0, system.linear, first, last, gradient)
    add_product(system.among_effects, first, last, -1.0, x, gradient)
    for c in range(fixed):
        across = system.bands[len(system.bands) - fixed + c]
        add_multiple(-x[effects + c], across, first, last, gradient)
        total = system.linear[effects + c] - dot(across, x, 0, effects)
        for k in range(fixed):
            total -= system.among_fixed[c, k] * x[effects + k]
        gradient[effects + c] = total


@helper
def add_fixed_prior(system: System, weight: float, x: Floats, gradient: Floats) -> float:
    """Add `weight` times the gradient of the fixed parameters' normal prior, and return its log density."""
    effects, height = system.bands.shape[1], 0.0
    for c in range(len(system.prior_linear)):
        slope = system.prior_linear[c]
        for k in range(len(system.prior_linear)):
            slope -= system.prior_precision[c, k] * x[effects + k]
        gradient[effects + c] += weight * slope
        height += 0.5 * x[effects + c] * (slope + system.prior_linear[c])
    return height


@helper
def eliminate(system: System, low: int, high: int, weight: float, shape: Shape) -> float:
    """Factor `weight` times the quadratic's precision plus the priors', and return log det L."""
    bands, corner, starts = shape.bands, shape.corner, system.starts
    width, fixed = len(bands), len(corner)
    first_fixed = width - fixed
    shift = first_fixed - high  # from a strip's number to its column
    for a in range(fixed):
        for b in range(a + 1):
            corner[a, b] = weight * system.among_fixed[a, b] + system.prior_precision[a, b]
    for strip in range(low, high):
        for c in range(strip + shift, width):
            prior = shape.precision[c - shift, strip] if c < first_fixed else 0.0
            for e in between(starts[strip], starts[strip + 1]):
                bands[c, e] = weight * system.bands[c, e] + prior * system.stiffness[e]
    log_det = 0.0
    for strip in range(low, high):
        first, last, pivot = starts[strip], starts[strip + 1], bands[strip + shift]
        for e in between(first, last):
            log_det += 0.5 * log(abs(pivot[e]))
            pivot[e] = 1.0 / math.sqrt(abs(pivot[e]))
        for c in range(strip + shift + 1, width):
            for e in between(first, last):
                bands[c, e] *= pivot[e]
        for a in range(strip + shift + 1, width):
            for b in range(a, width):
                if a < first_fixed:
                    for e in between(first, last):
                        bands[b, system.ancestors[a - shift, e]] -= bands[a, e] * bands[b, e]
                else:
                    corner[b - first_fixed, a - first_fixed] -= dot(bands[a], bands[b], first, last)
    return log_det + cholesky(corner, 0, fixed)


@helper
def _whiten(system: System, low: int, high: int, shape: Shape, vector: Floats) -> None:
    """Replace a gradient by inverse(L) times it."""
    bands, effects, fixed = shape.bands, shape.bands.shape[1], len(shape.corner)
    shift = len(bands) - fixed - high
    for strip in range(low, high):
        first, last = system.starts[strip], system.starts[strip + 1]
        for e in between(first, last):
            vector[e] *= bands[strip + shift, e]
        for above in range(strip + 1, high):
            for e in between(first, last):
                vector[system.ancestors[above, e]] -= bands[above + shift, e] * vector[e]
        for c in range(fixed):
            vector[effects + c] -= dot(bands[high + shift + c], vector, first, last)
    solve_lower(shape.corner, 0, fixed, vector[effects:])


@helper
def colour(system: System, low: int, high: int, shape: Shape, vector: Floats) -> None:
    """Replace a whitened step by inverse(L') times it, which is a step in x."""
    bands, effects, fixed = shape.bands, shape.bands.shape[1], len(shape.corner)
    shift = len(bands) - fixed - high
    solve_transposed(shape.corner, 0, fixed, vector[effects:])
    for strip in range(high - 1, low - 1, -1):
        first, last = system.starts[strip], system.starts[strip + 1]
        for c in range(fixed):
            add_multiple(-vector[effects + c], bands[high + shift + c], first, last, vector)
        for above in range(strip + 1, high):
            for e in between(first, last):
                vector[e] -= bands[above + shift, e] * vector[system.ancestors[above, e]]
        for e in between(first, last):
            vector[e] *= bands[strip + shift, e]


@helper
def whitened_force(
    system: System, low: int, high: int, shape: Shape, weight: float, gradient: Floats, tension: Floats, force: Floats
) -> None:
    """Write inverse(L) times the whole gradient: `weight * gradient`, less the prior precision times `tension`."""
    assign(weight, gradient, system.starts[low], system.starts[high], force)
    assign(weight, gradient, system.bands.shape[1], len(force), force)
    subtract_pull(system, low, high, shape.precision, tension, force)
    _whiten(system, low, high, shape, force)


@helper
def subtract_pull(system: System, low: int, high: int, precision: Floats, tension: Floats, result: Floats) -> None:
    for strip in range(low, high):
        for other in range(low, high):
            strength = precision[strip, other]
            if strength != 0.0:
                for e in between(system.starts[strip], system.starts[strip + 1]):
                    result[e] -= strength * tension[system.ancestors[other, e]]


@helper
def sum_squares(
    system: System, low: int, high: int, first_in_block: Ints, x: Floats, tension: Floats, squares: Floats
) -> None:
    """The lower triangle of each block's sums of squares and products over the levels."""
    for strip in range(low, high):
        own = tension[system.starts[strip] : system.starts[strip + 1]]
        for other in range(first_in_block[strip], strip + 1):
            squares[strip, other] = dot(own, x[system.starts[other] :], 0, len(own))
