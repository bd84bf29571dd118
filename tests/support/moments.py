"""Comparisons of draws with known values, in Monte Carlo standard errors."""

import arviz as az
import numpy as np
import xarray as xr

STANDARD_ERRORS = 4.5


def effective_size(draws):
    draws = np.asarray(draws)
    flat = xr.Dataset({"v": (("chain", "draw", "k"), draws.reshape(*draws.shape[:2], -1))})
    return az.ess(flat, method="bulk")["v"].values


def assert_moments(draws, mean, sd=None, rounding=0.01):
    """`rounding` is the error of the reference itself, in posterior sds."""
    draws = np.asarray(draws)
    flat = draws.reshape(draws.shape[0] * draws.shape[1], -1)
    sizes, spread = effective_size(draws), flat.std(axis=0)
    assert (sizes > 200).all(), f"too few effective draws to judge: {sizes}"
    error = STANDARD_ERRORS / np.sqrt(sizes) + rounding
    np.testing.assert_array_less(abs(flat.mean(axis=0) - np.ravel(mean)) / spread, error)
    if sd is not None:
        excess = np.sqrt(((flat - flat.mean(axis=0)) ** 4).mean(axis=0) / spread**4 - 1)
        np.testing.assert_array_less(abs(spread / np.ravel(sd) - 1), error * np.maximum(excess / 2, 1))


def assert_same_posterior(first, second):
    """Two sets of (chain, draw, ...) draws have the same means and sds."""
    second = np.asarray(second)
    rounding = STANDARD_ERRORS * 0.42 / np.sqrt(np.minimum(effective_size(first), effective_size(second)))
    assert_moments(first, second.mean(axis=(0, 1)), second.std(axis=(0, 1)), rounding)
