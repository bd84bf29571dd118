"""Ordered categories: P(y <= c) = F(gamma_c - eta), with the first cutpoint fixed at 0.

The extras are the logs of the gaps between cutpoints.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.elementary import exp, log, logistic, rows, scaled_normal_tail, softplus, where
from pymcmcpack.exceptions import FormulaError
from pymcmcpack.families.base import Escape, Family
from pymcmcpack.families.links import LOGIT, NORMAL_PEAK, PROBIT, Link
from pymcmcpack.families.predictor import Predictor
from pymcmcpack.families.responses import categories, category_codes, draw_categories, warn_of_empty
from pymcmcpack.formula.design import Design, Response
from pymcmcpack.jit import inline
from pymcmcpack.layout import Block
from pymcmcpack.priors import PositivePrior
from pymcmcpack.priors.positive import LogScaleForm

_FAR = 1e30  # an end category's missing limit; infinity would make NaN of 0 * limit


@dataclass(frozen=True)
class FlatCutpoints(PositivePrior):
    """Flat on ordered cutpoints, which is flat on each gap."""

    def form(self) -> LogScaleForm:
        return LogScaleForm(power=1.0)

    def describe(self) -> dict[str, Any]:
        return {"distribution": "flat"}


@inline
def _write_limits(y: Any, phi: Any, out: Any) -> None:
    """Each row's lower and upper cutpoint, into the scratch rows. Selecting by passes beats a gather."""
    low, high = len(out) - 2, len(out) - 1
    for i in rows(y):
        out[low, i], out[high, i] = where(y[0, i] == 0.0, -_FAR, 0.0), where(y[0, i] == 0.0, 0.0, _FAR)
    cutpoint: Any = 0.0
    for gap in range(len(phi)):
        cutpoint, category = cutpoint + exp(phi[gap]), gap + 1.0
        for i in rows(y):
            out[low, i] = where(y[0, i] == category + 1.0, cutpoint, out[low, i])
            out[high, i] = where(y[0, i] == category, cutpoint, out[high, i])


@inline
def _write_gap_slopes(y: Any, phi: Any, out: Any) -> None:
    """From the slopes by eta and, in the last row, by the upper cutpoint. A gap lifts every category above it."""
    high = len(out) - 1
    for gap in range(len(phi)):
        width, category = exp(phi[gap]), gap + 1.0
        for i in rows(y):
            by_eta, by_upper = out[1, i], out[high, i]
            out[2 + gap, i] = width * where(y[0, i] > category, -by_eta, where(y[0, i] == category, by_upper, 0.0))


