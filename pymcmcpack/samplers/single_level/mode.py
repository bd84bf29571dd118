"""Newton's method for the posterior mode, with the normal approximation there."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.propriety import require_bounded_spread, require_full_rank, require_no_separation
from pymcmcpack.samplers.single_level.posterior import Posterior

_MOST_STEPS, _MOST_WIDTHS = 500, 30
_CLOSE_ENOUGH = 1e-10  # the squared distance left, in posterior sds
_SUSPICIOUS_SPREAD = 300  # of eta, in the family's units; separation takes it past 10,000 before the search stops


def find_mode(posterior: Posterior, observations: int) -> Ellipse:
    """Raises ImproperPosteriorError where there is no mode. `observations` counts the rows before merging."""
    require_full_rank(posterior.basis.triangle, posterior.prior, observations)
    require_bounded_spread(posterior.likelihood, posterior.prior, posterior.forms)
    with np.errstate(all="ignore"):
        ellipse = first_guess(posterior)
        if not np.isfinite(height_at(posterior, ellipse.centre)):
            raise ValueError(
                "The likelihood overflows wherever the search for the mode starts. Check that any offset is on the "
                "link scale, as in offset(log(exposure)), and that `b0` suits the predictors' units."
            )
        return ascend(posterior, ellipse)


def ascend(posterior: Posterior, ellipse: Ellipse, near: bool = False) -> Ellipse:
    """The mode above a start. `near` keeps to the start's own basin, which much smoothing would merge with others."""
    if posterior.likelihood.family.rounded(1.0) is None:
        return climb(posterior, ellipse, _CLOSE_ENOUGH)
    return _climb_corners(posterior, ellipse, near)


def climb(posterior: Posterior, ellipse: Ellipse, tolerance: float) -> Ellipse:
    height, cleared = height_at(posterior, ellipse.centre), False
    for _ in range(_MOST_STEPS):
        root, step = _newton_step(posterior, ellipse)
        point, new_height = uphill(partial(height_at, posterior), ellipse.centre, root @ step, height)
        arrived, stalled = step @ step < tolerance, not new_height > height
        ellipse, height = Ellipse(point, root), new_height
        unit = posterior.likelihood.family.unit(point[posterior.coefficients :])
        # The rounding error of huge counts can stall the search long before the spread is telling.
        if not cleared and _spread(posterior, root) > (_SUSPICIOUS_SPREAD if arrived or not stalled else 1) * unit:
            require_no_separation(posterior.likelihood, posterior.prior)
            cleared = True
        if arrived or stalled:
            break
    return ellipse


def _climb_corners(posterior: Posterior, ellipse: Ellipse, near: bool) -> Ellipse:
    """Smooth the corners less and less, until no more than the posterior's own spread smooths them."""
    rows, stand_in = posterior.likelihood, copy(posterior)
    eta, phi = posterior.basis.at(ellipse.centre)
    misfit = float(abs(rows.y[0] - eta[0]).mean())
    width = min(misfit or np.inf, rows.family.unit(phi)) / 16 if near else max(misfit, rows.family.unit(phi)) / 2
    unit = rows.family.unit(phi)
    for _ in range(_MOST_WIDTHS):
        stand_in.likelihood = replace(rows, family=rows.family.rounded(width) or rows.family)
        ellipse = climb(stand_in, ellipse, 0.5)
        matching = _spread(posterior, ellipse.root) / np.sqrt(rows.rows) / 2
        # Smoothing inflates the scale, and the spread with it, most of all at an extreme quantile of few rows.
        before, unit = unit, rows.family.unit(ellipse.centre[posterior.coefficients :])
        settled = 0.5 < unit / before < 2
        if settled and width < 1.5 * matching:
            break
        width = max(width / 4, matching if settled else 0)
    return ellipse


def _spread(posterior: Posterior, root: Floats) -> float:
    """The root of the sum, over the rows, of eta's variance."""
    return float(np.linalg.norm(posterior.basis.triangle @ root[: posterior.coefficients]))


def first_guess(posterior: Posterior) -> Ellipse:
    """Regress the response on the link scale, with the prior as extra rows."""
    rows, basis, prior = posterior.likelihood, posterior.basis, posterior.prior
    rough = rows.family.rough_predictor(rows.y)
    unit = rows.family.unit(rows.family.rough_extras(rows.y, rough.mean(axis=1, keepdims=True), rows.weights))
    units = np.repeat(unit * rows.family.channel_units, basis.width)
    Q, R = np.linalg.qr(np.vstack([basis.triangle / units[:, None], prior.root]))
    wanted = np.r_[basis.project(rough - rows.predictor.offset) / units, prior.root @ prior.mean]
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


def uphill(density: Callable[[Floats], float], point: Floats, step: Floats, height: float) -> tuple[Floats, float]:
    """Halve a step until the log density is no lower than `height`. Returns the new point and its height."""
    for halvings in range(40):
        candidate = point + step / 2**halvings
        if (new_height := density(candidate)) >= height:
            return candidate, new_height
    return point, height


def height_at(posterior: Posterior, point: Floats) -> float:
    return posterior.likelihood.total(*posterior.basis.at(point)) + float(posterior.log_prior(point))
