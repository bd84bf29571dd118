"""A quick first estimate of a multilevel model, at a cost linear in its size whatever its structure."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.multilevel.level_one import expansion_given_variances, with_refitted_variances
from pymcmcpack.samplers.multilevel.problem import Problem, Quadratic
from pymcmcpack.samplers.single_level.mode import uphill


@dataclass(frozen=True)
class Estimate:
    x: Floats
    covariance: Floats  # by strip
    residual_variance: float  # 1 unless the problem is least squares
    quadratic: Quadratic  # about x

    def root(self, problem: Problem) -> Floats:
        """The covariances as a kernel holds them."""
        size = len(self.covariance)
        whole = np.diag(np.full(size + problem.exact, self.residual_variance))
        whole[:size, :size] = self.covariance
        return np.tril(np.linalg.inv(np.linalg.cholesky(whole)))


def resolution(problem: Problem, quadratic: Quadratic) -> Floats:
    """By strip, about the standard error of a variance that is truly zero, for a residual variance of 1."""
    levels = np.bincount(problem.structure.strip_of)
    information = np.bincount(problem.structure.strip_of, abs(quadratic.among_effects.diagonal())) / levels
    return np.sqrt(2 / levels) / information


def rough_estimate(problem: Problem, start: Estimate | None = None) -> Estimate:
    """Alternate Newton steps in x with MacKay's (1992) update of a variance for each strip.

    From a `start` it goes on for longer, to tell a mode from a slow passage between two.
    """
    rounds, tolerance = (12, 0.1) if start is None else (100, 0.01)
    strip, rows = problem.structure.strip_of, problem.likelihood.weights.sum()
    start = start or _first_guess(problem)
    x, variances, residual, quadratic = start.x, start.covariance.diagonal(), start.residual_variance, start.quadratic
    for _ in range(rounds):
        before, prior = np.r_[variances, residual], problem.spatial.stiffness / variances[strip]
        x, gain = newton_step(problem, quadratic, x, sparse.diags_array(prior), residual)
        information = abs(quadratic.among_effects.diagonal()) / residual
        determined: Any = np.bincount(strip, information / (information + prior))
        if problem.exact:
            left = max(rows - determined.sum() - problem.fixed, 0.05 * rows)
            residual = max(problem.residual_squares(x) / left, 1e-14 * problem.unit**2)
        else:
            if not problem.likelihood.family.discrete:
                x, moved = with_refitted_variances(problem, x, determined)
                gain = 0.0 if moved < 1 else np.inf
            quadratic = expansion_given_variances(problem, x)
        floor = residual * np.minimum(
            resolution(problem, quadratic), 1 if problem.likelihood.family.discrete else np.inf
        )
        variances = np.maximum(np.bincount(strip, x[: problem.effects] ** 2) / determined, floor)
        if abs(np.log(np.r_[variances, residual] / before)).max(initial=0) < tolerance and gain < problem.size / 20:
            break
    return Estimate(x, np.diag(variances), residual, quadratic)


def _first_guess(problem: Problem) -> Estimate:
    x: Floats = np.zeros(problem.size)
    quadratic = problem.least_squares[0] if problem.exact else expansion_given_variances(problem, x)
    residual = problem.unit**2 if problem.exact else 1.0
    variances: Floats = np.full(problem.structure.strips, 0.5)
    if not problem.likelihood.family.discrete:
        information = np.bincount(problem.structure.strip_of, abs(quadratic.among_effects.diagonal()))
        variances = residual * problem.likelihood.weights.sum() / information
    return Estimate(x, np.diag(variances), residual, quadratic)


def newton_step(
    problem: Problem, quadratic: Quadratic, x: Floats, effects_precision: sparse.sparray, residual: float = 1.0
) -> tuple[Floats, float]:
    """Towards the mode of x given the covariances, by conjugate gradients. Also returns the gain."""
    count, root = problem.effects, problem.prior_matrix

    def prior_times(v: Floats) -> Floats:
        return np.concatenate([effects_precision @ v[:count], root @ v[count:] @ root])

    gradient = (quadratic.linear - quadratic.times(x)) / residual - prior_times(x)
    gradient[count:] -= problem.prior_origin @ root
    diagonal = abs(np.r_[quadratic.among_effects.diagonal(), quadratic.among_fixed.diagonal()]) / residual
    scale = (diagonal + np.r_[effects_precision.diagonal(), (root**2).sum(axis=0)]) ** -0.5
    scaled = LinearOperator(
        (len(x), len(x)),
        lambda v: scale * (quadratic.times(scale * v) / residual + prior_times(scale * v)),
        dtype=float,
    )
    step = scale * cg(scaled, scale * gradient, rtol=1e-4, atol=1e-3, maxiter=100)[0]
    if problem.exact:
        return x + step, 0.0
    if not step @ gradient > 0:  # the density isn't concave here
        step = scale**2 * gradient
    return damped_step(problem, effects_precision, x, step)


def damped_step(problem: Problem, effects_precision: sparse.sparray, x: Floats, step: Floats) -> tuple[Floats, float]:
    """As much of a step as raises the density of x given the covariances. Returns the new x and the gain."""

    def height(v: Floats) -> float:
        return problem.log_density(v) - v[: problem.effects] @ (effects_precision @ v[: problem.effects]) / 2

    start = height(x)
    with np.errstate(all="ignore"):
        moved, reached = uphill(height, x, step, start)
    return moved, reached - start
