"""A quick normal factor analysis by the EM algorithm, from which chains start and factors take their orientation."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.patterns import patterns_of
from pymcmcpack.samplers.factor.model import FactorModel
from pymcmcpack.samplers.factor.modes import Mode, UniquenessPrior


@dataclass
class Rough:
    """`loadings` and `uniqueness` are those of the items divided by `spread`."""

    means: Floats
    spread: Floats
    loadings: Floats  # (items, factors)
    uniqueness: Floats
    scores: Floats  # (rows, factors)
    score_spread: Floats  # (rows, 1)
    counts: Ints  # of each item's answers
    height: float  # the log density
    rivalled: bool = False  # whether quite different factors fit about as well

    @property
    def mode(self) -> Mode:
        return Mode(self.loadings, self.uniqueness, self.height)

    def rotate(self, rotation: Floats) -> None:
        self.loadings, self.scores = self.loadings @ rotation, self.scores @ rotation


class Standardised:
    """Items of mean 0 and of these `sds`, with 0 in the gaps."""

    def __init__(self, y: Floats, sds: Floats) -> None:
        self.seen, self.centre, self.spread = ~np.isnan(y), np.nanmean(y, axis=0), np.nanstd(y, axis=0)
        self.spread[self.spread == 0] = 1
        self.sds, self.spread = sds, self.spread / sds
        self.x = np.where(self.seen, (y - self.centre) / self.spread, 0)

    def fit(self, start: Mode, fixed: Floats, prior: UniquenessPrior, steps: int) -> Rough:
        """`fixed` holds loadings in the items' own units, and NaN where they are free."""
        x, seen, (patterns, kind), (items, factors) = self.x, self.seen, patterns_of(self.seen), fixed.shape
        means, loadings, uniqueness = np.zeros(items), start.loadings, start.uniqueness
        squares, counts, pattern_counts = (x**2).sum(axis=0), seen.sum(axis=0), np.bincount(kind)
        known = np.c_[np.full(items, np.nan), fixed / self.spread[:, None]][..., None]
        free = np.isnan(known)
        for step in range(steps + 1):
            weighted, centred = loadings / uniqueness[:, None], x - seen * means
            covariance = np.linalg.inv(np.eye(factors) + np.tensordot(patterns, _outer(weighted, loadings), 1))
            scores = np.einsum("ief,if->ie", covariance[kind], centred @ weighted)
            if step == steps:
                break
            design = np.c_[np.ones(len(x)), scores]
            moments, cross = np.tensordot(seen.T, _outer(design, design), 1), (x.T @ design)[..., None]
            moments[:, 1:, 1:] += np.tensordot(patterns.T * pattern_counts, covariance, 1)
            fitted = np.linalg.solve(np.where(free, moments, np.eye(1 + factors)), np.where(free, cross, known))
            means, loadings = fitted[:, 0, 0], fitted[:, 1:, 0]
            uniqueness = prior.mode(squares - (fitted * (2 * cross - moments @ fitted)).sum(axis=(1, 2)), counts)
        misfit = (centred * (centred / uniqueness - scores @ weighted.T)).sum() + counts @ np.log(uniqueness)
        height = (pattern_counts @ np.linalg.slogdet(covariance)[1] - misfit) / 2 + prior.log_density(uniqueness)
        score_spread = np.sqrt(np.trace(covariance, axis1=1, axis2=2) / factors)[kind, None]
        means = self.centre + self.spread * means
        return Rough(means, self.spread, loadings, uniqueness, scores, score_spread, counts, height)


def _outer(first: Floats, second: Floats) -> Floats:
    return first[:, :, None] * second[:, None, :]


def thresholds(model: FactorModel, item: int, extra: float = 0.5) -> Floats:
    """The standard normal quantiles of an ordinal item's cumulative shares, with `extra` in each category."""
    answers = model.y[:, item]
    counts = np.bincount(answers[answers >= 0].astype(int), minlength=model.categories[item]) + extra
    return special.ndtri(counts.cumsum()[:-1] / counts.sum())
