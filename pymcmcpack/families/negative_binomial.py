"""Poisson counts whose means are multiplied by Gamma(alpha, alpha) frailties, which are integrated out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.elementary import exp, log, log_ratio, rows, stirling_error, stirling_error_slope, where
from pymcmcpack.families.poisson import CountFamily
from pymcmcpack.formula.design import Response
from pymcmcpack.layout import Block

_FAR = 300.0  # beyond this the log density is linear in eta, and the mean would soon overflow


@dataclass(frozen=True)
class NegativeBinomial(CountFamily):
    name = "negbin"

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        # Stirling's formula turns the gamma functions into logs of ratios, which stay small for any count and alpha.
        alpha = exp(phi[0])
        shift = log_ratio(alpha + 1.0, alpha, 1.0)
        error = stirling_error(alpha + 1.0) + (alpha + 0.5) * shift - 1.0
        error_slope = alpha * (stirling_error_slope(alpha + 1.0) + shift) - (alpha + 0.5) / (alpha + 1.0)
        error_slope = where(alpha > 1.0, alpha * stirling_error_slope(alpha), error_slope)
        for i in rows(eta):
            capped = where(eta[0, i] < _FAR, eta[0, i], _FAR)
            held = where(capped > -_FAR, capped, -_FAR)
            count, mean = y[0, i], exp(held)
            shape, rate, some = alpha + count, alpha + mean, count > 0.0
            log_frailty = log_ratio(shape, rate, count - mean) - (eta[0, i] - capped)
            by_count = count * (log(shape / rate * mean / count) + (capped - held)) - 0.5 * log(shape / alpha)
            out[0, i] = alpha * log_frailty + where(some, by_count + stirling_error(shape) - error, 0.0)
            if slopes:
                excess = (count - mean) / rate
                by_gammas = 0.5 * count / shape + alpha * stirling_error_slope(shape) - error_slope
                out[1, i] = alpha * excess
                out[2, i] = alpha * (log_frailty - excess) + where(some, by_gammas, 0.0)

    def encode(self, response: Response) -> Floats:
        return self.observed(response)[None]

    def constant(self, y: Floats) -> Floats:
        count = np.maximum(y[0], 1)
        return np.sign(y[0]) * (-0.5 * np.log(2 * np.pi * count) - stirling_error(count))

    def rough_extras(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        spread = np.average((self.rough_predictor(y) - eta)[0] ** 2, weights=weights)
        return -np.log([np.clip(spread, 0.01, 1.0)])

    def most_flat_coefficients(self, y: Floats, weights: Floats, forms: Floats) -> float:
        return weights @ (y[0] > 0) + forms[0, 0]

    @property
    def extra_blocks(self) -> tuple[Block, ...]:
        return (Block("alpha"),)

    def variance(self, eta: Floats, phi: Floats) -> Floats:
        mean = self.mean(eta, phi)
        return mean + mean**2 / np.exp(phi[0])

    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        alpha = np.exp(phi[0])
        return rng.poisson(rng.gamma(alpha, self.mean(eta, phi) / alpha)).astype(float)

    def frailties(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats) -> Floats:
        """Exact draws given the counts, (rows, draws)."""
        alpha = np.exp(phi[0])
        return rng.standard_gamma(alpha + y[0, :, None]) / (alpha + self.mean(eta, phi))

    def equations(self, latex: bool) -> list[str]:
        if latex:
            return [r"y \sim \mathrm{Poisson}(\nu \mu)", r"\nu \sim \mathrm{Gamma}(\alpha, \alpha)", r"\log \mu = \eta"]
        return ["y ~ Poisson(frailty * mu)", "frailty ~ Gamma(alpha, alpha)", "log(mu) = eta"]
