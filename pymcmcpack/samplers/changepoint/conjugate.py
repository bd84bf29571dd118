"""Regimes with one parameter and a conjugate prior, for which everything is exact and costs the same at any length."""

import math
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.elementary import exp, softplus
from pymcmcpack.jit import helper


class Conjugate(NamedTuple):
    """theta is the log of a Poisson rate with a gamma prior, or the logit of a chance with a beta prior."""

    sums: Floats  # (rows + 1, 2): running totals of the events, and of the exposure or the failures
    prior: Floats  # the prior, as the same two totals
    is_rate: bool
    scratch: Floats

    def approximate(self, start: int, stop: int, fit: Floats) -> float:
        return _log_evidence(self, start, stop)

    def propose(self, rng: np.random.Generator, start: int, stop: int, fit: Floats, theta: Floats) -> None:
        theta[0] = _draw(self, rng, start, stop)

    def likelihood(self, start: int, stop: int, theta: Floats) -> float:
        return _log_likelihood(self, start, stop, theta[0])

    def excess(self, start: int, stop: int, fit: Floats, theta: Floats) -> float:
        return _log_evidence(self, start, stop) - _log_likelihood(self, start, stop, theta[0])

    def refresh(self, rng: np.random.Generator, start: int, stop: int, fit: Floats, theta: Floats, now: float) -> float:
        theta[0] = _draw(self, rng, start, stop)
        return _log_likelihood(self, start, stop, theta[0])


@helper
def _totals(model: Any, start: int, stop: int) -> tuple[float, float]:
    return model.sums[stop, 0] - model.sums[start, 0], model.sums[stop, 1] - model.sums[start, 1]


@helper
def _log_likelihood(model: Any, start: int, stop: int, theta: float) -> float:
    events, others = _totals(model, start, stop)
    return events * theta - (others * exp(theta) if model.is_rate else (events + others) * softplus(theta))


@helper
def _log_evidence(model: Any, start: int, stop: int) -> float:
    events, others = _totals(model, start, stop)
    first, second = model.prior[0], model.prior[1]
    return _log_integral(model.is_rate, first + events, second + others) - _log_integral(model.is_rate, first, second)


@helper
def _log_integral(is_rate: bool, first: float, second: float) -> float:
    if is_rate:
        return math.lgamma(first) - first * math.log(second)
    return math.lgamma(first) + math.lgamma(second) - math.lgamma(first + second)


@helper
def _draw(model: Any, rng: np.random.Generator, start: int, stop: int) -> float:
    events, others = _totals(model, start, stop)
    first, second = model.prior[0] + events, model.prior[1] + others
    return log_gamma_draw(rng, first) - (math.log(second) if model.is_rate else log_gamma_draw(rng, second))


@helper
def log_gamma_draw(rng: np.random.Generator, shape: float) -> float:
    """The log of a standard gamma draw, which a tiny shape can't make underflow."""
    return math.log(rng.standard_gamma(shape + 1.0)) + math.log(1.0 - rng.random()) / shape
