"""Which way the factors point: as the user's constraints say, and where they say nothing, by a stated rule."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.factor.model import Entries
from pymcmcpack.samplers.factor.rough import Rough

_TRIAL_ROTATIONS = 64


@dataclass
class Anchors:
    """Constraints that were added, each as (row, factor, "+", "-" or 0)."""

    added: list[tuple[int, int, str | int]] = field(default_factory=list)
    floating: list[int] = field(default_factory=list)  # factors that can still rotate into each other
    rivalled: bool = False  # whether other factors fit about as well, and no fixed loading chooses between them


def orient(rough: Rough, loadings: Entries, scores: Entries | None = None, by_scores: bool = False) -> Anchors:
    """Turn `rough` to suit the constraints, and add those that its sign and rotation still need.

    They go to `scores` if `by_scores`, and otherwise to `loadings`.
    """
    priors = [loadings] if scores is None else [loadings, scores]
    rough.rotate(best_rotation(rough.loadings, rough.spread, loadings, (rough.scores, scores) if scores else None))
    anchors = Anchors(rivalled=rough.rivalled and bool(loadings.free.all()))
    for factors in _interchangeable(priors):
        _anchor(rough, factors, scores if scores and by_scores else loadings, by_scores, anchors)
    pairs = [pair for pair in combinations(range(rough.scores.shape[1]), 2) if _same_but_for_signs(priors, *pair)]
    anchors.floating = sorted({factor for pair in pairs for factor in pair})
    return anchors


def best_rotation(
    found: Floats, spread: Floats, loadings: Entries, rows: tuple[Floats, Entries] | None = None
) -> Floats:
    """Alternately meet the constraints and rotate towards the result, from many starts.

    `found` is the standardised items' loadings, and `rows` is the scores with their prior.
    """
    found, factors = found * spread[:, None], found.shape[1]
    leaning = loadings.free & (loadings.sign == 0) & (loadings.mean * loadings.precision != 0)
    wanted, signs = np.where(leaning, loadings.mean, loadings.fixed), loadings.sign
    weights = np.where(leaning, 0.01, 1) / spread[:, None] ** 2
    if rows is not None:
        placed, scores = rows
        found, weights = np.r_[found, placed], np.r_[weights, np.ones(placed.shape)]
        wanted, signs = np.r_[wanted, scores.fixed - scores.mean], np.r_[signs, scores.sign]
    bound = (~np.isnan(wanted) | (signs != 0)).any(axis=1)
    if not bound.any():
        return np.eye(factors)
    found, wanted, signs, weights = found[bound], wanted[bound], signs[bound], weights[bound]
    rotations = np.random.default_rng(0).standard_normal((_TRIAL_ROTATIONS, factors, factors))
    for _ in range(1 if factors == 1 else 30):
        left, _, right = np.linalg.svd(rotations)
        turned = found @ left @ right
        target = np.where(np.isnan(wanted), np.where(signs * turned < 0, 0, turned), wanted)
        rotations = found.T @ (target * weights.max(axis=1, keepdims=True))
    return (left @ right)[(weights * (turned - target) ** 2).sum(axis=(1, 2)).argmin()]


def _same_but_for_signs(priors: list[Entries], first: int, second: int) -> bool:
    tables = [table for prior in priors for table in (prior.fixed, prior.precision, prior.mean * prior.precision)]
    return all(np.array_equal(table[:, first], table[:, second], equal_nan=True) for table in tables)


def _interchangeable(priors: list[Entries]) -> list[list[int]]:
    """Sets of factors that no constraint points one way, and whose rotation changes neither prior nor likelihood."""
    sets: list[list[int]] = []
    for factor in range(priors[0].mean.shape[1]):
        if any(prior.sign[:, factor].any() or np.nan_to_num(prior.fixed[:, factor]).any() for prior in priors):
            continue
        centred = not any((prior.mean * prior.precision)[:, factor].any() for prior in priors)
        if alike := [each for each in sets if centred and _same_but_for_signs(priors, each[0], factor)]:
            alike[0].append(factor)
        else:
            sets.append([factor])
    return sets


def _anchor(rough: Rough, factors: list[int], prior: Entries, by_scores: bool, anchors: Anchors) -> None:
    """Make a triangle: each factor passes through the row that is farthest from the span of the earlier ones.

    The powers are the Jacobian of that rotation (Leung and Drton 2016), so the draws are those of the unconstrained
    model, each rotated to this form.
    """
    for place, factor in enumerate(factors):
        rest, rotation = factors[place:], np.eye(rough.scores.shape[1])
        table, other = (rough.scores, rough.loadings)[:: 1 if by_scores else -1]
        table, other = table[:, rest], other[:, rest]
        # An item with few answers can load strongly by chance. A subject's scores are already shrunk for that.
        strength = (table @ (other.T @ other) * table).sum(axis=1) * (1 if by_scores else rough.counts)
        strength = np.where(prior.free[:, factor], strength, -1)
        row = int(strength.argmax())
        if strength[row] < 0:
            return
        rotation[np.ix_(rest, rest)] = np.linalg.qr(table[row, :, None], mode="complete")[0] if rest[1:] else 1
        rough.rotate(rotation)
        leans = (prior.mean * prior.precision)[:, factor].any()
        if not leans and rough.loadings[:, factor].sum() < 0:  # most loadings should be positive
            rough.rotate(np.diag(np.where(np.arange(len(rotation)) == factor, -1, 1)))
        positive = (rough.scores if by_scores else rough.loadings)[row, factor] >= 0
        prior.sign[row, factor], prior.power[row, factor] = 1 if positive else -1, len(rest) - 1
        prior.fixed[row, rest[1:]] = 0
        anchors.added += [(row, factor, "+" if positive else "-"), *((row, later, 0) for later in rest[1:])]
