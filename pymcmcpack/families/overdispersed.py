"""MCMCpack's hierarchical logit and Poisson, in which each row's eta has a normal error of variance sigma2.

The sampler treats those errors as effects of the plain family, whose log density is given them. These classes serve
afterwards, for rows whose errors are unknown.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from pymcmcpack.arrays import Floats
from pymcmcpack.families.base import Family
from pymcmcpack.families.binomial import Logit
from pymcmcpack.families.poisson import Poisson
from pymcmcpack.layout import Block


@dataclass(frozen=True)
class _Overdispersed(Family):
    row_effects = "overdispersion"

    @property
    def extra_blocks(self) -> tuple[Block, ...]:
        return (Block("sigma2"),)

    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        known = np.full_like(phi, -np.inf)
        return super().simulate(rng, rng.normal(eta, np.exp(phi[0] / 2)), known, y)  # type: ignore[safe-super]

    def equations(self, latex: bool) -> list[str]:
        *response, link = super().equations(latex)  # type: ignore[safe-super]
        return [*response, f"{link} + e", r"e \sim \mathrm{N}(0, \sigma^2)" if latex else "e ~ N(0, sigma2)"]


@dataclass(frozen=True)
class OverdispersedPoisson(_Overdispersed, Poisson):
    name = "overdispersed_poisson"

    def mean(self, eta: Floats, phi: Floats) -> Floats:
        return np.exp(eta[0] + np.exp(phi[0]) / 2)

    def variance(self, eta: Floats, phi: Floats) -> Floats:
        mean = self.mean(eta, phi)
        return mean + mean**2 * np.expm1(np.exp(phi[0]))


@dataclass(frozen=True)
class OverdispersedLogit(_Overdispersed, Logit):
    name = "overdispersed_logit"

    def mean(self, eta: Floats, phi: Floats) -> Floats:
        sd = np.exp(phi[0] / 2)
        nodes, weights = hermegauss(24 if sd.any() else 1)
        total: Any = sum(
            weight * self.link.cdf(eta[0] + node * sd) for node, weight in zip(nodes, weights, strict=True)
        )
        return total / weights.sum()

    def latent_variance(self, eta: Floats, phi: Floats) -> Floats:
        return super().latent_variance(eta, phi) + np.exp(phi[0])
