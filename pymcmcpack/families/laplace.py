"""The asymmetric Laplace distribution, whose location is its tau quantile (Yu and Moyeed 2001)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.elementary import exp, logistic, rows, softplus, where
from pymcmcpack.families.base import Family
from pymcmcpack.families.responses import numbers, require_variation
from pymcmcpack.formula.design import Response
from pymcmcpack.layout import Block


@dataclass(frozen=True)
class AsymmetricLaplace(Family):
    """y holds the value, and the loss for each unit of a residual above zero and below it."""

    name = "asymmetric_laplace"
    discrete = False
    concave_power = -1.0
    tau: float = 0.5
    scale: float | None = None  # None makes it a parameter

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        log_scale = phi[0] if len(phi) else 0.0
        inverse_scale = exp(-log_scale)
        for i in rows(eta):
            residual, above, below = y[0, i] - eta[0, i], y[1, i], y[2, i]
            slope = where(residual > 0.0, above, -below) * inverse_scale
            out[0, i] = -slope * residual - log_scale
            if slopes:
                out[1, i], out[2, i] = slope, slope * residual - 1.0  # the second is scratch if the scale is fixed

    @classmethod
    def for_response(cls, response: Response, **settings: Any) -> Any:
        require_variation(response)
        return cls(**settings)

    def encode(self, response: Response) -> Floats:
        values, losses = numbers(response), np.array([self.tau, 1 - self.tau]) / (self.scale or 1.0)
        return np.vstack([values, np.outer(losses, np.ones(len(values)))])

    def constant(self, y: Floats) -> Floats:
        return np.full(y.shape[1], np.log(self.tau * (1 - self.tau) / (self.scale or 1.0)))

    def mean_loss(self, residuals: Floats, weights: Floats | None) -> float:
        """The scale that fits best."""
        return float(np.average(residuals * (self.tau - (residuals < 0)), weights=weights))

    def rough_predictor(self, y: Floats) -> Floats:
        return y[:1]

    def rough_extras(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return np.log([max(self.mean_loss(y[0] - eta[0], weights), 1e-6 * y[0].std()) or 1.0])[: self.extras]

    def _scale(self, phi: Floats) -> Any:
        return np.exp(phi[0]) if self.scale is None else self.scale

    def unit(self, phi: Floats) -> float:
        return float(self._scale(phi)) / (self.tau * (1 - self.tau))

    def most_flat_coefficients(self, y: Floats, weights: Floats, forms: Floats) -> float:
        return weights.sum() - forms[0, 0] if self.extras else np.inf

    def rounded(self, width: float) -> Family:
        return _Rounded(self.tau, self.scale, width)

    @property
    def extra_blocks(self) -> tuple[Block, ...]:
        return (Block("scale"),) if self.scale is None else ()

    def mean(self, eta: Floats, phi: Floats) -> Floats:
        """The quantile, which is all that the model claims to describe."""
        return eta[0]

    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        up, down = rng.standard_exponential((2, *eta[0].shape))
        return eta[0] + self._scale(phi) * (up / self.tau - down / (1 - self.tau))

    def facts(self) -> dict[str, str]:
        return {"quantile": f"{self.tau:g}"}

    def equations(self, latex: bool) -> list[str]:
        if latex:
            scale = r"\sigma" if self.scale is None else f"{self.scale:g}"
            return [rf"y \sim \mathrm{{AsymmetricLaplace}}(\eta, {scale}, \tau = {self.tau:g})"]
        return [f"y ~ AsymmetricLaplace(eta, {self.scale or 'scale'}, tau = {self.tau:g})"]


@dataclass(frozen=True)
class _Rounded(AsymmetricLaplace):
    """Stands in, in NumPy only, during the search for the mode."""

    width: float = 1.0

    def log_density(self, y: Floats, eta: Floats, phi: Floats, slopes: bool = False) -> Floats:
        log_scale = phi[0] if len(phi) else 0.0
        above, below = y[1:, :, None] * np.exp(-log_scale)
        residual = y[0, :, None] - eta[0]
        loss = above * residual + (above + below) * self.width * softplus(-residual / self.width)
        if not slopes:
            return -loss - log_scale
        slope = above - (above + below) * logistic(-residual / self.width)
        return np.array([-loss - log_scale, slope, loss - 1][: 2 + len(phi)])

    def difference_step(self, phi: Floats, rows: int) -> float:
        return 0.01 * self.width
