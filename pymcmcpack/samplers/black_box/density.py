"""A user's Python function as a target."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.single_level.target import Target


@dataclass(frozen=True)
class UserDensity:
    """NaN, overflow and a pole all count as zero density, so such a proposal is refused."""

    function: Callable[[Floats], Any]
    name: str  # of the argument, for messages
    is_log: bool = True
    lower: Any = -math.inf
    upper: Any = math.inf
    cost = 20_000.0

    def evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        inside = ((points > self.lower) & (points < self.upper)).all(axis=1)
        heights = np.full(len(points), -np.inf)
        with np.errstate(all="ignore"):
            heights[inside] = [self.at(point) for point in points[inside]]  # a copy, which the function may change
        heights[~(heights < np.inf)] = -np.inf
        return heights, -2 * heights

    def at(self, point: Floats) -> float:
        """The log density as the function gives it."""
        try:
            value = self.function(point)
        except OverflowError:
            return -math.inf
        except Exception as error:
            error.add_note(f"`{self.name}` raised this at {point}. Outside its support it should give zero density.")
            raise
        if not isinstance(value, float):
            array = np.asarray(value)
            if array.size != 1 or array.dtype.kind not in "iufb":
                found = f"{array.size} values; sum the log densities" if array.size != 1 else repr(value)
                raise TypeError(f"`{self.name}` must return one number, but it gave {found}.")
            value = float(array.item())
        if self.is_log:
            return value
        if value < 0:
            raise ValueError(f"`{self.name}` gave {value:g}, which is no density. For a log density set logfun=True.")
        return math.log(value) if value else -math.inf


def probe(target: Target, point: Floats) -> float:
    """The log density at a point that may be absurd, where a function's failure only marks the end of its support."""
    try:
        return float(target.evaluate(point[None])[0][0])
    except (ValueError, ArithmeticError):
        return -math.inf
