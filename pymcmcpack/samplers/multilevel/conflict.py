"""Finds the heaviest mode where the coefficients' prior conflicts with the data.

A term's effects can take up the conflict together, at the price of a large variance. There is then one mode at the
data's coefficients and another near the prior's, and no chain crosses between them.
"""

from copy import copy

import numpy as np
from scipy import sparse

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.multilevel.covariances import Priors, log_density
from pymcmcpack.samplers.multilevel.problem import Problem
from pymcmcpack.samplers.multilevel.rough import Estimate, newton_step, rough_estimate
from pymcmcpack.samplers.single_level.conflict import heaviest_of, tempered

_STRENGTHS = 1e-8, 10, 1e3, 1e5, 1e8  # multiples of the prior's precision
_LEAST_CONFLICT = 10  # a squared distance in the prior's sds


def heaviest_estimate(problem: Problem, priors: Priors, estimate: Estimate) -> tuple[Estimate, float]:
    """The estimate with the most mass, and roughly the share of the posterior that lies around any others."""
    if not len(problem.prior_origin):
        return estimate, 0.0
    precision = sparse.diags_array(_effects_precision(problem, estimate))
    weak = _tempered(problem, _STRENGTHS[0])
    from_data = newton_step(weak, estimate.quadratic, estimate.x, precision, estimate.residual_variance)[0]
    fewest = min([placed.term.levels for placed in problem.structure.terms] + [problem.likelihood.weights.sum()])
    if np.sum(_from_prior(problem, from_data) ** 2) < max(fewest, _LEAST_CONFLICT):  # modes part at about 4 times this
        return estimate, 0.0
    modes: list[Estimate] = []
    with np.errstate(all="ignore"):
        for strength in _STRENGTHS:
            found = rough_estimate(problem, rough_estimate(_tempered(problem, strength)))
            gaps = [_from_prior(problem, found.x) - _from_prior(problem, known.x) for known in modes]
            if all(gap @ gap > _LEAST_CONFLICT for gap in gaps):  # a chain crosses any less
                modes.append(found)
        return heaviest_of(modes, [_log_mass(problem, priors, mode) for mode in modes])


def _tempered(problem: Problem, strength: float) -> Problem:
    other, scale = copy(problem), np.sqrt(strength)
    other.fixed_part = tempered(problem.fixed_part, strength)
    other.prior_matrix, other.prior_origin = scale * problem.prior_matrix, scale * problem.prior_origin
    return other


def _from_prior(problem: Problem, x: Floats) -> Floats:
    return problem.prior_origin + problem.prior_matrix @ x[problem.effects :]


def _effects_precision(problem: Problem, estimate: Estimate) -> Floats:
    return problem.spatial.stiffness / estimate.covariance.diagonal()[problem.structure.strip_of]


def _log_mass(problem: Problem, priors: Priors, mode: Estimate) -> float:
    """Laplace's approximation over the effects, taken as independent."""
    x, root = mode.x, mode.root(problem)
    squares = np.bincount(problem.structure.strip_of, problem.spatial.stiffness * x[: problem.effects] ** 2)
    if problem.exact:
        squares, height = np.r_[squares, problem.residual_squares(x)], -float(np.sum(_from_prior(problem, x) ** 2)) / 2
    else:
        height = problem.log_density(x)
    height += log_density(priors, 0, len(root), root, root.T @ root, np.diag(squares))
    information = abs(mode.quadratic.among_effects.diagonal()) / mode.residual_variance
    return float(height - np.log(information + _effects_precision(problem, mode)).sum() / 2)
