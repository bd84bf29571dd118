"""Maximum likelihood for a normal multilevel model, and penalised quasi-likelihood for any other.

Both maximise the profiled deviance of a quadratic, in the form of Bates, Maechler, Bolker and Walker (2015), which
stays regular when a covariance matrix is singular.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.samplers.multilevel.problem import Problem
from pymcmcpack.samplers.multilevel.rough import Estimate, newton_step, resolution
from pymcmcpack.samplers.multilevel.structure import Placed

_MOST_CROSSED_EFFECTS = 300  # beyond the largest nest; the factorisation is dense in these
_QUASI_LIKELIHOOD_ROUNDS = 30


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
        self.free = np.concatenate([np.empty(0, int), *(np.r_[placed.effects] for placed in terms)])
        self.held = np.r_[estimate.x[: problem.effects], np.zeros(problem.fixed)]
        self.held[self.free] = 0
        self.places = lower_places(terms)
        self.among_effects = quadratic.among_effects[self.free][:, self.free].tocsc()
        linear = quadratic.linear - quadratic.times(self.held)
        self.right = np.column_stack([quadratic.across.T[self.free], linear[self.free]])
        # A least-squares estimate ignores the coefficients' prior, but for a trace that settles collinear columns.
        weight = 1e-9 * problem.unit**2 if problem.exact else 1.0
        fixed_linear = linear[problem.effects :] - weight * problem.prior_origin @ problem.prior_matrix
        among_fixed = quadratic.among_fixed + weight * problem.prior_matrix.T @ problem.prior_matrix
        squares = problem.residual_squares(self.held) if problem.exact else 0.0
        self.corner = np.block([[among_fixed, fixed_linear[:, None]], [fixed_linear, squares]])
        self.rows = problem.likelihood.weights.sum() - restricted * problem.fixed

        effects = [np.flatnonzero(structure.strip_of[self.free] == strip) for strip in self.places.ravel()]
        self.levels = np.array([len(own) for own in effects[::2]], int)
        cells = [np.concatenate([np.empty(0, int), *effects[side::2]]) for side in (0, 1)]
        numbers = np.repeat(np.arange(1.0, len(self.places) + 1), self.levels)
        self.pattern = sparse.csc_array((numbers, cells), shape=self.among_effects.shape)
        self.identity = sparse.eye_array(len(self.free), format="csc")

    def solve(self, theta: Floats) -> Solution:
        spread = self.pattern.copy()
        spread.data = theta[spread.data.astype(int) - 1]
        matrix = sparse.csc_array(spread.T @ (self.among_effects @ spread)) + self.identity
        factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        right = spread.T @ self.right
        solved = factors.solve(right)
        corner = self.corner - right.T @ solved
        information, fixed = corner[:-1, :-1], np.linalg.solve(corner[:-1, :-1], corner[:-1, -1])
        x = self.held.copy()
        x[self.free], x[self.problem.effects :] = spread @ (solved[:, -1] - solved[:, :-1] @ fixed), fixed
        log_det = np.log(abs(factors.U.diagonal())).sum()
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
        lower = np.zeros_like(self.estimate.covariance)
        lower[tuple(self.places.T)] = theta
        free = np.isin(np.arange(len(lower)), self.places)
        return np.where(np.outer(free, free), residual_variance * lower @ lower.T, self.estimate.covariance)

    def maximise(self, tolerance: float) -> "Maximum":
        """`tolerance` is roughly in standard errors."""
        from scipy.optimize import minimize

        smallest = resolution(self.problem, self.estimate.quadratic)
        relative = self.estimate.covariance / self.estimate.residual_variance
        theta = np.linalg.cholesky(relative + np.diag(smallest / 100))[tuple(self.places.T)]
        errors = np.sqrt(relative.diagonal()[self.places[:, 0]] / self.levels + smallest[self.places[:, 0]] / 2)
        if len(theta):
            jac = "3-point" if tolerance < 1e-3 else None
            options = {"gtol": tolerance, "eps": 1e-4, "finite_diff_rel_step": 1e-3}
            best = minimize(lambda z: self.deviance(theta + errors * z) / 2, 0 * theta, jac=jac, options=options)
            theta = theta + errors * best.x
        solution = self.solve(theta)
        variance = solution.squares / self.rows if self.problem.exact else 1.0
        estimate = Estimate(solution.x, self.covariance(theta, variance), variance, self.estimate.quadratic)
        return Maximum(estimate, self, theta, errors, self.deviance(theta))


@dataclass(frozen=True)
class Maximum:
    estimate: Estimate
    profile: Profile
    theta: Floats
    rough_errors: Floats  # of theta
    deviance: float
    converged: bool = True


def lower_places(terms: list[Placed]) -> Ints:
    """The strips (row, column) of each free element of the terms' covariance matrices."""
    blocks = [range(p.strips.start + b.start, p.strips.start + b.stop) for p in terms for b in p.blocks]
    return np.array([(i, j) for block in blocks for i in block for j in block if j <= i], int).reshape(-1, 2)


def maximise(
    problem: Problem, start: Estimate, terms: list[Placed], tolerance: float, restricted: bool = False
) -> Maximum:
    """Where the likelihood isn't quadratic, it is expanded again about each new mode (Breslow and Clayton 1993)."""
    for _ in range(_QUASI_LIKELIHOOD_ROUNDS):
        found = Profile(problem, start, terms, restricted).maximise(tolerance)
        if not problem.likelihood.family.discrete:
            return found
        covariance = found.estimate.covariance
        moved = found.estimate.x - start.x
        if moved @ start.quadratic.times(moved) < max(tolerance, 1e-3) ** 2 * problem.size:
            return found
        x = newton_step(problem, start.quadratic, start.x, _effects_precision(problem, start, covariance))[0]
        start = Estimate(x, covariance, 1.0, problem.expansion(x))
    return replace(found, converged=False)


def _effects_precision(problem: Problem, near: Estimate, covariance: Floats) -> sparse.sparray:
    precision = np.linalg.inv(covariance + np.diag(1e-6 * resolution(problem, near.quadratic)))
    terms = problem.structure.in_place
    return sparse.block_diag(
        [sparse.kron(precision[p.strips, p.strips], sparse.eye_array(p.term.levels)) for p in terms], "csr"
    )


def regular_maximum(problem: Problem, start: Estimate) -> Estimate:
    """The estimate from which default priors on covariance matrices are made.

    Any variance below what the data can tell from zero is raised to that size, so no matrix is singular.
    """
    nests, estimate = problem.structure.nests, start
    sizes = sorted(nest[-1].effects.stop - nest[0].effects.start for nest in nests)
    for terms in [problem.structure.in_place] if sum(sizes[:-1]) <= _MOST_CROSSED_EFFECTS else nests:
        if any(size > 1 for placed in terms for size in placed.block_sizes):
            estimate = maximise(problem, estimate, terms, 0.01).estimate
    covariance = estimate.covariance.copy()
    floor = np.sqrt(estimate.residual_variance * resolution(problem, start.quadratic))
    for placed in problem.structure.terms:
        for block in placed.blocks:
            own = slice(placed.strips.start + block.start, placed.strips.start + block.stop)
            values, vectors = np.linalg.eigh(covariance[own, own] / np.outer(floor[own], floor[own]))
            vectors *= floor[own, None]
            covariance[own, own] = vectors * np.maximum(values, 1) @ vectors.T
    return replace(estimate, covariance=covariance)
