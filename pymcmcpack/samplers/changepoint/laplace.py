"""Regimes of any family with one linear predictor, proposed from a t about each segment's mode."""

import math
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.jit import helper, span
from pymcmcpack.priors.positive import log_scale_density, log_scale_slope
from pymcmcpack.samplers.linear_algebra import cholesky, solve_lower, solve_transposed

_STEP = 1e-5  # over which a difference of slopes gives the curvature
_LEAST_CURVATURE = 0.1  # of an extra, whose log density need not be concave
VECTORS = 3  # in the scratch


class Laplace(NamedTuple):
    """theta is the coefficients, whose prior is N(0, I), and then the family's extras.

    A fit holds the Cholesky factor of the curvature, and then the mode as its last row.
    """

    X: Floats  # (tiles, coefficients, rows in a tile)
    y: Floats  # (tiles, parts, rows in a tile)
    offset: Floats  # (tiles, rows in a tile)
    forms: Floats  # the extras' priors
    guess: Floats  # a theta that is fair for the whole series
    evaluate: Any  # `Family.compiled`
    eta: Floats
    out: Floats  # (2, the family's output rows, rows in a tile)
    scratch: Floats  # (VECTORS, parameters)

    def approximate(self, start: int, stop: int, fit: Floats) -> float:
        size = len(self.guess)
        mode, step, trial = fit[size], self.scratch[0], self.scratch[1]
        height, fair = _log_posterior(self, start, stop, mode), _log_posterior(self, start, stop, self.guess)
        if not height >= fair:
            height = fair
            _move(mode, self.guess, 0.0, self.guess)
        for _ in range(100):
            _differentiate(self, start, stop, mode, step, fit)
            solve_lower(fit, 0, size, step)
            decrement = _squared_length(step)
            solve_transposed(fit, 0, size, step)
            if not decrement > 1e-4:
                break
            reach, new = 2.0, -np.inf
            while not new > height and reach > 1e-18:
                reach /= 2
                _move(trial, mode, reach, step)
                new = _log_posterior(self, start, stop, trial)
            if not new > height:
                break
            height = new
            _move(mode, mode, reach, step)
        return height + size / 2 * math.log(2 * math.pi) - _log_determinant(fit)

    def propose(self, rng: np.random.Generator, start: int, stop: int, fit: Floats, theta: Floats) -> None:
        df = _degrees_of_freedom(len(theta))
        _draw_direction(rng, fit, theta)
        _move(theta, fit[-1], math.sqrt(df / 2 / rng.standard_gamma(df / 2)), theta)

    def likelihood(self, start: int, stop: int, theta: Floats) -> float:
        return _log_likelihood(self, start, stop, theta)

    def excess(self, start: int, stop: int, fit: Floats, theta: Floats) -> float:
        return _excess(self, fit, theta)

    def refresh(self, rng: np.random.Generator, start: int, stop: int, fit: Floats, theta: Floats, now: float) -> float:
        """An elliptical slice step about the t (Nishihara, Murray and Adams 2014), which moves however poor it is."""
        size, df = len(theta), _degrees_of_freedom(len(theta))
        along, across, trial = self.scratch[0], self.scratch[1], self.scratch[2]
        spread = math.sqrt((df + _distance(fit, theta)) / 2 / rng.standard_gamma((df + size) / 2))
        _move(along, theta, -1.0, fit[-1])
        _draw_direction(rng, fit, across)
        level = now + _excess(self, fit, theta) + math.log(1.0 - rng.random())
        angle = 2 * math.pi * rng.random()
        low, high = angle - 2 * math.pi, angle
        for _ in range(100):
            _move(trial, fit[-1], math.cos(angle), along)
            _move(trial, trial, math.sin(angle) * spread, across)
            new = _log_likelihood(self, start, stop, trial)
            if new + _excess(self, fit, trial) > level:
                _move(theta, trial, 0.0, trial)
                return new
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = low + (high - low) * rng.random()
        return now


@helper
def _degrees_of_freedom(size: int) -> float:
    return 5.0 + 2.0 * size


@helper
def _move(target: Floats, origin: Floats, amount: float, direction: Floats) -> None:
    for i in range(len(target)):
        target[i] = origin[i] + amount * direction[i]


@helper
def _squared_length(vector: Floats) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += vector[i] ** 2
    return total


@helper
def _log_determinant(factor: Floats) -> float:
    total = 0.0
    for i in range(factor.shape[1]):
        total += math.log(factor[i, i])
    return total


@helper
def _draw_direction(rng: np.random.Generator, fit: Floats, direction: Floats) -> None:
    for i in range(len(direction)):
        direction[i] = rng.standard_normal()
    solve_transposed(fit, 0, len(direction), direction)


