"""Maximum likelihood for a normal multilevel model, and penalised quasi-likelihood for any other."""

from dataclasses import replace

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.multilevel.problem import Problem, Quadratic
from pymcmcpack.samplers.multilevel.profile import Maximum, Profile
from pymcmcpack.samplers.multilevel.rough import Estimate, damped_step, resolution
from pymcmcpack.samplers.multilevel.shrinkage import by_level
from pymcmcpack.samplers.multilevel.structure import Placed

_MOST_CROSSED_EFFECTS = 300  # beyond the largest nest; the factorisation is dense in these
_MOST_ROUNDS, _MOST_NEWTON_STEPS = 100, 50
_FIRST_REACH = 0.25  # of an sd on the link scale


def maximise(
    problem: Problem, start: Estimate, terms: list[Placed], tolerance: float, restricted: bool = False
) -> Maximum:
    """Where the likelihood isn't quadratic, it is expanded again about each new mode (Breslow and Clayton 1993).

    An expansion can promise huge gains from fitting one surprising row with a huge variance. So the covariances'
    steps are bounded, and more tightly each time that they turn back.
    """
    if not problem.likelihood.family.discrete:
        return Profile(problem, start, terms, restricted).maximise(tolerance)
    negligible, reach, last = max(tolerance, 1e-3) ** 2 * problem.size, _FIRST_REACH, 0 * start.covariance
    for _ in range(_MOST_ROUNDS):
        profile = _about_the_mode(problem, start, terms, restricted, negligible / 100)
        near, found = profile.estimate, profile.maximise(tolerance, reach)
        moved, step = found.estimate.x - near.x, found.estimate.covariance - near.covariance
        if moved @ near.quadratic.times(moved) < negligible:
            return found
        length = abs(found.theta - profile.theta).max()
        reach = length / 2 if np.vdot(step, last) < 0 else max(reach, 1.5 * length)
        start, last = replace(near, covariance=found.estimate.covariance), step
    return replace(found, converged=False)


def _about_the_mode(
    problem: Problem, start: Estimate, terms: list[Placed], restricted: bool, negligible: float
) -> Profile:
    """The profile of an expansion about the mode of x given the start's covariances."""
    x, floors = start.x, 1e-6 * resolution(problem, start.quadratic)
    precision = by_level(np.linalg.inv(start.covariance + np.diag(floors)), problem.structure.in_place)
    for _ in range(_MOST_NEWTON_STEPS):
        near = replace(start, x=x, quadratic=_concave_expansion(problem, x))
        profile = Profile(problem, near, terms, restricted)
        x, gain = damped_step(problem, precision, x, profile.solve(profile.theta_near(floors)).x - x)
        if gain < negligible:
            break
    return profile


def _concave_expansion(problem: Problem, x: Floats) -> Quadratic:
    """A dispersion is taken to be independent of the means, as it is on average, or else there may be no maximum."""
    likelihood, at = problem.likelihood, problem.eta_and_phi(x)
    information, channels = np.array(list(likelihood.information(*at))), problem.basis.channels
    if not likelihood.family.concave_power:
        information[channels:, :channels] = information[:channels, channels:] = 0
        information[channels:] *= np.sign(information[channels:].sum())
    return problem.quadratic(x, likelihood.slopes(*at), information)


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
