"""One parameter's marginal prior, from the priors that a fit recorded."""

from typing import Any, Protocol

import numpy as np

from pymcmcpack.priors.densities import frozen
from pymcmcpack.reports.priors import recorded_priors
from pymcmcpack.results import Fit, record
from pymcmcpack.results.fitted import fitted_regression
from pymcmcpack.results.parameters import Entry

_UNKNOWN = "not shown"


class Marginal(Protocol):
    def pdf(self, x: Any) -> Any: ...

    def ppf(self, q: Any) -> Any: ...


def marginal_prior(fit: Fit, entry: Entry) -> Marginal | str:
    """A SciPy distribution, or a word for a prior that has no density to draw."""
    priors = recorded_priors(fit).get(entry.variable)
    if not priors:
        return _UNKNOWN
    place, size = entry.place[-1] if entry.place else 0, 1
    prior = priors[place if place < len(priors) else 0]
    for term in record(fit, "groups") or ():
        if entry.variable == f"Omega_{term['name']}":
            blocks = list(term["blocks"])
            prior = priors[sorted(set(blocks)).index(blocks[place])]
            size, place = blocks.count(blocks[place]), blocks[:place].count(blocks[place])
    if prior["distribution"] in ("flat", "UniformVariance"):
        return "flat"
    if prior["distribution"] == "normal":
        return _normal(prior, _coefficient_place(fit, entry, prior))
    if entry.variable.startswith(("Omega", "Sigma")) and len(set(entry.place)) > 1:
        return _UNKNOWN
    return _scalar(prior, place, size)


def _coefficient_place(fit: Fit, entry: Entry, prior: dict[str, Any]) -> int:
    """Where the entry stands in a prior that may span several variables, or be repeated for each regime."""
    labels = prior.get("labels", [])
    if "family" in fit.attrs:
        fitted, start = fitted_regression(fit), 0
        predictor = fitted.family.predictor(fitted.design)
        for block in predictor.blocks if list(predictor.labels) == labels else ():
            if block.name == entry.variable and len(block.shape) == len(entry.place):
                return start + int(np.ravel_multi_index(entry.place, block.shape))
            start += block.size
    return next((labels.index(label) for label in reversed(entry.labels) if label in labels), 0)


def _normal(prior: dict[str, Any], place: int) -> Marginal | str:
    from scipy import stats

    if not {"mean", "precision"} <= prior.keys():
        return _UNKNOWN
    mean, precision = np.atleast_1d(prior["mean"]), np.atleast_1d(prior["precision"])
    own = precision[place] if precision.ndim == 1 else precision[place, place]
    if precision.ndim == 2 and own > 0:
        scale = np.sqrt(np.where(precision.diagonal() > 0, precision.diagonal(), 1))
        unit, others = precision / np.outer(scale, scale), np.arange(len(mean)) != place
        left = 1 - unit[place, others] @ np.linalg.pinv(unit[others][:, others]) @ unit[others, place]
        own *= left if left > 1e-9 else 0
    return stats.norm(mean[place], own**-0.5) if own > 0 else "flat"


def _scalar(prior: dict[str, Any], place: int, size: int) -> Marginal | str:
    """Of entry `place` of a vector, or of the diagonal of a covariance matrix with `size` rows."""

    def own(value: Any) -> Any:
        return np.asarray(value)[(place,) * np.ndim(value)] if np.size(value) > 1 else np.asarray(value).item()

    match prior:
        case {"distribution": "InverseWishart", "df": df, "scale": scale}:
            size = len(scale) if np.ndim(scale) == 2 else size
            prior = {"distribution": "InverseGamma", "shape": (df - size + 1) / 2, "scale": own(scale) / 2}
        case {"distribution": "Dirichlet", "alpha": alpha}:
            prior = {"distribution": "Beta", "a": alpha[place], "b": sum(alpha) - alpha[place]}
    return frozen({name: own(value) for name, value in prior.items()}) or _UNKNOWN
