"""First estimates of a normal response's level-1 variances, where they are among the fixed parameters.

At the joint mode the effects take up part of the residuals, and in small groups all of them. So the variances are
held while the effects are estimated, and are fitted in turn to residuals that have that part restored.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.basis import Basis
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.multilevel.problem import Problem, Quadratic
from pymcmcpack.samplers.single_level.mode import climb


def expansion_given_variances(problem: Problem, x: Floats) -> Quadratic:
    """As `Problem.expansion`, but with a maximum that leaves any level-1 variances as they are in x."""
    whole, likelihood = problem.expansion(x), problem.likelihood
    if likelihood.family.discrete:
        return whole
    held = np.linalg.qr(problem.ellipse.root[len(likelihood.predictor.beta_labels) :].T)[0]
    free = np.eye(problem.fixed) - held @ held.T
    gradient = whole.linear - whole.times(x)
    gradient[problem.effects :] = free @ gradient[problem.effects :]
    among_fixed = free @ whole.among_fixed @ free + held @ held.T * abs(whole.among_fixed).max()
    part = Quadratic(whole.among_effects, free @ whole.across, among_fixed, gradient)
    return replace(part, linear=gradient + part.times(x))


def with_refitted_variances(problem: Problem, x: Floats, determined: Floats) -> tuple[Floats, float]:
    """`determined` is how many effects the data fix, by strip. Also returns how far the variances moved, in sds."""
    likelihood, ellipse = problem.likelihood, problem.ellipse
    eta, parameters = problem.eta_and_phi(x)[0], ellipse.point(x[problem.effects :])
    observed = np.atleast_2d(likelihood.family.recorded(likelihood.y))
    _, _, channels, strips = problem.structure.entries
    rows = ~np.isnan(observed) @ likelihood.weights
    used = np.bincount(channels[np.unique(strips, return_index=True)[1]], determined, len(observed))
    growth = np.sqrt(rows / np.maximum(rows - used, 0.05 * rows)) - 1
    eta[: len(observed)] -= growth[:, None] * np.nan_to_num(observed - eta[: len(observed)])

    offset = likelihood.predictor.offset + eta - problem.basis.at(parameters)[0]
    given_effects = copy(problem.fixed_part)
    given_effects.likelihood = replace(likelihood, predictor=replace(likelihood.predictor, offset=offset))
    given_effects.basis = Basis(given_effects.likelihood)
    with np.errstate(all="ignore"):
        best = climb(given_effects, Ellipse(parameters, ellipse.root), 0.1)
    own = slice(len(likelihood.predictor.beta_labels), None)
    moved = abs(best.centre - parameters)[own] / np.linalg.norm(best.root[own], axis=1)
    parameters[own] = best.centre[own]
    return np.r_[x[: problem.effects], ellipse.whitened(parameters)], float(moved.max())
