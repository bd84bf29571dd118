"""Successes out of trials, with a logit or a probit link."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.elementary import exp, log, logistic, rows, scaled_normal_tail, small_log1p, softplus, where
from pymcmcpack.families.base import Escape, Family
from pymcmcpack.families.links import LOGIT, NORMAL_PEAK, PROBIT, Link
from pymcmcpack.families.responses import counts, refuse_rows, single_column
from pymcmcpack.formula.design import Response


@dataclass(frozen=True)
class Binomial(Family):
    """y holds the successes and the failures."""

    link: ClassVar[Link]
    averages = True
    labels: tuple[str, ...] = ()  # of a response given as two labels; the second is the event
    event: str = "1"

    @classmethod
    def for_response(cls, response: Response, **settings: Any) -> Self:
        if len(response.columns) > 1:
            return cls(event=response.columns[0])
        if response.levels and len(response.levels) != 2:
            raise ValueError(
                f"A binary response needs two labels, but `{response.name}` has {len(response.levels)}: "
                f"{listing(response.levels)}. Name the event, as in I({response.name} == {response.levels[-1]!r}), "
                "or use mcmc_oprobit or mcmc_mnl."
            )
        return cls(response.levels, response.levels[1]) if response.levels else cls()

    def encode(self, response: Response) -> Floats:
        if len(response.columns) == 2:
            advice = "Give cbind(successes, failures) as counts, not proportions."
            return np.array([counts(response, column, advice) for column in response.values.T])
        success = single_column(response)
        if response.levels:
            success = np.array([label == self.event for label in response.levels], float)[success.astype(int)]
        advice = (
            f"Name the event, as in I({response.name} == {success.max():g}), or give counts as "
            "cbind(successes, failures)."
        )
        refuse_rows(response, success, (success != 0) & (success != 1), "must be 0 or 1", advice)
        return np.array([success, 1 - success])

    def constant(self, y: Floats) -> Floats:
        both = (y > 0).all(axis=0)
        log_choose = np.zeros(y.shape[1])
        log_choose[both] = special.gammaln(y[:, both].sum(0) + 1) - special.gammaln(y[:, both] + 1).sum(0)
        return log_choose

    def rough_predictor(self, y: Floats) -> Floats:
        return self.link.quantile((y[:1] + 0.5) / (y.sum(axis=0) + 1))

    def escapes(self, y: Floats) -> list[Escape]:
        return [(y[0] > 0, [1.0]), (y[1] > 0, [-1.0])]

    def mean(self, eta: Floats, phi: Floats) -> Floats:
        return self.link.cdf(eta[0])

    def variance(self, eta: Floats, phi: Floats) -> Floats:
        probability = self.mean(eta, phi)
        return probability * (1 - probability)

    def latent_variance(self, eta: Floats, phi: Floats) -> Floats:
        return np.full(eta[0].shape, self.link.variance)

    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        trials = 1 if y is None else y.sum(axis=0).astype(int)[:, None]
        return rng.binomial(trials, self.mean(eta, phi)).astype(float)

    def facts(self) -> dict[str, str]:
        return {"event": self.event, "link": self.link.name}

    def equations(self, latex: bool) -> list[str]:
        if latex:
            return [r"y \sim \mathrm{Binomial}(n, \pi)", rf"\mathrm{{{self.link.name}}}(\pi) = \eta"]
        return ["y ~ Binomial(n, pi)", f"{self.link.name}(pi) = eta"]


@dataclass(frozen=True)
class Logit(Binomial):
    name = "logit"
    link = LOGIT

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        for i in rows(eta):
            x, successes, trials = eta[0, i], y[0, i], y[0, i] + y[1, i]
            out[0, i] = successes * x - trials * softplus(x)
            if slopes:
                out[1, i] = successes - trials * logistic(x)


@dataclass(frozen=True)
class Probit(Binomial):
    name = "probit"
    link = PROBIT

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        for i in rows(eta):
            x = eta[0, i]
            likely, unlikely = where(x > 0.0, y[0, i], y[1, i]), where(x > 0.0, y[1, i], y[0, i])
            tail, exponent = scaled_normal_tail(abs(x)), -0.5 * x * x
            bell = exp(exponent)
            out[0, i] = likely * small_log1p(-tail * bell) + unlikely * (log(tail) + exponent)
            if slopes:
                outward = (likely * bell / (1.0 - tail * bell) - unlikely / tail) * NORMAL_PEAK
                out[1, i] = where(x > 0.0, outward, -outward)

    def latent_residuals(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats) -> Floats:
        """Exact draws given responses of one trial, (rows, draws): normals cut off where the outcome would change."""
        side = 2 * y[0, :, None] - 1
        return -side * special.ndtri_exp(special.log_ndtr(side * eta[0]) - rng.standard_exponential(eta[0].shape))
