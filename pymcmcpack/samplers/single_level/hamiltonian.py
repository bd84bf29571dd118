"""Hamiltonian Monte Carlo, whitened by the normal approximation.

Motion under that approximation is a rotation, which is done exactly, so only the posterior's departure from it
limits the step (Shahbaba, Lan, Johnson and Neal 2014).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.jit import helper, kernel, span
from pymcmcpack.priors.positive import log_scale_density, log_scale_slope
from pymcmcpack.samplers.ellipse import Ellipse, StudentT
from pymcmcpack.samplers.kernel import Arrays
from pymcmcpack.samplers.single_level.independence import Independence
from pymcmcpack.samplers.single_level.posterior import Posterior
from pymcmcpack.samplers.single_level.target import TargetKernel
from pymcmcpack.samplers.tiles import Tiles, add_tile_gradient, predict_tile, weighted_sum

_QUARTER_TURN = math.pi / 2  # on a standard normal, a path this long ends independent of its start
_MOST_LEAPS = 100
_ACCEPTANCE = 0.85


class _Whitened(NamedTuple):
    """`origin + matrix @ z` gives the inputs of the likelihood, and then the normal prior's standardised residuals."""

    origin: Floats
    matrix: Floats
    forms: Floats


class _Work(NamedTuple):
    eta: Floats
    out: Floats
    inputs: Floats
    by_input: Floats
    z: Floats  # the current point and the proposal
    gradient: Floats  # likewise
    momentum: Floats


class Hamiltonian(TargetKernel):
    name = "hmc"

    def __init__(self, posterior: Posterior, ellipse: Ellipse, step: float, start: Floats | None = None) -> None:
        super().__init__(posterior, ellipse, start)
        self.posterior, self.step = posterior, step
        self.leaps = min(_MOST_LEAPS, math.ceil(_QUARTER_TURN / step))
        self.cost = 2 * posterior.cost * self.leaps
        prior, inputs, size = posterior.prior, posterior.basis.inputs, posterior.coefficients
        origin = np.r_[inputs @ ellipse.centre, prior.root @ (ellipse.centre[:size] - prior.mean)]
        matrix = np.vstack([inputs @ ellipse.root, prior.root @ ellipse.root[:size]])
        self._whitened = _Whitened(origin, matrix, posterior.forms)

    def start(self, rng: np.random.Generator) -> Arrays:
        # From far out, where a user may start it, every path diverges. One independent jump brings the chain in.
        state = super().start(rng)
        Independence(self.target, StudentT(self.ellipse, 6.0)).run(rng, state, 1)
        return state

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        rows, size, inputs = self.posterior.likelihood, self.ellipse.size, len(self._whitened.origin)
        tiles = self.posterior.tiles
        shapes = inputs, inputs, (2, size), (2, size), size
        work = _Work._make([*self.posterior.scratch(tiles), *(np.empty(shape) for shape in shapes)])
        work.z[0] = self.ellipse.whitened(state["parameters"])
        z, deviance, accepted = (out[name][:iterations] for name in ("parameters", "deviance", "accepted"))
        rng.standard_normal(out=z)
        # A varied step avoids periodic paths, and an occasional short one gets out of stiff corners.
        steps = min(self.step, _QUARTER_TURN / self.leaps * 1.05) * rng.uniform(0.8, 1.2, iterations)
        steps[rng.random(iterations) < 0.05] *= 0.25
        slack = rng.standard_exponential(iterations)
        _advance(rows.family.compiled, tiles, self._whitened, work, self.leaps, steps, slack, z, deviance, accepted)
        z[:] = self.ellipse.point(z)
        deviance -= 2 * rows.constant
        state["parameters"] = z[-1].copy()


