"""Coordinates in which a family's log likelihood is concave, so that a t proposal's weights are bounded.

Each extra becomes exp(power * phi): a gap between cutpoints, or the inverse of a scale. In the second case the
coefficients are measured in that scale too (Olsen 1978), which straightens the funnel of a small sample.
"""

from dataclasses import dataclass

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.kernel import Arrays
from pymcmcpack.samplers.single_level.independence import Independence, Proposal
from pymcmcpack.samplers.single_level.posterior import Posterior
from pymcmcpack.samplers.single_level.target import TargetKernel


@dataclass
class Chart:
    """The posterior as a target in those coordinates, which are 0 at the mode and agree there to first order."""

    posterior: Posterior
    mode: Ellipse
    power: float
    cost: float

    @property
    def ellipse(self) -> Ellipse:
        return Ellipse(np.zeros(self.mode.size), self.mode.root)

    def charted(self, point: Floats) -> Floats:
        size, move = self.posterior.coefficients, point - self.mode.centre
        ratios = np.exp(self.power * move[size:])
        return np.r_[move[:size] * (ratios if self.power < 0 else 1), (ratios - 1) / self.power]

    def restored(self, charted: Floats) -> tuple[Floats, Floats]:
        """The points, which are NaN off the chart, and the log of the Jacobian."""
        size, points = self.posterior.coefficients, charted.T.copy()
        with np.errstate(all="ignore"):
            ratios = 1 + self.power * points[size:]
            logs = np.log(ratios)
            points[:size] /= ratios if self.power < 0 else 1
        points[size:] = logs / self.power
        points += self.mode.centre[:, None]
        return points.T, -logs.sum(axis=0) * (size + 1 if self.power < 0 else 1)

    def evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        restored, log_jacobian = self.restored(points)
        density, deviance = self.posterior.evaluate(restored)
        return density + np.where(density > -np.inf, log_jacobian, 0), deviance


class ChartedIndependence(TargetKernel):
    name, batch = Independence.name, Independence.batch

    def __init__(self, chart: Chart, proposal: Proposal, start: Floats | None = None) -> None:
        super().__init__(chart.posterior, chart.mode, start)
        self.chart, self.inner, self.cost = chart, Independence(chart, proposal), chart.cost

    def start(self, rng: np.random.Generator) -> Arrays:
        # The mode's ellipse reaches places that the chart's proposal all but never does, where a chain would stick.
        point = self.chart.restored(self.inner.start(rng)["parameters"][None])[0][0]
        return self.with_chosen(point)

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        self.inner.advance(rng, {"parameters": self.chart.charted(state["parameters"])}, out, iterations)
        draws = out["parameters"][:iterations]
        draws[:] = self.chart.restored(draws)[0]
        unmoved = np.argmax(np.append(out["accepted"][:iterations], True))
        draws[:unmoved] = state["parameters"]  # free of the round trip's rounding
        state["parameters"] = draws[-1].copy()
