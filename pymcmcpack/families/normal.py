"""A normal response with one variance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.elementary import exp, rows
from pymcmcpack.families.base import Family
from pymcmcpack.families.responses import numbers, require_variation
from pymcmcpack.formula.design import Response
from pymcmcpack.jit import inline
from pymcmcpack.layout import Block

LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


@inline
def normal_terms(residual: Any, log_variance: Any, precision: Any) -> tuple[Any, Any, Any]:
    """The log density less its constant, and its derivatives by the mean and by the log variance."""
    slope = residual * precision
    return -0.5 * (log_variance + residual * slope), slope, 0.5 * (residual * slope - 1.0)


@dataclass(frozen=True)
class Normal(Family):
    name = "normal"
    discrete = False
    least_squares = True

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        log_variance, precision = phi[0], exp(-phi[0])
        for i in rows(eta):
            out[0, i], by_mean, by_log_variance = normal_terms(y[0, i] - eta[0, i], log_variance, precision)
            if slopes:
                out[1, i], out[2, i] = by_mean, by_log_variance

    @classmethod
    def for_response(cls, response: Response, **settings: Any) -> Any:
        require_variation(response)
        return cls(**settings)

    def encode(self, response: Response) -> Floats:
        return numbers(response)[None].copy()

    def constant(self, y: Floats) -> Floats:
        return np.full(y.shape[1], -LOG_ROOT_TWO_PI)

    def rough_predictor(self, y: Floats) -> Floats:
        return y[:1]

    def rough_extras(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        spread = np.average((y[0] - eta[0]) ** 2, weights=weights)
        return np.log([max(spread, 1e-12 * y[0].var()) or 1.0])

    def unit(self, phi: Floats) -> float:
        return float(np.exp(phi[0] / 2))

    @property
    def is_conjugate(self) -> bool:
        return type(self) is Normal

    @property
    def extra_blocks(self) -> tuple[Block, ...]:
        return (Block("sigma2"),)

    def mean(self, eta: Floats, phi: Floats) -> Floats:
        return eta[0]

    def variance(self, eta: Floats, phi: Floats) -> Floats:
        return np.broadcast_to(np.exp(phi[0]), eta[0].shape)

    def latent_variance(self, eta: Floats, phi: Floats) -> Floats:
        return self.variance(eta, phi)

    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        variance, drawn = self.latent_variance(eta, phi), rng.standard_normal(eta[0].shape)
        drawn *= np.sqrt(variance if variance.strides[0] else variance[:1])  # one root a draw where rows share it
        drawn += eta[0]
        return drawn

    def equations(self, latex: bool) -> list[str]:
        return [r"y \sim \mathrm{N}(\eta, \sigma^2)" if latex else "y ~ N(eta, sigma2)"]
