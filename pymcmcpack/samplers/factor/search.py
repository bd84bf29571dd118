"""The rough fit of each level of a model: the best of its modes, given the gaps, the fixed loadings and the priors."""

from dataclasses import replace

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.factor.model import Entries, FactorModel
from pymcmcpack.samplers.factor.modes import Mode, UniquenessPrior, distinct, highest_modes
from pymcmcpack.samplers.factor.orientation import best_rotation
from pymcmcpack.samplers.factor.rough import Rough, Standardised, thresholds

_CLOSE = 4.0  # in log density, for a lower mode to hold some of the posterior
_LEAST_KEPT = 0.01  # of the variance of the groups' means, in any direction
_LEAST_CONTINUOUS = 1e-6  # uniqueness; an ordinal item's is held up by its categories and its loadings' prior


def rough_levels(model: FactorModel, steps: int = 15) -> list[Rough]:
    """Of the rows, and then of the groups if there are any. Ordinal items count as their categories' positions."""
    if model.grouping is None:
        return [_of_rows(model, model.y, steps)]
    codes, tables = model.grouping.codes, (np.nan_to_num(model.y), ~np.isnan(model.y))
    totals, counts = (np.stack([np.bincount(codes, column) for column in table.T], 1) for table in tables)
    means = totals / np.where(counts, counts, np.nan)
    lower = _of_rows(model, (model.y - means[codes]) / np.sqrt(1 - len(means) / len(codes)), steps)
    carried = lower.loadings * lower.spread[:, None] * np.sqrt(np.mean(1 / np.bincount(codes)))
    own = _without_factors(means, carried)
    before, after = (Standardised(table, _sds(model)).spread for table in (means, own))
    table = Standardised(own, np.minimum(after / before, 1))  # what was taken out still counts as noise
    return [lower, _search(table, model.grouping.loadings, UniquenessPrior(_least_uniqueness(table)), steps)]


def _of_rows(model: FactorModel, y: Floats, steps: int) -> Rough:
    table, fixed = Standardised(y, _sds(model)), model.loadings.fixed
    # Of an ordinal item's fixed loadings, only a 0 is the same on this scale.
    loadings = replace(model.loadings, fixed=np.where(model.continuous[:, None] | (fixed == 0), fixed, np.nan))
    return _search(table, loadings, _uniqueness_prior(model, table), steps)


def _without_factors(y: Floats, loadings: Floats) -> Floats:
    """Shrink `y` so that its covariance loses loadings @ loadings.T. Small groups' means carry the rows' factors."""
    table = Standardised(y, np.ones(y.shape[1]))
    white, sizes, axes = np.linalg.svd(table.x, full_matrices=False)
    whitened = (sizes / (sizes**2 + 1e-6))[:, None] * (axes @ (loadings / table.spread[:, None]))
    along, shares, _ = np.linalg.svd(whitened * np.sqrt(len(y)), full_matrices=False)
    margin = 1 + np.sqrt(2 / len(y))  # a standard error, so that what chance adds goes too
    lost = 1 - np.sqrt(np.maximum(1 - margin * shares**2, _LEAST_KEPT))
    return y - (white @ along * lost) @ (along.T * sizes @ axes) * table.spread


def _sds(model: FactorModel) -> Floats:
    """Below 1 for an item that tells less of its latent response than an even split does.

    Otherwise two rare answers by one subject would pass for a perfect factor.
    """
    sds = np.ones(len(model.categories))
    ordinal = np.flatnonzero(~model.continuous)
    for item, spread in zip(ordinal.tolist(), np.nanstd(model.y[:, ordinal], axis=0), strict=True):
        if spread:  # its correlation with that response, over the even split's
            sds[item] = min(1.0, np.exp(-(thresholds(model, item, extra=0) ** 2) / 2).sum() / (2 * spread))
    return sds


def _uniqueness_prior(model: FactorModel, table: Standardised) -> UniquenessPrior:
    a0, b0 = np.zeros((2, len(table.sds)))
    a0[model.continuous] = [2 * prior.shape for prior in model.variances]
    b0[model.continuous] = [2 * prior.scale for prior in model.variances]
    least = np.where(model.continuous, _LEAST_CONTINUOUS, _least_uniqueness(table))
    return UniquenessPrior(least, a0, b0 / table.spread**2)


def _least_uniqueness(table: Standardised) -> Floats:
    """Of items that are known to hold noise."""
    return np.maximum(1 - table.sds**2, 0.05)


def _search(table: Standardised, loadings: Entries, prior: UniquenessPrior, steps: int) -> Rough:
    modes, free = highest_modes(table.x, table.seen, table.sds, loadings.mean.shape[1], prior), loadings.free.all()
    if free and table.seen.all():  # their heights are already exact
        modes = [mode for mode in modes if mode.height > modes[0].height - _CLOSE]
    if not free:
        turns = (best_rotation(mode.loadings, table.spread, loadings) for mode in modes)
        modes = [mode._replace(loadings=mode.loadings @ turn) for mode, turn in zip(modes, turns, strict=True)]
    if np.nan_to_num(loadings.fixed).any():
        modes.append(_through_fixed(table, np.nan_to_num(loadings.fixed), modes[0].loadings))
    fits = [table.fit(mode, loadings.fixed, prior, steps) for mode in modes]
    best, *others = distinct([fit.mode for fit in fits], table.seen)
    rough = max(fits, key=lambda fit: fit.height)
    rough.rivalled = any(other.height > best.height - _CLOSE for other in others)
    return rough


def _through_fixed(table: Standardised, fixed: Floats, others: Floats) -> Mode:
    """Factors through the items with a fixed loading on them, which may be a mode only because of that."""
    scores = table.x @ (fixed / table.spread[:, None])
    correlations = table.x.T @ scores / np.maximum(np.linalg.norm(scores, axis=0), 1e-9) / np.sqrt(len(scores))
    return Mode(np.where(fixed.any(axis=0), correlations, others), np.where(fixed.any(axis=1), 0.05, 0.5), -np.inf)
