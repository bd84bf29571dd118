"""Bayes factors and posterior model probabilities, from the marginal likelihoods that fits record."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pymcmcpack.checks import listing
from pymcmcpack.comparison.fits import named_fits
from pymcmcpack.comparison.same_data import require_same_data
from pymcmcpack.priors import by_label
from pymcmcpack.results import Fit

_GRADES = {3: "barely worth a mention", 20: "positive", 150: "strong", np.inf: "very strong"}


@dataclass(frozen=True, repr=False)
class BayesFactors:
    """`table` has a row for each model. Entry (i, j) of `matrix` is the Bayes factor for model i over model j."""

    table: pd.DataFrame

    @property
    def log_matrix(self) -> pd.DataFrame:
        logs = self.table["log_marginal_likelihood"].to_numpy()
        return pd.DataFrame(logs[:, None] - logs, self.table.index, self.table.index.rename("over"))

    @property
    def matrix(self) -> pd.DataFrame:
        with np.errstate(over="ignore"):
            return np.exp(self.log_matrix)

    def __repr__(self) -> str:
        factors = self.matrix.to_string(float_format="{:.4g}".format)
        return f"{self.table.to_string(float_format='{:.3f}'.format)}\n\nBayes factors\n{factors}"

    def _repr_html_(self) -> str:
        return self.table.to_html(float_format="{:.3f}".format) + self.matrix.to_html(float_format="{:.4g}".format)


def bayes_factor(*fits: Fit | Mapping[str, Fit]) -> BayesFactors:
    """Compare fits of the same data by their marginal likelihoods, as MCMCpack's BayesFactor.

    Parameters
    ----------
    *fits
        Two or more fits made with `marginal_likelihood=`, or one dict of them by name.

    Returns
    -------
    BayesFactors
        `.matrix` and `.log_matrix` hold the factor for each row's model over each column's. `.table` has each
        model's log marginal likelihood with its method and Monte Carlo error, the log factor for the best model over
        it, and Kass and Raftery's (1995) reading of that evidence against it.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> counts = mp.load_dataset("dobson")
    >>> fits = {
    ...     terms: mp.mcmc_poisson(f"counts ~ {terms}", counts, B0=0.1, marginal_likelihood="Laplace")
    ...     for terms in ("outcome", "outcome + treatment")
    ... }
    >>> mp.bayes_factor(fits).table["evidence_against"].tolist()
    ['', 'very strong']
    """
    if len(named := named_fits(fits)) < 2:
        raise ValueError("Give two or more fits to compare, one after another or as a dict by name.")
    for name, fit in named.items():
        if "log_marginal_likelihood" not in fit.attrs:
            raise ValueError(f"{name!r} has no marginal likelihood. Refit it with `marginal_likelihood='Chib95'`.")
    require_same_data(named)
    if len(flat := {fit.attrs.get("marginal_likelihood_flat", "") for fit in named.values()}) > 1:
        raise ValueError(
            f"The flat prior on {listing(sorted(flat - {''}))} leaves an arbitrary constant in a marginal likelihood. "
            "It cancels only between models that all have it, so compare those alone, or use DIC."
        )
    attrs = [fit.attrs for fit in named.values()]
    logs = np.array([each["log_marginal_likelihood"] for each in attrs], float)
    behind = logs.max() - logs
    grades = np.array([*_GRADES.values()])[np.searchsorted(np.log([*_GRADES]), behind)]
    columns = {
        "log_marginal_likelihood": logs,
        "mcse": [each.get("log_marginal_likelihood_mcse", np.nan) for each in attrs],
        "method": [each.get("marginal_likelihood_method", "") for each in attrs],
        "log_factor_for_best": behind,
        "evidence_against": np.where(behind > 0, grades, ""),
    }
    return BayesFactors(pd.DataFrame(columns, pd.Index(list(named), name="model")))


def post_prob_mod(*fits: Fit | Mapping[str, Fit] | BayesFactors, prior_probs: Any = 1) -> pd.Series:
    """Each model's posterior probability, given that one of them is true, as MCMCpack's PostProbMod.

    Parameters
    ----------
    *fits
        As for `bayes_factor`, or its result.
    prior_probs : float, sequence or dict
        Positive prior weights, in order or by name; they need not sum to 1.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fair, unknown = mp.mc_binomial_beta(9, 12, 500, 500), mp.mc_binomial_beta(9, 12, 1, 1)
    >>> mp.post_prob_mod({"fair": fair, "unknown": unknown}).round(2).to_dict()
    {'fair': 0.41, 'unknown': 0.59}
    """
    table = (fits[0] if len(fits) == 1 and isinstance(fits[0], BayesFactors) else bayes_factor(*fits)).table
    weights = by_label("prior_probs", prior_probs, list(table.index), np.nan, "models")
    if not (weights > 0).all():
        raise ValueError(f"`prior_probs` needs a positive weight for each of {listing(table.index)}.")
    logs = table["log_marginal_likelihood"].to_numpy() + np.log(weights)
    return pd.Series(special.softmax(logs), table.index, name="probability")
