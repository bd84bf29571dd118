"""The density that the engine's kernels sample, and what those kernels share."""

from typing import Protocol

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.kernel import Arrays, Kernel, Trace


class Target(Protocol):
    cost: float  # rough nanoseconds for one point

    def evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        """The log density, up to a constant and -inf where undefined, and the deviance of each row of points."""


class TargetKernel(Kernel):
    def __init__(self, target: Target, ellipse: Ellipse, start: Floats | None) -> None:
        """`start` fixes where chains begin, but for its NaN entries."""
        self.target, self.ellipse, self.chosen_start = target, ellipse, start
        self.traces = {
            "parameters": Trace((ellipse.size,)),
            "deviance": Trace(),
            "accepted": Trace(dtype=bool),
        }

    def start(self, rng: np.random.Generator) -> Arrays:
        # Twice the posterior's spread, or the widest part of that which doesn't fall off a cliff.
        points = self.ellipse.point(np.outer([2, 1, 0.5, 0.1, 0], rng.standard_normal(self.ellipse.size)))
        heights = self.target.evaluate(points)[0]
        return self.with_chosen(points[np.argmax(heights >= heights[-1] - 20 - 4 * self.ellipse.size)])

    def with_chosen(self, point: Floats) -> Arrays:
        if self.chosen_start is not None:
            point = np.where(np.isnan(self.chosen_start), point, self.chosen_start)
        return {"parameters": point}
