"""The rough fit of each level of a model: the best of its modes, given the gaps, the fixed loadings and the priors."""

from dataclasses import replace

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.factor.model import Entries, FactorModel
from pymcmcpack.samplers.factor.modes import Mode, UniquenessPrior, distinct, highest_modes
from pymcmcpack.samplers.factor.orientation import best_rotation
from pymcmcpack.samplers.factor.rough import Rough, Standardised, thresholds

_CLOSE = 4.0  # in log density, for a lower mode to hold some of the posterior
_LEAST_CONTINUOUS = 1e-6  # uniqueness; an ordinal item's is held up by its categories and its loadings' prior


def rough_levels(model: FactorModel, steps: int = 15) -> list[Rough]:
    """Of the rows, and then of the groups if there are any. Ordinal items count as their categories' positions."""
    y, sds, upper = model.y, _sds(model), []
    if model.grouping:
        codes, tables = model.grouping.codes, (np.nan_to_num(y), ~np.isnan(y))
        totals, counts = (np.stack([np.bincount(codes, column) for column in table.T], 1) for table in tables)
        means = totals / np.where(counts, counts, np.nan)
        upper = [_search(Standardised(means, sds), model.grouping.loadings, UniquenessPrior(), steps)]
        y = y - means[codes]
    table, fixed = Standardised(y, sds), model.loadings.fixed
    # Of an ordinal item's fixed loadings, only a 0 is the same on this scale.
    loadings = replace(model.loadings, fixed=np.where(model.continuous[:, None] | (fixed == 0), fixed, np.nan))
    return [_search(table, loadings, _uniqueness_prior(model, table), steps), *upper]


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
    least = np.where(model.continuous, _LEAST_CONTINUOUS, np.maximum(1 - table.sds**2, UniquenessPrior().least))
    return UniquenessPrior(a0, b0 / table.spread**2, least)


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