def tune_hamiltonian(
    posterior: Posterior, ellipse: Ellipse, rng: np.random.Generator, start: Floats | None = None
) -> Hamiltonian:
    """Pilot runs set the step, and refine the ellipse between windows."""
    state, step = {"parameters": ellipse.centre}, 0.6
    for batches in (6, 12, 24, 0):
        draws = []
        for batch in range(batches or 10):
            out = Hamiltonian(posterior, ellipse, step).run(rng, state, 30)
            step = min(1.0, step * math.exp(2 * (out["accepted"].mean() - _ACCEPTANCE) / math.sqrt(1 + batch)))
            draws.append(out["parameters"])
        if batches:
            z = ellipse.whitened(np.concatenate(draws[1:]))
            # The overall spread is known far better than the shape, so it is spared the latter's shrinkage.
            spread = math.sqrt(np.clip(np.median(z.var(axis=0)), 0.1, 10))
            ellipse = Ellipse(ellipse.centre, spread * ellipse.root).updated(z / spread, None, len(z) / 2)[0]
    return Hamiltonian(posterior, ellipse, step, start)


@helper
def _evaluate(family: Any, tiles: Tiles, whitened: _Whitened, work: _Work) -> tuple[float, float]:
    """The log likelihood and log prior at the proposal, whose gradient, less the approximation's, is written too."""
    inputs, by_input, matrix = work.inputs, work.by_input, whitened.matrix
    for row in span(len(inputs)):
        total = whitened.origin[row]
        for j in span(matrix.shape[1]):
            total += matrix[row, j] * work.z[1, j]
        inputs[row], by_input[row] = total, 0.0
    extras, first_extra = len(whitened.forms), work.eta.shape[0] * tiles.X.shape[2]
    log_likelihood = log_prior = 0.0
    for tile in range(tiles.X.shape[0]):
        predict_tile(tiles, tile, inputs, work.eta)
        family(tiles.y[tile], work.eta, inputs[first_extra : first_extra + extras], work.out, True)
        log_likelihood += weighted_sum(tiles, tile, work.out, 0)
        add_tile_gradient(tiles, tile, work.out, extras, by_input)
    for extra in range(extras):
        log_prior += log_scale_density(whitened.forms[extra], inputs[first_extra + extra])
        by_input[first_extra + extra] += log_scale_slope(whitened.forms[extra], inputs[first_extra + extra])
    for residual in range(first_extra + extras, len(inputs)):
        log_prior -= 0.5 * inputs[residual] * inputs[residual]
        by_input[residual] = -inputs[residual]
    for j in span(matrix.shape[1]):
        work.gradient[1, j] = work.z[1, j]
    for row in span(len(inputs)):
        slope = by_input[row]
        for j in span(matrix.shape[1]):
            work.gradient[1, j] += slope * matrix[row, j]
    return log_likelihood, log_prior


@kernel
def _advance(
    family: Any,
    tiles: Tiles,
    whitened: _Whitened,
    work: _Work,
    leaps: int,
    steps: Floats,
    slack: Floats,
    draws: Floats,
    deviance: Floats,
    accepted: Any,
) -> None:
    """`draws` holds each iteration's momentum on entry. Iteration -1 only evaluates the starting point."""
    z, gradient, momentum, size = work.z, work.gradient, work.momentum, len(work.momentum)
    height = log_likelihood = new_likelihood = new_prior = 0.0
    for iteration in range(-1, len(steps)):
        moving = iteration >= 0
        step, kinetic_gain = steps[iteration], 0.0
        cosine, sine = math.cos(step), math.sin(step)
        for j in span(size):
            z[1, j], gradient[1, j], momentum[j] = z[0, j], gradient[0, j], draws[iteration, j]
            kinetic_gain -= 0.5 * momentum[j] * momentum[j]
        for _ in range(leaps if moving else 1):
            for j in span(size if moving else 0):
                kicked = momentum[j] + 0.5 * step * gradient[1, j]
                z[1, j], momentum[j] = cosine * z[1, j] + sine * kicked, cosine * kicked - sine * z[1, j]
            new_likelihood, new_prior = _evaluate(family, tiles, whitened, work)
            for j in span(size):
                momentum[j] += 0.5 * step * gradient[1, j]
        for j in span(size):
            kinetic_gain += 0.5 * momentum[j] * momentum[j]
        taken = not moving or new_likelihood + new_prior - kinetic_gain + slack[iteration] > height
        if taken:
            height, log_likelihood = new_likelihood + new_prior, new_likelihood
            for j in span(size):
                z[0, j], gradient[0, j] = z[1, j], gradient[1, j]
        if moving:
            deviance[iteration], accepted[iteration] = -2 * log_likelihood, taken
            for j in span(size):
                draws[iteration, j] = z[0, j]
