"""Normal regimes, from running cross-products, so that a segment costs the same at any length.

Given the variance, the coefficients are drawn or integrated out exactly. The variance is proposed from two inverse
gammas: where the coefficients' prior disagrees with the data, its posterior has a mode that believes each.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.elementary import logistic, softplus
from pymcmcpack.jit import helper
from pymcmcpack.samplers.changepoint.conjugate import log_gamma_draw
from pymcmcpack.samplers.linear_algebra import cholesky, solve_lower, solve_transposed

_LEAST_SHAPE = 0.15  # with no more rows than coefficients the log variance is spread widely, but not without limit
SHAPE, SCALE, LOG_MASS = range(3)  # the columns of a fit, which has a row for each inverse gamma


class Linear(NamedTuple):
    """theta is the coefficients, whose prior is N(mean, I), and then the log variance."""

    sums: Floats  # (rows + 1, entries): running totals of the lower triangle of [X y]'[X y], row by row
    mean: Floats
    shape: float  # of the variance's inverse gamma prior
    scale: float
    small_variance: float  # from which to seek the mode that believes the data
    scratch: Floats  # (coefficients + 2, coefficients): a Cholesky factor and two vectors

    def approximate(self, start: int, stop: int, fit: Floats) -> float:
        at_prior_mean = (2 * self.scale + _squares(self, start, stop, self.mean)) / (2 * self.shape + stop - start)
        _find_mode(self, start, stop, self.small_variance, fit[0])
        _find_mode(self, start, stop, at_prior_mean, fit[1])
        gap = fit[1, LOG_MASS] - fit[0, LOG_MASS]
        if abs(math.log(fit[0, SCALE] * fit[1, SHAPE] / (fit[1, SCALE] * fit[0, SHAPE]))) < 1.0:  # the same mode
            return max(fit[0, LOG_MASS], fit[1, LOG_MASS])
        return fit[0, LOG_MASS] + softplus(gap)

    def propose(self, rng: np.random.Generator, start: int, stop: int, fit: Floats, theta: Floats) -> None:
        mode = 1 if rng.random() < logistic(fit[1, LOG_MASS] - fit[0, LOG_MASS]) else 0
        theta[-1] = math.log(fit[mode, SCALE]) - log_gamma_draw(rng, fit[mode, SHAPE])
        _draw_coefficients(self, rng, start, stop, theta)

    def likelihood(self, start: int, stop: int, theta: Floats) -> float:
        return _log_likelihood(self, start, stop, theta)

    def excess(self, start: int, stop: int, fit: Floats, theta: Floats) -> float:
        gap = fit[1, LOG_MASS] - fit[0, LOG_MASS]
        first = _log_inverse_gamma(fit[0, SHAPE], fit[0, SCALE], theta[-1]) - softplus(gap)
        second = _log_inverse_gamma(fit[1, SHAPE], fit[1, SCALE], theta[-1]) - softplus(-gap)
        proposal = max(first, second) + softplus(-abs(first - second))
        return _integrate(self, start, stop, theta[-1]) - proposal - _log_likelihood(self, start, stop, theta)

    def refresh(self, rng: np.random.Generator, start: int, stop: int, fit: Floats, theta: Floats, now: float) -> float:
        scale = self.scale + _squares(self, start, stop, theta) / 2
        theta[-1] = math.log(scale) - log_gamma_draw(rng, self.shape + (stop - start) / 2)
        _draw_coefficients(self, rng, start, stop, theta)
        return _log_likelihood(self, start, stop, theta)


@helper
def _log_inverse_gamma(shape: float, scale: float, log_variance: float) -> float:
    return shape * (math.log(scale) - log_variance) - scale * math.exp(-log_variance) - math.lgamma(shape)


@helper
def _squares(model: Any, start: int, stop: int, coefficients: Floats) -> float:
    size, entry, total = len(model.mean), 0, 0.0
    for i in range(size + 1):
        own, cross = coefficients[i] if i < size else -1.0, 0.0
        for j in range(i):
            cross += (model.sums[stop, entry + j] - model.sums[start, entry + j]) * coefficients[j]
        total += own * (2 * cross + own * (model.sums[stop, entry + i] - model.sums[start, entry + i]))
        entry += i + 1
    return max(total, 0.0)


@helper
def _log_likelihood(model: Any, start: int, stop: int, theta: Floats) -> float:
    return -0.5 * ((stop - start) * theta[-1] + _squares(model, start, stop, theta) * math.exp(-theta[-1]))


@helper
def _integrate(model: Any, start: int, stop: int, log_variance: float) -> float:
    """log p(y, log variance). It leaves the coefficients' precision, factored, and their mean in the scratch."""
    size, precision, entry = len(model.mean), math.exp(-log_variance), 0
    factor, centre = model.scratch, model.scratch[size]
    for i in range(size + 1):
        for j in range(min(i + 1, size)):
            model.scratch[i, j] = precision * (model.sums[stop, entry + j] - model.sums[start, entry + j])
        entry += i + 1
    for i in range(size):
        factor[i, i] += 1.0
        centre[i] += model.mean[i]
    total = _log_inverse_gamma(model.shape, model.scale, log_variance) - cholesky(factor, 0, size)
    solve_lower(factor, 0, size, centre)
    solve_transposed(factor, 0, size, centre)
    for i in range(size):
        total -= 0.5 * (centre[i] - model.mean[i]) ** 2
    return total - 0.5 * ((stop - start) * log_variance + precision * _squares(model, start, stop, centre))


@helper
def _draw_coefficients(model: Any, rng: np.random.Generator, start: int, stop: int, theta: Floats) -> None:
    size = len(model.mean)
    _integrate(model, start, stop, theta[-1])
    for i in range(size):
        theta[i] = rng.standard_normal()
    solve_transposed(model.scratch, 0, size, theta)
    for i in range(size):
        theta[i] += model.scratch[size, i]


@helper
def _find_mode(model: Any, start: int, stop: int, variance: float, found: Floats) -> None:
    """Iterate on the inverse gamma whose log density has the same slope as the marginal one (MacKay 1992)."""
    size = len(model.mean)
    column = model.scratch[size + 1]
    for _ in range(20):
        log_variance = math.log(variance)
        height = _integrate(model, start, stop, log_variance)
        freedom = float(stop - start - size)  # plus the coefficients that the prior determines
        for i in range(size):
            for j in range(size):
                column[j] = i == j
            solve_lower(model.scratch, 0, size, column)
            for j in range(size):
                freedom += column[j] ** 2
        shape = max(model.shape + freedom / 2, _LEAST_SHAPE)
        scale = model.scale + _squares(model, start, stop, model.scratch[size]) / 2
        found[SHAPE], found[SCALE] = shape, scale
        found[LOG_MASS] = height - _log_inverse_gamma(shape, scale, log_variance)
        variance = scale / shape
        if shape * (math.log(variance) - log_variance) ** 2 < 0.01:
            break
