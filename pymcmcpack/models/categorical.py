"""Regressions for ordered and unordered categories."""

from typing import Any, Unpack

import numpy as np

from pymcmcpack.families import (
    Multinomial,
    OrdinalProbit,
)
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.designs import response_of
from pymcmcpack.models.single_level import Regression
from pymcmcpack.results import Fit
from pymcmcpack.samplers.run import RunOptions


@model_function()
def mcmc_oprobit(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    b0: Any = 0,
    B0: Any = 0,
    a0: Any = 0,
    A0: Any = 0,
    freq_weights: Any = None,
    beta_start: Any = None,
    tune: Any = None,
    sampler: str = "auto",
    marginal_likelihood: str = "none",
    **run: Unpack[RunOptions],
) -> Fit:
    """Ordered probit regression, as MCMCpack's MCMCoprobit.

    The model is ``P(y <= c) = Phi(gamma[c] - x'beta - offset)`` with ``beta ~ N(b0, inverse(B0))``. It keeps its
    intercept and fixes the first cutpoint at 0; the others have a flat prior, subject to their order. The response is
    numeric or categorical.

    The coefficients and the logs of the gaps between cutpoints move together. Sampling is by independence Metropolis
    from a multivariate t fitted to the posterior, or by Hamiltonian Monte Carlo where a pilot run finds the posterior
    too far from that shape.

    Parameters
    ----------
    {formula}
    {coefficient_prior}
    a0, A0 : 0
        MCMCpack's default method ignores these, and here any other value is an error.
    {freq_weights}
    {engine}
    {marginal_likelihood}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta` and, with three or more categories, the free cutpoints `gamma`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_oprobit("prsexp2 ~ courts + barb2 + gdpw2", mp.load_dataset("perisk"), seed=1)
    >>> fit.posterior["gamma"].sel(cutpoint="4|5").mean().round(1).item()
    4.9
    """
    design = call.design(formula, data, freq_weights=freq_weights)
    if np.any(a0) or np.any(A0):
        raise ValueError(
            "The cutpoints have a flat prior, so leave out `a0` and `A0`. MCMCpack's default method ignores them, and "
            "its method 'AC' applies them to a different parameter from the one that its manual names."
        )
    family = OrdinalProbit.for_response(response_of(design))
    model = Regression(
        design,
        family,
        extra_priors=family.extra_priors,
        b0=b0,
        B0=B0,
        beta_start=beta_start,
        tune=tune,
        sampler=sampler,
        marginal_likelihood=marginal_likelihood,
    )
    return call.fit(model, **run)


@model_function()
def mcmc_mnl(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    baseline: Any = None,
    b0: Any = 0,
    B0: Any = 0,
    freq_weights: Any = None,
    beta_start: Any = None,
    tune: Any = None,
    sampler: str = "auto",
    marginal_likelihood: str = "none",
    **run: Unpack[RunOptions],
) -> Fit:
    """Multinomial logit regression, as MCMCpack's MCMCmnl.

    Choice c has probability proportional to ``exp(w[c]'beta_choice + x'beta[c])``, and the baseline's `beta` is 0. The
    terms ``choicevar(column, "name", "choice")`` give w, which is 0 for a choice that has no such term. The response is
    one column of labels, or ``cbind(a, b, c)`` of 0/1 columns in which -999 marks a choice as unavailable.

    The prior is ``N(b0, inverse(B0))`` on `beta_choice` and then `beta`, whose choices vary fastest and whose labels
    are like "income.VVD".

    Sampling is by independence Metropolis from a multivariate t fitted to the posterior, or by Hamiltonian Monte Carlo
    where a pilot run finds the posterior too far from that shape.

    Parameters
    ----------
    {formula}
    baseline : label, optional
        By default the first choice. As in MCMCpack, labels are sorted as text, even those of a categorical.
    {coefficient_prior}
    {freq_weights}
    {engine}
    {marginal_likelihood}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta` (coef, choice) and, with `choicevar` terms, `beta_choice`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_mnl("vote ~ relig + income", mp.load_dataset("nethvote"), baseline="D66", seed=1)
    >>> fit.posterior["beta"].sel(coef="relig", choice="CDA").mean().round().item()
    3.0
    """
    design = call.design(formula, data, freq_weights=freq_weights)
    family = Multinomial.for_response(response_of(design), baseline)
    model = Regression(
        design,
        family,
        b0=b0,
        B0=B0,
        beta_start=beta_start,
        tune=tune,
        sampler=sampler,
        marginal_likelihood=marginal_likelihood,
    )
    return call.fit(model, **run)