@dataclass(frozen=True)
class Ordinal(Family):
    """y is the position of the row's label."""

    link: ClassVar[Link]
    concave_power = 1.0
    labels: tuple[str, ...] = ()

    @classmethod
    def for_response(cls, response: Response, **settings: Any) -> Self:
        if response.kind == "text":
            raise ValueError(
                f"The response `{response.name}` is text ({listing(response.levels, 5)}), which has no order. Make it "
                f"an ordered categorical: pd.Categorical(data[{response.name!r}], categories=[...], ordered=True)."
            )
        labels = categories(response)
        values = np.unique(response.values)
        if response.kind == "number" and not (values % 1).any() and np.diff(values).min() == 1:
            scale = np.arange(values[0], min(values[-1], values[0] + 1000))
            if len(skipped := np.setdiff1d(scale, values)):
                warn_of_empty(response, skipped.astype(int))
        return cls(labels)

    def encode(self, response: Response) -> Floats:
        return category_codes(response, self.labels)[None]

    def predictor(self, design: Design) -> Predictor:
        if "Intercept" not in design.X.columns:
            raise FormulaError(
                "An ordinal model fixes its first cutpoint at 0, so it needs an intercept. Take the `0 +` or `- 1` "
                f"out of {design.formula!r}."
            )
        return super().predictor(design)

    def _marginal_cutpoints(self, y: Floats, weights: Floats | None = None) -> Floats:
        counts = np.bincount(y[0].astype(int), weights, len(self.labels)) + 0.5
        return self.link.quantile(counts.cumsum()[:-1] / counts.sum())

    def rough_predictor(self, y: Floats) -> Floats:
        cutpoints = self._marginal_cutpoints(y)
        edges = np.r_[cutpoints[0] - 1, cutpoints, cutpoints[-1] + 1] - cutpoints[0]
        return ((edges[:-1] + edges[1:]) / 2)[y.astype(int)]

    def rough_extras(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return np.log(np.diff(self._marginal_cutpoints(y, weights)))

    def escapes(self, y: Floats) -> list[Escape]:
        found: list[Escape] = []
        for cutpoint in range(len(self.labels) - 1):
            height = np.r_[-1.0, np.arange(self.extras) < cutpoint]  # of the cutpoint over eta, from the gaps
            found += [(y[0] == cutpoint, height.tolist()), (y[0] == cutpoint + 1, (-height).tolist())]
        return found

    @property
    def outcomes(self) -> tuple[str, ...]:
        return self.labels

    @property
    def extra_blocks(self) -> tuple[Block, ...]:
        between = [f"{below}|{above}" for below, above in pairwise(self.labels[1:])]
        return (Block("gamma", {"cutpoint": between}),) if between else ()

    @property
    def extra_priors(self) -> tuple[PositivePrior, ...]:
        return (FlatCutpoints(),) * len(self.extra_blocks)

    def reported(self, phi: Floats) -> Floats:
        return np.exp(phi).cumsum(axis=-1)

    def unconstrained(self, reported: Floats) -> Floats:
        return np.log(np.diff(reported, axis=-1, prepend=0.0))

    def mean(self, eta: Floats, phi: Floats) -> Floats:
        cutpoints = np.vstack([np.zeros((1, phi.shape[1])), self.reported(phi.T).T])
        return np.diff(self.link.cdf(cutpoints[:, None] - eta[0]), axis=0, prepend=0.0, append=1.0)

    def latent_variance(self, eta: Floats, phi: Floats) -> Floats:
        return np.full(eta[0].shape, self.link.variance)

    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        return draw_categories(rng, self.mean(eta, phi))

    def facts(self) -> dict[str, str]:
        return {"categories": " < ".join(self.labels), "link": self.link.name}

    def equations(self, latex: bool) -> list[str]:
        if latex:
            return [rf"\mathrm{{{self.link.name}}}\, P(y \le c) = \gamma_c - \eta", r"\gamma_1 = 0"]
        return [f"{self.link.name}(P(y <= c)) = gamma[c] - eta", "gamma[1] = 0"]


@dataclass(frozen=True)
class OrdinalLogit(Ordinal):
    name = "ordinal_logit"
    link = LOGIT

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        _write_limits(y, phi, out)
        low, high = len(out) - 2, len(out) - 1
        for i in rows(eta):
            width = out[high, i] - out[low, i]
            lower = where(y[0, i] == 0.0, -100.0, out[low, i] - eta[0, i])
            upper = where(out[high, i] == _FAR, 100.0, out[high, i] - eta[0, i])
            shortfall = exp(where(width < 100.0, -width, -100.0))
            out[0, i] = log(1.0 - shortfall) - softplus(lower) - softplus(-upper)
            if slopes:
                out[1, i] = logistic(lower) - logistic(-upper)
                out[high, i] = logistic(-upper) + shortfall / (1.0 - shortfall)
        if slopes:
            _write_gap_slopes(y, phi, out)


@dataclass(frozen=True)
class OrdinalProbit(Ordinal):
    name = "ordinal_probit"
    link = PROBIT

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        _write_limits(y, phi, out)
        low, high = len(out) - 2, len(out) - 1
        for i in rows(eta):
            lower, upper = out[low, i] - eta[0, i], out[high, i] - eta[0, i]
            # Reflected so that the interval leans below 0, with the nearer limit's density taken out as a factor.
            flipped = lower + upper > 0.0
            near, far = where(flipped, -lower, upper), where(flipped, -upper, lower)
            exponent, fall = -0.5 * near * near, 0.5 * (near - far) * (near + far)
            bell, far_share = exp(where(exponent > -100.0, exponent, -100.0)), exp(where(fall > -100.0, fall, -100.0))
            near_tail, far_tail = scaled_normal_tail(abs(near)), scaled_normal_tail(-far) * far_share
            mass = where(near > 0.0, 1.0 - bell * (near_tail + far_tail), near_tail - far_tail)
            out[0, i] = log(mass) + where(near > 0.0, 0.0, exponent)
            if slopes:
                by_near = where(near > 0.0, bell, 1.0) * NORMAL_PEAK / mass
                out[1, i] = by_near * where(flipped, 1.0 - far_share, far_share - 1.0)
                out[high, i] = by_near * where(flipped, far_share, 1.0)
        if slopes:
            _write_gap_slopes(y, phi, out)
