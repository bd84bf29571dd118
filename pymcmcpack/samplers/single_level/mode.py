"""Newton's method for the posterior mode, with the normal approximation there."""

import numpy as np
from scipy import linalg

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.propriety import require_full_rank, require_no_separation
from pymcmcpack.samplers.single_level.posterior import Posterior

_MOST_STEPS = 500
_CLOSE_ENOUGH = 1e-10  # the squared distance left, in posterior sds
_SUSPICIOUS_SPREAD = 300  # of eta, in the family's units; separation takes it past 10,000 before the search stops


def find_mode(posterior: Posterior, observations: int) -> Ellipse:
    """Raises ImproperPosteriorError where there is no mode. `observations` counts the rows before merging."""
    basis, prior = posterior.basis, posterior.prior
    require_full_rank(basis.triangle, prior, observations)
    with np.errstate(all="ignore"):
        ellipse = _first_guess(posterior)
        height, cleared = _height(posterior, ellipse.centre), False
        if not np.isfinite(height):
            raise ValueError(
                "The likelihood overflows wherever the search for the mode starts. Check that any offset is on the "
                "link scale, as in offset(log(exposure)), and that `b0` suits the predictors' units."
            )
        for _ in range(_MOST_STEPS):
            root, step = _newton_step(posterior, ellipse)
            point, new_height = _uphill(posterior, ellipse.centre, root @ step, height)
            stalled, ellipse, height = not new_height > height, Ellipse(point, root), new_height
            unit = posterior.likelihood.family.unit(point[posterior.coefficients :])
            if (
                not cleared
                and np.linalg.norm(basis.triangle @ root[: posterior.coefficients]) > _SUSPICIOUS_SPREAD * unit
            ):
                require_no_separation(posterior.likelihood, prior)
                cleared = True
            if stalled or step @ step < _CLOSE_ENOUGH:
                break
    return ellipse


def _first_guess(posterior: Posterior) -> Ellipse:
    """Regress the response on the link scale, with the prior as extra rows."""
    rows, basis, prior = posterior.likelihood, posterior.basis, posterior.prior
    rough = rows.family.rough_predictor(rows.y)
    unit = rows.family.unit(rows.family.rough_extras(rows.y, rough.mean(axis=1, keepdims=True), rows.weights))
    Q, R = np.linalg.qr(np.vstack([basis.triangle / unit, prior.root]))
    wanted = np.r_[basis.project(rough - rows.predictor.offset) / unit, prior.root @ prior.mean]
    root = np.eye(posterior.size)
    root[: len(R), : len(R)] = linalg.solve_triangular(R, np.eye(len(R)))
    point = root[:, : len(R)] @ (Q.T @ wanted)
    point[len(R) :] = rows.family.rough_extras(rows.y, basis.at(point)[0], rows.weights)
    return Ellipse(point, root)


def _newton_step(posterior: Posterior, ellipse: Ellipse) -> tuple[Floats, Floats]:
    """The new root, and the step in its coordinates. Working in the last root's keeps the matrix well conditioned."""
    rows, basis = posterior.likelihood, posterior.basis
    eta, phi = basis.at(ellipse.centre)
    prior_gradient, prior_factor = posterior.prior_derivatives(ellipse.centre)
    inputs, prior_factor = basis.inputs @ ellipse.root, prior_factor @ ellipse.root
    gradient = basis.project(rows.slopes(eta, phi)) @ inputs + prior_gradient @ ellipse.root
    information = inputs.T @ basis.cross_products(rows.information(eta, phi)) @ inputs + prior_factor.T @ prior_factor
    values, vectors = np.linalg.eigh(information)
    change = vectors / np.sqrt(np.maximum(abs(values), 1e-4))  # still uphill where the density isn't concave
    return ellipse.root @ change, gradient @ change


def _uphill(posterior: Posterior, point: Floats, step: Floats, height: float) -> tuple[Floats, float]:
    for halvings in range(40):
        candidate = point + step / 2**halvings
        if (new_height := _height(posterior, candidate)) >= height:
            return candidate, new_height
    return point, height


def _height(posterior: Posterior, point: Floats) -> float:
    return posterior.likelihood.total(*posterior.basis.at(point)) + float(posterior.log_prior(point))
