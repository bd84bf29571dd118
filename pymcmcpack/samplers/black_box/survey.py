"""Finds a density's centre and spread from its values alone, in any units."""

import itertools
from collections.abc import Sequence

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.exceptions import ImproperPosteriorError
from pymcmcpack.samplers.black_box.density import probe
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.single_level.target import Target

_MOST_STEPS, _MOST_RESCALINGS = 100, 100
_DIFFERENCE = 0.02  # in spreads
_RIDGE = 1e-12  # the width, over its length, of a ridge that only rounding brings to an end
_HEAVY_FALL = 5.0  # of a log density, from 10 to 30 spreads out: a t with 4 degrees of freedom falls by about this
_FAR, _LEAST_FALL = 1e6, 7.0  # so many spreads out, even a density like 1 / x has fallen by twice this


def climb(target: Target, start: Floats) -> Ellipse:
    """The normal approximation at the mode, by Newton's method on differences.

    Where the mode lies far from the bulk, as in a funnel or at a pole, it is the one on the way that has most mass.
    Where the curvature can't be had, as on an edge, the spread is the distance over which the density changes.
    """
    ellipse = Ellipse(start, np.diag(np.where(start != 0, abs(start), 1.0)))
    height, visited = probe(target, start), []
    doubt = 1 + 0.7 * len(start)  # in the log of a mass, since `_reach` is right only within a factor of 2
    for _ in range(_MOST_STEPS):
        ellipse = Ellipse(ellipse.centre, ellipse.root * [_reach(target, ellipse, a, height) for a in ellipse.root.T])
        visited.append((height + ellipse.log_volume, ellipse))
        most, bulk = max(visited, key=lambda entry: entry[0])
        if visited[-1][0] < most - 3 * doubt:
            return bulk
        gradient, hessian = _derivatives(target, ellipse, height)
        values, vectors = np.linalg.eigh(-hessian)
        change = vectors / np.sqrt(np.maximum(abs(values), 1e-4))
        root, step = ellipse.root @ change, gradient @ change
        point, new_height = _uphill(target, ellipse.centre, root @ step, height)
        settled = abs(np.log(np.maximum(values, 1e-4))).max() < 3
        ellipse, gain, height = Ellipse(point, root), new_height - height, new_height
        if gain < 1e-6 and (settled or len(visited) > 4):
            break
    top = ellipse if values.min() > 1e-4 else visited[-1][1]
    return top if height + top.log_volume > most - doubt else bulk


def require_decay(target: Target, ellipse: Ellipse, labels: Sequence[str]) -> None:
    """Refuse a density that stays up along a parameter or an axis of the ellipse."""
    spreads, height = np.linalg.norm(ellipse.root, axis=1), probe(target, ellipse.centre)
    level = [
        axis / spreads
        for axis, sign in itertools.product([*np.diag(spreads), *ellipse.root.T], (-1, 1))
        if all(probe(target, ellipse.centre + sign * far * axis) > height - _LEAST_FALL for far in (_FAR, _FAR**2))
    ]
    directions, lengths, _ = np.linalg.svd(ellipse.root / spreads[:, None])
    if level or lengths[-1] < _RIDGE:
        moved = abs(level[0] if level else directions[:, 0])
        raise ImproperPosteriorError(
            f"The density doesn't fall off along {listing(np.array(labels)[moved > 0.01 * moved.max()])}, so it can't "
            "be sampled. Add a proper prior, and check that the function gives the log density, not minus it."
        )


def has_heavy_tails(target: Target, ellipse: Ellipse) -> bool:
    """Whether the density falls only as a low power of the distance, along some parameter or axis.

    Only then are very distant proposals worth their risk: out there a function's rounding errors can look like mass.
    """
    axes = [*np.diag(np.linalg.norm(ellipse.root, axis=1)), *ellipse.root.T]
    for axis, sign in itertools.product(axes, (-1, 1)):
        near, far = (probe(target, ellipse.centre + sign * distance * axis) for distance in (10, 30))
        if far > near - _HEAVY_FALL - ellipse.size:
            return True
    return False


def _reach(target: Target, ellipse: Ellipse, axis: Floats, height: float) -> float:
    """The multiple of the axis over which the log density bends by about 1, or the support ends."""

    def too_long(length: float) -> bool:
        falls = [height - probe(target, ellipse.centre + side * length * axis) for side in (-1, 1)]
        finite = [fall for fall in falls if fall < np.inf]
        return not finite or abs(sum(finite)) > max(2.0, 1e-7 * abs(height))

    length, shrinking = 1.0, too_long(1.0)
    for _ in range(_MOST_RESCALINGS):
        following = length / 2 if shrinking else length * 2
        if too_long(following) != shrinking:
            return min(length, following)
        length = following
    return 1.0


def _derivatives(target: Target, ellipse: Ellipse, height: float) -> tuple[Floats, Floats]:
    """In whitened coordinates. An axis on which the support ends gets no slope and unit curvature."""

    def both_ways(move: Floats) -> list[float]:
        return [probe(target, ellipse.centre + side * _DIFFERENCE * move) - height for side in (-1, 1)]

    axes = ellipse.root.T
    below, above = np.array([both_ways(axis) for axis in axes]).T
    free = np.flatnonzero(np.isfinite(below + above))
    gradient, hessian = np.zeros(ellipse.size), -np.eye(ellipse.size)
    gradient[free] = (above[free] - below[free]) / (2 * _DIFFERENCE)
    hessian[free, free] = (above + below)[free] / _DIFFERENCE**2
    for i, j in itertools.combinations(free, 2):
        mixed = (sum(both_ways(axes[i] + axes[j])) / _DIFFERENCE**2 - hessian[i, i] - hessian[j, j]) / 2
        hessian[i, j] = hessian[j, i] = mixed if np.isfinite(mixed) else 0.0
    return gradient, hessian


def _uphill(target: Target, point: Floats, step: Floats, height: float) -> tuple[Floats, float]:
    for halvings in range(30):
        if (new_height := probe(target, candidate := point + step / 2**halvings)) > height:
            return candidate, new_height
    return point, height
