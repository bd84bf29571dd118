"""The kernel for a normal response, which works from cross-products and never touches a row.

For each nest in turn it draws the variances given the effects; moves them again by Metropolis with the nest's
effects and the coefficients integrated out, which is what mixes near zero; and then draws those jointly. Crossed
nests take turns, each with the coefficients (Papaspiliopoulos, Roberts and Zanella 2020).
"""

from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper, kernel
from pymcmcpack.samplers.kernel import Arrays
from pymcmcpack.samplers.multilevel.base import MultilevelKernel, Record, keep
from pymcmcpack.samplers.multilevel.covariances import (
    Priors,
    Proposals,
    draw_given_effects,
    log_density,
    penalty,
    propose,
    set_precision,
)
from pymcmcpack.samplers.multilevel.elimination import (
    Shape,
    System,
    add_fixed_prior,
    arrange,
    colour,
    eliminate,
    new_shape,
    quadratic_gradient,
    sum_squares,
    whitened_force,
)
from pymcmcpack.samplers.multilevel.problem import Problem
from pymcmcpack.samplers.multilevel.references import by_reference
from pymcmcpack.samplers.multilevel.vectors import Sparse, assign, between, copy_matrix, dot, zeros


class _Model(NamedTuple):
    system: System
    priors: Priors
    proposals: Proposals
    nests: Ints
    report: Sparse


class _Work(NamedTuple):
    gradient: Floats  # of the log likelihood, for a residual variance of 1
    pull: Floats
    forces: Floats  # whitened gradients under the current and the proposed variances
    squares: Floats  # the last entry is the residual sum of squares
    matrix: Floats
    coordinates: Floats


class Gaussian(MultilevelKernel):
    name = "collapsed_gibbs"

    def __init__(self, problem: Problem, priors: Priors, x: Floats, root: Floats, rng: np.random.Generator) -> None:
        super().__init__(problem, priors, root)
        self._system = arrange(problem, problem.least_squares[0])
        self.cost = (
            1500 + self._system.among_effects.values.size + problem.effects * (15 + len(self._system.bands) ** 2 / 4)
        )
        state, length = {"x": x, "root": root}, 10 + 2 * int(self.proposals.sizes.max())
        for multiple in (1, 2, 3):
            list(self._pilot_stage(rng, state, 4, multiple * length))
        # A variance that may be near zero has a long tail, which a short run can miss.
        for _ in self._while_widening(1.1):
            list(self._pilot_stage(rng, state, 4, length * (12 if self._widths.max() > 0.12 else 3)))
        list(self._pilot_stage(rng, state, 4, length, refit=False))

    def _sweep(self, rng: np.random.Generator, state: Arrays, record: Record, out: Arrays | None) -> None:
        x, root = state["x"], state["root"]
        size, most = len(x), self.proposals.centre.shape[1]
        work = _Work(*zeros(size, size, (2, size), root.shape, root.shape, 2 * most))
        work.squares[-1, -1] = self.problem.residual_squares(x)
        shapes = new_shape(self._system, root), new_shape(self._system, root)
        model = _Model(self._system, self.priors, self.proposals, self.nests, self._report)
        _iterate(rng, x, root, *by_reference(model, work, record, *shapes))
        if rotation := self.problem.spatial.rotation:
            rotation.report(self.problem.structure, record.effects[: len(record.deviance)])
        record.deviance[:] -= 2 * self.problem.likelihood.weights.sum() * np.log(record.roots[:, -1, -1])


@helper
def _integrate(
    system: System, priors: Priors, low: int, high: int, x: Floats, shape: Shape, work: _Work, force: Floats
) -> tuple[float, float]:
    """The log density of the variances with the nest and the coefficients integrated out, and the squared length of
    `force`, which is x's whitened distance from its conditional mean."""
    first, last, effects, residual = system.starts[low], system.starts[high], system.bands.shape[1], len(shape.root) - 1
    weight = shape.precision[residual, residual]
    log_det = eliminate(system, low, high, weight, shape)
    assign(1.0, work.gradient, first, last, work.pull)
    assign(1.0, work.gradient, effects, len(x), work.pull)
    add_fixed_prior(system, 1.0 / weight, x, work.pull)
    whitened_force(system, low, high, shape, weight, work.pull, x, force)
    distance = dot(force, force, first, last) + dot(force, force, effects, len(x))
    at_x = log_density(priors, low, high, shape.root, shape.precision, work.squares)
    at_x += log_density(priors, residual, residual + 1, shape.root, shape.precision, work.squares)
    return at_x + distance / 2 - log_det, distance


@kernel
def _iterate(
    rng: np.random.Generator,
    x: Floats,
    root: Floats,
    model: _Model,
    work: _Work,
    record: Record,
    now: Shape,
    new: Shape,
) -> None:
    system, priors, nests, squares = model.system, model.priors, model.nests, work.squares
    effects, residual = system.bands.shape[1], len(root) - 1
    sum_squares(system, 0, residual, priors.first_in_block, x, x, squares)
    for iteration in range(len(record.deviance)):
        for nest in range(len(nests)):
            low, high = nests[nest, 0], nests[nest, 1]
            for start, stop in ((low, high), (residual, residual + 1)):
                draw_given_effects(rng, priors, start, stop, squares, now.root, now.precision, work.matrix)
            quadratic_gradient(system, low, high, x, work.gradient)

            odds = (
                propose(rng, model.proposals, nest, now.root, new.root, work.coordinates) + rng.standard_exponential()
            )
            set_precision(new.root, new.precision)
            force = work.forces[0]
            height, distance = _integrate(system, priors, low, high, x, now, work, force)
            new_height, new_distance = _integrate(system, priors, low, high, x, new, work, work.forces[1])
            if new_height + odds > height:
                now, new, force, distance = new, now, work.forces[1], new_distance
                record.accepted[iteration, nest, 0] = 1.0

            # The sum of all the squares in the joint density changes only by the whitened distance, so the residual
            # sum of squares follows from the others.
            change = penalty(priors, low, high, now.precision, squares) - distance
            change -= 2 * add_fixed_prior(system, 0.0, x, work.pull)
            stretches = (system.starts[low], system.starts[high]), (effects, len(x))
            for first, last in stretches:
                for e in between(first, last):
                    noise = rng.standard_normal()
                    force[e] += noise
                    change += noise * noise
            colour(system, low, high, now, force)
            for first, last in stretches:
                for e in between(first, last):
                    x[e] += force[e]
            sum_squares(system, low, high, priors.first_in_block, x, x, squares)
            change -= penalty(priors, low, high, now.precision, squares) - 2 * add_fixed_prior(
                system, 0.0, x, work.pull
            )
            squares[residual, residual] += change / now.precision[residual, residual]
        record.deviance[iteration] = squares[residual, residual] * now.precision[residual, residual]
        keep(record, iteration, model.report, x, x, now.root)
    copy_matrix(now.root, root)