@helper
def _distance(fit: Floats, theta: Floats) -> float:
    """From the mode, squared, in posterior sds."""
    total = 0.0
    for j in range(len(theta)):
        whitened = 0.0
        for i in range(j, len(theta)):
            whitened += fit[i, j] * (theta[i] - fit[-1, i])
        total += whitened**2
    return total


@helper
def _excess(model: Any, fit: Floats, theta: Floats) -> float:
    size, df = len(theta), _degrees_of_freedom(len(theta))
    constant = math.lgamma((df + size) / 2) - math.lgamma(df / 2) - size / 2 * math.log(df * math.pi)
    proposal = constant + _log_determinant(fit) - (df + size) / 2 * math.log1p(_distance(fit, theta) / df)
    return _log_prior(model, theta) - proposal


@helper
def _log_prior(model: Any, theta: Floats) -> float:
    size = model.X.shape[1]
    total = -0.5 * (_squared_length(theta[:size]) + size * math.log(2 * math.pi))
    for extra in range(len(model.forms)):
        total += log_scale_density(model.forms[extra], theta[size + extra]) + model.forms[extra, -1]
    return total


@helper
def _log_posterior(model: Any, start: int, stop: int, theta: Floats) -> float:
    return _log_prior(model, theta) + _log_likelihood(model, start, stop, theta)


@helper
def _predict(model: Any, tile: int, start: int, stop: int, theta: Floats) -> range:
    """Write a tile's eta, and return those of its rows that are in the segment."""
    X, eta, width = model.X, model.eta, model.X.shape[2]
    for i in span(width):
        eta[0, i] = model.offset[tile, i]
    for j in span(X.shape[1]):
        coefficient = theta[j]
        for i in span(width):
            eta[0, i] += coefficient * X[tile, j, i]
    return range(np.uint64(max(start - tile * width, 0)), np.uint64(min(stop - tile * width, width)))


@helper
def _log_likelihood(model: Any, start: int, stop: int, theta: Floats) -> float:
    _, size, width = model.X.shape
    out, total = model.out[0], 0.0
    for tile in range(start // width, (stop - 1) // width + 1):
        inside = _predict(model, tile, start, stop, theta)
        model.evaluate(model.y[tile], model.eta, theta[size:], out, False)
        for i in inside:
            total += out[0, i]
    return total


@helper
def _differentiate(model: Any, start: int, stop: int, theta: Floats, gradient: Floats, factor: Floats) -> None:
    """The log posterior's gradient, and the Cholesky factor of its curvature."""
    X, out, moved, phi = model.X, model.out[0], model.out[1], model.scratch[2, model.X.shape[1] :]
    _, size, width = X.shape
    for j in range(len(theta)):
        for k in range(len(theta)):
            factor[j, k] = j == k
        gradient[j] = -theta[j]
        if j >= size:
            gradient[j] = log_scale_slope(model.forms[j - size], theta[j])
            factor[j, j] = (gradient[j] - log_scale_slope(model.forms[j - size], theta[j] + _STEP)) / _STEP
    for tile in range(start // width, (stop - 1) // width + 1):
        inside = _predict(model, tile, start, stop, theta)
        model.evaluate(model.y[tile], model.eta, theta[size:], out, True)
        for extra in range(len(phi)):
            _move(phi, theta[size:], 0.0, theta[size:])
            phi[extra] += _STEP
            model.evaluate(model.y[tile], model.eta, phi, moved, True)
            for i in inside:
                gradient[size + extra] += out[2 + extra, i]
                factor[size + extra, size + extra] += (out[2 + extra, i] - moved[2 + extra, i]) / _STEP
                for k in range(size):
                    factor[size + extra, k] += (out[1, i] - moved[1, i]) / _STEP * X[tile, k, i]
        for i in span(width):
            model.eta[0, i] += _STEP
        model.evaluate(model.y[tile], model.eta, theta[size:], moved, True)
        for j in range(size):
            slope = 0.0
            for i in inside:
                slope += out[1, i] * X[tile, j, i]
            gradient[j] += slope
            for k in range(j + 1):
                curvature = 0.0
                for i in inside:
                    curvature += (out[1, i] - moved[1, i]) * X[tile, j, i] * X[tile, k, i]
                factor[j, k] += curvature / _STEP
    cholesky(factor, 0, len(theta))
    for j in range(size, len(theta)):
        if not factor[j, j] ** 2 > _LEAST_CURVATURE:
            factor[j, j] = math.sqrt(_LEAST_CURVATURE)
