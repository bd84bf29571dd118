"""Small factor models with proper priors, from which parameters and then data can be drawn."""

from dataclasses import replace

import numpy as np

from pymcmcpack import InverseGamma
from pymcmcpack.samplers.factor.coordinates import Parts
from pymcmcpack.samplers.factor.model import Entries, FactorModel, Grouping

ROWS = 9


def design(categories, factors, *, free_means=False, groups=False, missing=True):
    """A model whose `y` only marks the missing cells. Its loadings have every kind of constraint."""
    categories = np.array(categories)
    y = np.zeros((ROWS, len(categories)))
    if missing:
        y[[0, 1, 1, 5], [0, 1, 3, 0]] = np.nan
    intercepts = Entries.normal(categories.shape, 0.3, 2.0)
    if not (free_means or groups):
        intercepts.fixed[categories == 0] = 0.2
    loadings = Entries.normal((len(categories), factors), 0.1, 1.5)
    loadings.sign[0, 0], loadings.mean[0, 0], loadings.power[0, 0] = 1, 0, factors - 1
    if factors > 1:
        loadings.fixed[0, 1], loadings.fixed[2, 1], loadings.sign[1, 1] = 0, 0.7, -1
    grouping = None
    if groups:
        grouping = Grouping(np.array([0, 0, 1, 1, 2, 2, 3, 3, 1]), Entries.normal((len(categories), 1), 0.2, 1.0))
        grouping.loadings.sign[1, 0] = 1
    variances = [InverseGamma(3, 1 + item) for item in range((categories == 0).sum())]
    scores = Entries.normal((ROWS, factors))
    return FactorModel(y, categories, intercepts, loadings, scores, variances, grouping, gaps=InverseGamma(4, 3))


def item_response():
    """MCMCirt1d's options: constrained abilities with their own prior, and correlated item parameters."""
    scores = Entries.normal((ROWS, 1), 0.4, 0.7)
    scores.sign[0], scores.sign[1], scores.fixed[2] = 1, -1, 0.5
    return replace(design([2] * 4, 1), loadings=Entries.normal((4, 1), 0.2, 1.5), scores=scores, coupling=0.9)


MODELS = {
    "normal": design([0] * 4, 2, missing=False),
    "normal with gaps": design([0] * 4, 2),
    "two-level": design([0] * 4, 2, groups=True),
    "binary": design([2] * 4, 2),
    "item response": item_response(),
    "ordinal": design([4, 2, 3, 3], 2),
    "mixed": design([0, 4, 2, 0], 2, free_means=True),
}


def draw_entries(rng, prior):
    values = np.full(prior.mean.shape, np.nan)
    while (wrong := np.isnan(values) | (values * prior.sign < 0)).any():
        values = np.where(wrong, rng.normal(prior.mean, prior.precision**-0.5), values)
    powered = prior.sign * np.sqrt(rng.chisquare(prior.power + 1) / prior.precision)
    return np.where(prior.free, np.where(prior.power > 0, powered, values), prior.fixed)


def draw_log_psi(rng, model):
    log_psi = np.zeros(len(model.categories) * model.continuous.any())
    log_psi[np.flatnonzero(model.continuous)] = [np.log(p.scale / rng.gamma(p.shape)) for p in model.variances]
    return log_psi


def draw_parameters(rng, model):
    """From the prior, with the scores."""
    intercepts, loadings = draw_entries(rng, model.intercepts), draw_entries(rng, model.loadings)
    if model.coupling:
        precision = [[model.intercepts.precision[0], model.coupling], [model.coupling, model.loadings.precision[0, 0]]]
        mean = model.intercepts.mean[0], model.loadings.mean[0, 0]
        intercepts, loadings[:, 0] = rng.multivariate_normal(mean, np.linalg.inv(precision), len(intercepts)).T
    log_gaps = np.log(model.gaps.scale / rng.gamma(model.gaps.shape, size=model.gap_starts[-1]))
    upper = np.zeros((0, len(intercepts))), np.zeros(0)
    if model.grouping:
        upper = draw_entries(rng, model.grouping.loadings).T, draw_log_psi(rng, model)
    return Parts(intercepts, loadings.T, draw_log_psi(rng, model), log_gaps, *upper, draw_entries(rng, model.scores).T)


def cutpoints(model, truth, item):
    return np.r_[0, np.exp(truth.log_gaps[model.gap_starts[item] : model.gap_starts[item + 1]]).cumsum()]


def simulate(rng, model, truth):
    """The model with data, and each group's scores and residuals."""
    y, latent = truth.intercepts + truth.scores.T @ truth.loadings, {}
    if model.grouping:
        groups = model.grouping.codes.max() + 1
        scores = rng.standard_normal((groups, len(truth.group_loadings)))
        residuals = rng.normal(0, np.exp(truth.group_log_psi / 2), (groups, y.shape[1]))
        y += (scores @ truth.group_loadings + residuals)[model.grouping.codes]
        latent = {"group_scores": scores, "group_residuals": residuals}
    y = rng.normal(y, np.exp(truth.log_psi / 2) if model.variances else 1)
    for item in np.flatnonzero(model.categories):
        y[:, item] = cutpoints(model, truth, item).searchsorted(y[:, item])
    return replace(model, y=y + model.y), latent
