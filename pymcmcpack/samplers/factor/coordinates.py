"""The unconstrained point that the sampler moves, the parameters that it stands for, and their prior.

A parameter is `origin + unit * position`. A fixed one has unit 0, and a signed one bends its position through a
softplus. Reversing a factor changes the sign of its units and not the position, so one metric suits both directions.

An ordinal item's intercept and cutpoints are then multiplied by the sd of its latent response. The shares of its
categories fix their ratios to that sd, and would otherwise hold them to a narrow curve as the loadings vary.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper, inline, span
from pymcmcpack.priors.positive import forms
from pymcmcpack.samplers.factor.model import Entries, FactorModel

_KNEE = 0.3  # a signed parameter is nearly linear in its position above this


class Parts(NamedTuple):
    """The parameters, or their slopes, as views of one vector. Factors run down the rows."""

    intercepts: Floats
    loadings: Floats
    log_psi: Floats
    log_gaps: Floats
    group_loadings: Floats
    group_log_psi: Floats
    scores: Floats  # empty where every item is continuous


class Thresholds(NamedTuple):
    """The ordinal items whose intercept is free."""

    intercepts: Ints
    loadings: Ints  # (items, factors)
    gaps: Ints  # (items, 2): the first, and one past the last
    powers: Floats  # of the latent sd, in the density of the position
    score_variances: Floats


class Table(NamedTuple):
    origin: Floats
    mean: Floats
    precision: Floats
    signed: Ints
    powers: Floats
    logs: Ints  # variances and gaps
    forms: Floats
    couplings: Floats  # between entry j and entry j + items
    factor: Ints  # whose reversal changes the entry's sign, or -1
    thresholds: Thresholds


class Coordinates:
    def __init__(self, model: FactorModel) -> None:
        items, spread, continuous = len(model.categories), model.spread, model.continuous
        scores = model.scores[: 0 if continuous.all() else None]
        psi = Entries.normal((items * int(continuous.any()),), precision=0)
        psi.fixed[~continuous[: len(psi.fixed)]] = 0
        grouped = model.grouping.loadings if model.grouping else model.loadings[:, :0]
        gaps = Entries.normal((model.gap_starts[-1],), precision=0)
        priors = model.intercepts, model.loadings, psi, gaps, grouped, psi[: None if model.grouping else 0], scores
        self.shapes = [prior.mean.T.shape for prior in priors]
        self.ends = np.cumsum([prior.mean.size for prior in priors]).tolist()
        self.size, self.item_size = self.ends[-1], self.ends[-2]
        flat = Entries(*(np.concatenate([vars(prior)[name].T.ravel() for prior in priors]) for name in vars(psi)))

        origin, unit, factor = np.zeros(self.size), np.ones(self.size), np.full(self.size, -1)
        origins, units, factors, places = map(self.parts, (origin, unit, factor, np.arange(self.size)))
        origins.intercepts[:], origins.scores[:] = np.nanmean(model.y, axis=0) * continuous, scores.mean.T
        units.intercepts[:] = units.group_loadings[:] = spread
        units.loadings[:] = spread * np.sqrt(model.scores.precision[0, :, None])
        units.scores[:] = scores.precision.T**-0.5
        self.factors = model.factors + len(factors.group_loadings)
        factors.loadings[:] = factors.scores[:] = np.arange(model.factors)[:, None]
        factors.group_loadings[:] = np.arange(model.factors, self.factors)[:, None]

        self.free, signed = flat.free, np.flatnonzero(flat.sign)
        origin[signed], unit[signed] = 0, unit[signed] * flat.sign[signed]
        origin[~self.free], unit[~self.free] = flat.fixed[~self.free], 0
        factor[signed] = -1
        self.unit = unit
        logs = np.r_[places.log_psi, places.group_log_psi, places.log_gaps]
        log_priors = [*model.variances] * (2 if model.grouping else 1) + [model.gaps] * len(places.log_gaps)
        couplings = np.full(items * bool(model.coupling), float(model.coupling))
        self.table = Table(
            origin, flat.mean, flat.precision, signed, flat.power[signed], logs[self.free[logs]], forms(log_priors),
            couplings, factor, _thresholds(model, places, self.ends[2]),
        )  # fmt: skip

    def parts(self, vectors: np.ndarray) -> Parts:
        """Views along the last axis, which may stop short of the scores."""
        pieces = [vectors[..., low:high] for low, high in pairwise([0, *self.ends])]
        shapes = [*self.shapes[:-1], (self.shapes[-1][0], pieces[-1].shape[-1] // self.shapes[-1][0])]
        return Parts(*(piece.reshape(*vectors.shape[:-1], *shape) for piece, shape in zip(pieces, shapes, strict=True)))

    def units(self, directions: Floats) -> Floats:
        """`directions` holds 1 or -1 for each factor."""
        return self.unit * np.append(directions, 1)[self.table.factor]

    def position(self, values: Floats) -> Floats:
        """With no factor reversed. A value of the wrong sign moves to just inside its range."""
        values, thresholds = values.copy(), self.table.thresholds
        for k, (low, high) in enumerate(thresholds.gaps):
            variance = _latent_variance(thresholds, k, values)
            values[thresholds.intercepts[k]] /= math.sqrt(variance)
            values[low:high] -= math.log(variance) / 2
        position = np.where(self.free, values - self.table.origin, 0) / np.where(self.free, self.unit, 1)
        bent = position[self.table.signed] / _KNEE
        bent[bent <= 0] = 0.3
        position[self.table.signed] = _KNEE * (bent + np.log(-np.expm1(-bent)))
        return position


def _thresholds(model: FactorModel, places: Parts, first_gap: int) -> Thresholds:
    items = np.flatnonzero(~model.continuous & model.intercepts.free)
    gaps = first_gap + model.gap_starts[np.column_stack([items, items + 1])]
    # The intercept's Jacobian is one power. Flat thresholds take one off for it and for each gap.
    powers = 1.0 - model.flat_thresholds * (model.categories[items] - 1)
    return Thresholds(
        items, np.array(places.loadings.T[items], int, order="C"), gaps, powers, 1 / model.scores.precision[0]
    )


@inline
def _latent_variance(thresholds: Thresholds, k: int, values: Floats) -> float:
    variance = 1.0
    for f in span(len(thresholds.score_variances)):
        variance += thresholds.score_variances[f] * values[thresholds.loadings[k, f]] ** 2
    return variance


@helper
def place(table: Table, unit: Floats, position: Floats, values: Floats, slopes: Floats) -> float:
    """Write the parameters and their prior's slopes, and return the position's log prior density."""
    total = 0.0
    for i in span(len(values)):
        values[i] = table.origin[i] + unit[i] * position[i]
    for i in table.signed:
        bent = position[i] / _KNEE
        softplus = max(bent, 0.0) + math.log1p(math.exp(-abs(bent)))
        values[i] = unit[i] * _KNEE * softplus
        total += bent - softplus
    thresholds = table.thresholds
    for k in range(len(thresholds.intercepts)):
        sd = math.sqrt(_latent_variance(thresholds, k, values))
        log_sd = math.log(sd)
        total += thresholds.powers[k] * log_sd
        values[thresholds.intercepts[k]] *= sd
        for i in range(thresholds.gaps[k, 0], thresholds.gaps[k, 1]):
            values[i] += log_sd
    for i in span(len(values)):
        distance = values[i] - table.mean[i]
        slopes[i] = -table.precision[i] * distance
        total += 0.5 * slopes[i] * distance
    for k in range(len(table.signed)):
        i = table.signed[k]
        total += table.powers[k] * math.log(abs(values[i]))
        slopes[i] += table.powers[k] / values[i]
    for k in range(len(table.logs)):
        i = table.logs[k]
        pull = table.forms[k, 1] * math.exp(-values[i])
        total += table.forms[k, 0] * values[i] - pull
        slopes[i] += table.forms[k, 0] + pull
    for i in range(len(table.couplings)):
        j = i + len(table.couplings)
        first, second = values[i] - table.mean[i], values[j] - table.mean[j]
        total -= table.couplings[i] * first * second
        slopes[i] -= table.couplings[i] * second
        slopes[j] -= table.couplings[i] * first
    return total


@helper
def pull_back(table: Table, unit: Floats, position: Floats, values: Floats, slopes: Floats) -> None:
    """Turn slopes by the parameters into slopes by the position."""
    thresholds = table.thresholds
    for k in range(len(thresholds.intercepts)):
        intercept, variance = thresholds.intercepts[k], _latent_variance(thresholds, k, values)
        by_log_sd = thresholds.powers[k] + slopes[intercept] * values[intercept]
        for i in range(thresholds.gaps[k, 0], thresholds.gaps[k, 1]):
            by_log_sd += slopes[i]
        slopes[intercept] *= math.sqrt(variance)
        for f in span(len(thresholds.score_variances)):
            i = thresholds.loadings[k, f]
            slopes[i] += by_log_sd * thresholds.score_variances[f] * values[i] / variance
    for i in span(len(slopes)):
        slopes[i] *= unit[i]
    for i in table.signed:
        share = 1 / (1 + math.exp(-position[i] / _KNEE))
        slopes[i] = slopes[i] * share + (1 - share) / _KNEE
