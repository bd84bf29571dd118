"""Widens or narrows a quantile regression's draws to the sandwich covariance (Yang, Wang and He 2016)."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.single_level.posterior import Posterior


class Sandwich(NamedTuple):
    centre: Floats
    stretch: Floats

    def __call__(self, coefficients: Floats) -> Floats:
        by_coefficient = np.subtract(coefficients.mT, self.centre[:, None], order="C")  # quicker, as they are few
        return (self.stretch @ by_coefficient + self.centre[:, None]).mT


def sandwich(posterior: Posterior, tau: float, points: Floats) -> Sandwich:
    """The map from covariance V to V (J + B0) V, where J = tau (1 - tau) X'WX / scale^2 is the score's variance.

    That is the mean square error of the posterior mean when beta comes from its prior. Under a flat prior it is the
    usual sandwich, and where the prior outweighs the data the map does nothing.
    """
    coefficients, scale = np.array(points[:, : posterior.coefficients], order="F"), np.exp(points[:, -1].mean())
    centre, basis = coefficients.mean(axis=0), posterior.basis
    coefficients -= centre
    root = linalg.qr(coefficients, overwrite_a=True, mode="raw", check_finite=False)[1].T / np.sqrt(len(points))
    # In whitened terms V is the identity, and the symmetric square root is the same for any units of the columns.
    by_data, by_prior = basis.triangle @ root / scale, posterior.prior.root @ root
    products = basis.cross_products([posterior.likelihood.weights[None]])
    values, vectors = np.linalg.eigh(tau * (1 - tau) * by_data.T @ products @ by_data + by_prior.T @ by_prior)
    stretched = root @ (vectors * np.sqrt(values)) @ vectors.T
    return Sandwich(centre, linalg.solve_triangular(root.T, stretched.T).T)
