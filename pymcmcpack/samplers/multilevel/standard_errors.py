"""Standard errors of a likelihood fit, from the curvature of its deviance."""

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.multilevel.profile import Maximum

_STEP = 0.02  # in rough standard errors


def fixed_covariance(found: Maximum) -> Floats:
    root, information = found.profile.problem.ellipse.root, found.profile.solve(found.theta).fixed_information
    return found.estimate.residual_variance * root @ np.linalg.solve(information, root.T)


def covariance_errors(found: Maximum) -> tuple[list[Floats], list[Floats], float]:
    """Each term's covariance matrix in the user's columns, its standard errors, and that of the residual variance.

    A variance estimated at zero has an error of about zero, which says only that it is on the boundary.
    """
    profile, problem = found.profile, found.profile.problem
    centre = np.r_[found.theta, [np.log(found.estimate.residual_variance)] * problem.exact]
    steps = _STEP * np.diag(np.r_[found.rough_errors, [np.sqrt(2 / profile.rows)] * problem.exact])

    def parts(point: Floats) -> tuple[Floats, float]:
        return point[: len(found.theta)], float(np.exp(point[-1])) if problem.exact else 1.0

    def matrices(point: Floats) -> list[Floats]:
        whole = profile.covariance(*parts(point))
        terms = [p.to_columns @ whole[p.strips, p.strips] @ p.to_columns.T for p in problem.structure.terms]
        return [*terms, np.array(parts(point)[1])]

    def bend(step: Floats) -> float:
        return (profile.deviance(*parts(centre + step)) + profile.deviance(*parts(centre - step))) / 2 - found.deviance

    alone = [bend(step) for step in steps]
    information = np.diag(alone)
    for a, b in zip(*np.triu_indices(len(steps), 1), strict=True):
        information[a, b] = information[b, a] = (bend(steps[a] + steps[b]) - alone[a] - alone[b]) / 2
    covariance, errors = np.linalg.pinv(information, rcond=1e-6, hermitian=True), []
    moved = [(matrices(centre + step), matrices(centre - step)) for step in steps]
    for number, value in enumerate(matrices(centre)):
        slopes = np.array([(up[number] - down[number]) / 2 for up, down in moved]).reshape(len(steps), *value.shape)
        errors.append(np.sqrt(abs(np.einsum("a...,ab,b...->...", slopes, covariance, slopes))))
    return matrices(centre)[:-1], errors[:-1], float(errors[-1])
