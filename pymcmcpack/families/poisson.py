"""Poisson counts with a log link."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.elementary import exp, rows
from pymcmcpack.families.base import Escape, Family
from pymcmcpack.families.responses import counts, numbers
from pymcmcpack.formula.design import Response


@dataclass(frozen=True)
class CountFamily(Family):
    """Counts whose mean is exp(eta)."""

    def observed(self, response: Response) -> Floats:
        advice = "To model a rate, give the count as the response and add offset(log(exposure)) to the formula."
        return counts(response, numbers(response), advice)

    def rough_predictor(self, y: Floats) -> Floats:
        return np.log(y[:1] + 0.5)

    def mean(self, eta: Floats, phi: Floats) -> Floats:
        return np.exp(eta[0])

    def escapes(self, y: Floats) -> list[Escape]:
        return [(np.full(y.shape[1], True), [-1.0]), (y[0] > 0, [1.0])]


@dataclass(frozen=True)
class Poisson(CountFamily):
    name = "poisson"
    averages = True

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        for i in rows(eta):
            mean = exp(eta[0, i])
            out[0, i] = y[0, i] * eta[0, i] - mean - y[1, i]
            if slopes:
                out[1, i] = y[0, i] - mean

    def encode(self, response: Response) -> Floats:
        # Each row's maximum is taken off inside `evaluate`, so that huge counts don't swamp the sum.
        count = self.observed(response)
        return np.array([count, special.xlogy(count, count) - count])

    def constant(self, y: Floats) -> Floats:
        return y[1] - special.gammaln(y[0] + 1)

    def variance(self, eta: Floats, phi: Floats) -> Floats:
        return self.mean(eta, phi)

    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        return rng.poisson(self.mean(eta, phi)).astype(float)

    def equations(self, latex: bool) -> list[str]:
        if latex:
            return [r"y \sim \mathrm{Poisson}(\mu)", r"\log \mu = \eta"]
        return ["y ~ Poisson(mu)", "log(mu) = eta"]
