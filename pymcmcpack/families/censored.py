"""A normal response that is seen only between two limits (Tobin 1958)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.elementary import exp, inverse_mills_ratio, log_normal_cdf, rows, where
from pymcmcpack.families.base import Escape
from pymcmcpack.families.links import NORMAL_PEAK
from pymcmcpack.families.normal import Normal, normal_terms
from pymcmcpack.families.responses import numbers
from pymcmcpack.formula.design import Response


@dataclass(frozen=True)
class CensoredNormal(Normal):
    """y holds the value, moved to any limit that it passes, and the side beyond which it lies: -1, 0 or 1."""

    least_squares = False
    name = "tobit"
    concave_power = -0.5
    below: float | None = None
    above: float | None = None

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        log_variance, inverse_sd = phi[0], exp(-0.5 * phi[0])
        for i in rows(eta):
            residual, side = y[0, i] - eta[0, i], y[1, i]
            density, by_mean, by_log_variance = normal_terms(residual, log_variance, inverse_sd * inverse_sd)
            beyond = -side * residual * inverse_sd
            out[0, i] = where(side == 0.0, density, log_normal_cdf(beyond))
            if slopes:
                hazard = inverse_mills_ratio(beyond)
                out[1, i] = where(side == 0.0, by_mean, side * inverse_sd * hazard)
                out[2, i] = where(side == 0.0, by_log_variance, -0.5 * beyond * hazard)

    @classmethod
    def for_response(cls, response: Response, **settings: Any) -> Any:
        family = cls(**settings)
        if family.encode(response)[1].all():
            raise ValueError(
                f"Every value of `{response.name}` is censored, being at or beyond `below={family.limits[0]:g}` or "
                f"`above={family.limits[1]:g}`. Check those limits, or model which side a row is on with mcmc_probit."
            )
        return super().for_response(response, **settings)

    @property
    def limits(self) -> tuple[float, float]:
        return -math.inf if self.below is None else self.below, math.inf if self.above is None else self.above

    def encode(self, response: Response) -> Floats:
        values, (below, above) = numbers(response), self.limits
        return np.array([values.clip(below, above), (values >= above).astype(float) - (values <= below)])

    def constant(self, y: Floats) -> Floats:
        return super().constant(y) * (y[1] == 0)

    def escapes(self, y: Floats) -> list[Escape]:
        return [(y[1] >= 0, [1.0]), (y[1] <= 0, [-1.0])]

    def most_flat_coefficients(self, y: Floats, weights: Floats, forms: Floats) -> float:
        return weights @ (y[1] == 0) + 2 * (forms[0, 2] - forms[0, 0])

    def _moments(self, eta: Floats, phi: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of the censored value."""
        sd = np.exp(phi[0] / 2)
        nearest = eta[0].clip(*self.limits)  # moments are taken about this, so that nothing large cancels
        shift = (eta[0] - nearest) / sd
        low, high = (((limit - eta[0]) / sd).clip(-1e10, 1e10) for limit in self.limits)
        under, over = special.ndtr(low), special.ndtr(-high)
        at_low, at_high = (NORMAL_PEAK * np.exp(-0.5 * z * z) for z in (low, high))
        inside, low, high = 1 - under - over, low + shift, high + shift
        first = low * under + high * over + shift * inside + at_low - at_high
        second = low**2 * under + high**2 * over + (1 + shift**2) * inside
        second += (low + shift) * at_low - (high + shift) * at_high
        return nearest + sd * first, sd**2 * np.maximum(second - first**2, 0)

    def mean(self, eta: Floats, phi: Floats) -> Floats:
        return self._moments(eta, phi)[0]

    def variance(self, eta: Floats, phi: Floats) -> Floats:
        return self._moments(eta, phi)[1]

    def latent_variance(self, eta: Floats, phi: Floats) -> Floats:
        return super().variance(eta, phi)

    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        return super().simulate(rng, eta, phi).clip(*self.limits)

    @property
    def is_its_own_latent(self) -> bool:
        return False

    def equations(self, latex: bool) -> list[str]:
        below, above = (f"{limit:g}" for limit in self.limits)
        if latex:
            clipped = rf"y = \min(\max(y^*, {below}), {above})".replace("inf", r"\infty")
            return [r"y^* \sim \mathrm{N}(\eta, \sigma^2)", clipped]
        return ["y* ~ N(eta, sigma2)", f"y = min(max(y*, {below}), {above})"]
