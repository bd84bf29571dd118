"""The profiled deviance of a quadratic, in the form of Bates, Maechler, Bolker and Walker (2015).

It stays regular when a covariance matrix is singular.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.samplers.multilevel.problem import Problem
from pymcmcpack.samplers.multilevel.rough import Estimate, resolution
from pymcmcpack.samplers.multilevel.shrinkage import Shrinkage
from pymcmcpack.samplers.multilevel.structure import Placed

_STEP = 2e-4  # of a finite difference, in rough standard errors


class Solution(NamedTuple):
    log_det: float
    squares: float  # penalised, at the best x; only differences have a meaning unless the problem is least squares
    x: Floats
    fixed_information: Floats


class Profile:
    """The deviance as a function of the Cholesky factors of some terms' covariances, over the residual variance.

    Other terms' effects stay at their estimates.
    """

    def __init__(self, problem: Problem, estimate: Estimate, terms: list[Placed], restricted: bool = False) -> None:
        self.problem, self.estimate, self.restricted = problem, estimate, restricted
        structure, quadratic = problem.structure, estimate.quadratic
        self.held = np.r_[estimate.x[: problem.effects], np.zeros(problem.fixed)]
        for placed in terms:
            self.held[placed.effects] = 0
        self.places = lower_places(terms)
        self.shrinkage = Shrinkage(quadratic.among_effects, terms, structure.strips)
        linear = quadratic.linear - quadratic.times(self.held)
        self.right = np.vstack([quadratic.across, linear[: problem.effects]]).T
        # A least-squares estimate ignores the coefficients' prior, but for a trace that settles collinear columns.
        weight = 1e-9 * problem.unit**2 if problem.exact else 1.0
        fixed_linear = linear[problem.effects :] - weight * problem.prior_origin @ problem.prior_matrix
        among_fixed = quadratic.among_fixed + weight * problem.prior_matrix.T @ problem.prior_matrix
        squares = problem.residual_squares(self.held) if problem.exact else 0.0
        self.corner = np.block([[among_fixed, fixed_linear[:, None]], [fixed_linear, squares]])
        self.rows = problem.likelihood.weights.sum() - restricted * problem.fixed

    def lower(self, theta: Floats) -> Floats:
        lower = np.zeros_like(self.estimate.covariance)
        lower[tuple(self.places.T)] = theta
        return lower

    def solve(self, theta: Floats) -> Solution:
        log_det, solved = self.shrinkage.solve(self.lower(theta), self.right)
        corner = self.corner - self.right.T @ solved
        information, fixed = corner[:-1, :-1], np.linalg.solve(corner[:-1, :-1], corner[:-1, -1])
        x = self.held + np.concatenate([solved[:, -1] - solved[:, :-1] @ fixed, fixed])
        if self.restricted:  # in the user's coefficients, as lme4 reports it
            log_det += np.linalg.slogdet(information)[1] - 2 * self.problem.ellipse.log_volume
        return Solution(float(log_det), float(corner[-1, -1] - corner[-1, :-1] @ fixed), x, information)

    def deviance(self, theta: Floats, residual_variance: float | None = None) -> float:
        """The residual variance is profiled out unless it is given."""
        log_det, squares, *_ = self.solve(theta)
        if not self.problem.exact:
            return log_det + squares
        variance = residual_variance or max(squares, 1e-300) / self.rows
        return log_det + self.rows * np.log(2 * np.pi * variance) + squares / variance

    def covariance(self, theta: Floats, residual_variance: float) -> Floats:
        lower = self.lower(theta)
        free = np.isin(np.arange(len(lower)), self.places)
        return np.where(np.outer(free, free), residual_variance * lower @ lower.T, self.estimate.covariance)

    @property
    def theta(self) -> Floats:
        """That of the estimate, which may be singular."""
        return self.theta_near(1e-8 * resolution(self.problem, self.estimate.quadratic))

    def theta_near(self, floors: Floats) -> Floats:
        """`theta`, with each strip's relative variance raised by its floor."""
        relative = self.estimate.covariance / self.estimate.residual_variance
        return np.linalg.cholesky(relative + np.diag(floors))[tuple(self.places.T)]

    def maximise(self, tolerance: float, reach: float = np.inf) -> "Maximum":
        """`tolerance` is roughly in standard errors. No element of theta moves further than `reach`."""
        from scipy.optimize import minimize

        smallest = resolution(self.problem, self.estimate.quadratic)
        relative = self.estimate.covariance.diagonal() / self.estimate.residual_variance
        errors = np.sqrt(relative / np.bincount(self.problem.structure.strip_of) + smallest / 2)[self.places[:, 0]]
        centre, theta = self.theta, self.theta_near(smallest / 100)  # zero is a saddle
        converged = True

        def height_and_slopes(z: Floats) -> tuple[float, Floats]:
            at, steps = centre + errors * z, _STEP * np.diag(errors)
            height, ahead = self.deviance(at), np.array([self.deviance(at + step) for step in steps])
            if tolerance > 10 * _STEP:
                return height / 2, (ahead - height) / (2 * _STEP)
            return height / 2, (ahead - [self.deviance(at - step) for step in steps]) / (4 * _STEP)

        if len(theta):
            bounds, options = np.outer(reach / errors, [-1, 1]), {"gtol": tolerance, "ftol": 0, "maxls": 8}
            best = minimize(
                height_and_slopes,
                (theta - centre) / errors,
                method="L-BFGS-B",
                jac=True,
                bounds=bounds,
                options=options,
            )
            theta, converged = centre + errors * best.x, bool((abs(best.jac) < 0.05).all())
        solution = self.solve(theta)
        variance = solution.squares / self.rows if self.problem.exact else 1.0
        estimate = Estimate(solution.x, self.covariance(theta, variance), variance, self.estimate.quadratic)
        return Maximum(estimate, self, theta, errors, self.deviance(theta), converged)


@dataclass(frozen=True)
class Maximum:
    estimate: Estimate
    profile: Profile
    theta: Floats
    rough_errors: Floats  # of theta
    deviance: float
    converged: bool


def lower_places(terms: list[Placed]) -> Ints:
    """The strips (row, column) of each free element of the terms' covariance matrices."""
    blocks = [range(p.strips.start + b.start, p.strips.start + b.stop) for p in terms for b in p.blocks]
    return np.array([(i, j) for block in blocks for i in block for j in block if j <= i], int).reshape(-1, 2)
