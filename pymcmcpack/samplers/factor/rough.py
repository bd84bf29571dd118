"""A quick normal factor analysis by the EM algorithm, from which chains start and factors take their orientation."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.patterns import patterns_of
from pymcmcpack.samplers.factor.model import FactorModel
from pymcmcpack.samplers.factor.modes import LEAST_UNIQUENESS, highest_mode


@dataclass
class Rough:
    """`loadings` and `uniqueness` are those of the items divided by `spread`."""

    means: Floats
    spread: Floats
    loadings: Floats  # (items, factors)
    uniqueness: Floats
    scores: Floats  # (rows, factors)
    score_spread: Floats  # (rows, 1)
    rivalled: bool  # whether quite different factors fit about as well

    def rotate(self, rotation: Floats) -> None:
        self.loadings, self.scores = self.loadings @ rotation, self.scores @ rotation


def rough_factors(y: Floats, factors: int, steps: int = 15) -> Rough:
    seen = ~np.isnan(y)
    patterns, kind = patterns_of(seen)
    centre, spread, counts = np.nanmean(y, axis=0), np.nanstd(y, axis=0), seen.sum(axis=0)
    spread[spread == 0] = 1
    x = np.where(seen, (y - centre) / spread, 0)
    loadings, uniqueness, rivalled = highest_mode(x, factors)
    means = np.zeros(len(centre))
    squares, pattern_counts = (x**2).sum(axis=0), (patterns * np.bincount(kind)[:, None]).T
    for _ in range(steps):
        weighted = loadings / uniqueness[:, None]
        covariance = np.linalg.inv(np.eye(factors) + np.tensordot(patterns, _outer(weighted, loadings), 1))
        scores = np.einsum("ief,if->ie", covariance[kind], (x - seen * means) @ weighted)
        design = np.c_[np.ones(len(x)), scores]
        moments, cross = np.tensordot(seen.T, _outer(design, design), 1), x.T @ design
        moments[:, 1:, 1:] += np.tensordot(pattern_counts, covariance, 1)
        fitted = np.linalg.solve(moments, cross[..., None])[..., 0]
        means, loadings = fitted[:, 0], fitted[:, 1:]
        uniqueness = np.maximum((squares - (fitted * cross).sum(axis=1)) / counts, LEAST_UNIQUENESS)
    score_spread = np.sqrt(np.trace(covariance, axis1=1, axis2=2) / factors)[kind, None]
    return Rough(centre + spread * means, spread, loadings, uniqueness, scores, score_spread, rivalled)


def _outer(first: Floats, second: Floats) -> Floats:
    return first[:, :, None] * second[:, None, :]


def thresholds(model: FactorModel, item: int) -> Floats:
    """The standard normal quantiles of an ordinal item's cumulative shares."""
    answers = model.y[:, item]
    counts = np.bincount(answers[answers >= 0].astype(int), minlength=model.categories[item]) + 0.5
    return special.ndtri(counts.cumsum()[:-1] / counts.sum())


def rough_levels(model: FactorModel) -> list[Rough]:
    """Of the rows, and then of the groups if there are any. Ordinal items count as their categories' positions."""
    if model.grouping is None:
        return [rough_factors(model.y, model.factors)]
    codes, seen = model.grouping.codes, ~np.isnan(model.y)
    totals, counts = (np.stack([np.bincount(codes, c) for c in table.T], 1) for table in (np.nan_to_num(model.y), seen))
    means = totals / np.where(counts, counts, np.nan)
    group_factors = model.grouping.loadings.mean.shape[1]
    return [rough_factors(model.y - means[codes], model.factors), rough_factors(means, group_factors)]
