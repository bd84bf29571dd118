"""Finds where each parameter's support ends, and samples on a scale that has no such ends."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.black_box.density import probe
from pymcmcpack.samplers.single_level.target import Target

_FURTHEST = 30  # spreads: a bound beyond this doesn't shape the density


@dataclass
class Unbounded:
    """A target with each bounded parameter as the log of its distance from the bound, or as a logit."""

    bounded: Target
    lower: Floats
    upper: Floats
    cost: float

    @classmethod
    def found_from(cls, target: Target, points: Floats, spreads: Floats) -> "Unbounded":
        """A bound counts if it is the same from each of a few points of the support."""
        lower, upper = (
            np.array([_shared_edge(target, points, entry, side * spread) for entry, spread in enumerate(spreads)])
            for side in (-1, 1)
        )
        return cls(target, lower, upper, target.cost)

    @cached_property
    def _kinds(self) -> tuple[np.ndarray, np.ndarray, Floats, Floats]:
        """Entries with two bounds and with one; for the latter, the bound and the way in from it."""
        below, above = np.isfinite(self.lower), np.isfinite(self.upper)
        one = np.flatnonzero(below ^ above)
        return np.flatnonzero(below & above), one, np.where(below, self.lower, self.upper)[one], 2.0 * below[one] - 1

    def contains(self, points: Floats) -> Any:
        return ((points > self.lower) & (points < self.upper)).all(axis=-1)

    def freed(self, points: Floats) -> Floats:
        (two, one, edge, inward), free = self._kinds, points.copy()
        free[..., one] = np.log(inward * (points[..., one] - edge))
        free[..., two] = np.log(points[..., two] - self.lower[two]) - np.log(self.upper[two] - points[..., two])
        return free

    def restored(self, free: Floats) -> Floats:
        (two, one, edge, inward), points = self._kinds, free.copy()
        if len(one):
            points[..., one] = edge + inward * np.exp(np.minimum(free[..., one], 700))
        if len(two):
            points[..., two] = self.lower[two] + (self.upper - self.lower)[two] * special.expit(free[..., two])
        return points

    def evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        two, one, _, _ = self._kinds
        heights, deviances = self.bounded.evaluate(self.restored(points))
        if len(one):
            heights = heights + np.minimum(points[:, one], 700).sum(axis=1)
        if len(two):
            heights = heights + (points[:, two] - 2 * np.logaddexp(0, points[:, two])).sum(axis=1)
        return heights, deviances


def _shared_edge(target: Target, points: Floats, entry: int, spread: float) -> float:
    edges = []
    for point in points:
        edges.append(_edge(target, point, entry, _FURTHEST * spread))
        if np.isinf(edges[-1]) or abs(edges[-1] - edges[0]) > 1e-9 * abs(spread):
            return np.inf * np.sign(spread)
    return edges[0]


def _edge(target: Target, point: Floats, entry: int, reach: float) -> float:
    """By bisection. An edge within rounding of 0 is 0, since much of the mass may lie that near it."""

    def supported(value: float) -> bool:
        return probe(target, np.r_[point[:entry], value, point[entry + 1 :]]) > -np.inf

    inside, outside = point[entry], point[entry] + reach
    if supported(outside):
        return np.inf
    for _ in range(60):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if supported(middle) else (inside, middle)
    return 0.0 if inside * outside <= 0 else outside
