"""Regressions for binary and binomial responses."""

from typing import Any, Unpack

from pymcmcpack.checks import one_of
from pymcmcpack.families import (
    Logit,
    Probit,
)
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.designs import response_of
from pymcmcpack.models.latent import LatentRegression
from pymcmcpack.models.single_level import Regression
from pymcmcpack.results import Fit
from pymcmcpack.samplers.run import RunOptions


@model_function()
def mcmc_logit(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    b0: Any = 0,
    B0: Any = 0,
    freq_weights: Any = None,
    beta_start: Any = None,
    tune: Any = None,
    sampler: str = "auto",
    **run: Unpack[RunOptions],
) -> Fit:
    """Logistic regression, as MCMCpack's MCMClogit.

    The model is ``y ~ Binomial(n, logistic(x'beta + offset))`` with ``beta ~ N(b0, inverse(B0))``. The response is 0/1,
    boolean, two labels (the second is the event, as `fit.attrs["event"]` records) or ``cbind(successes, failures)``.

    Sampling is by independence Metropolis from a multivariate t fitted to the posterior, or by Hamiltonian Monte Carlo
    where a pilot run finds the posterior too far from that shape.

    Parameters
    ----------
    {formula}
    {coefficient_prior}
    {freq_weights}
    {engine}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_logit("low ~ age + lwt + smoke", mp.load_dataset("birthwt"), seed=1)
    >>> round(fit.posterior["beta"].sel(coef="smoke").mean().item(), 1)
    0.7
    """
    design = call.design(formula, data, freq_weights=freq_weights)
    family = Logit.for_response(response_of(design))
    model = Regression(design, family, b0=b0, B0=B0, beta_start=beta_start, tune=tune, sampler=sampler)
    return call.fit(model, **run)


@model_function()
def mcmc_probit(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    b0: Any = 0,
    B0: Any = 0,
    bayes_resid: bool = False,
    freq_weights: Any = None,
    beta_start: Any = None,
    tune: Any = None,
    sampler: str = "auto",
    **run: Unpack[RunOptions],
) -> Fit:
    """Probit regression, as MCMCpack's MCMCprobit.

    The model is ``y ~ Binomial(n, Phi(x'beta + offset))`` with ``beta ~ N(b0, inverse(B0))``. The response is 0/1,
    boolean, two labels (the second is the event, as `fit.attrs["event"]` records) or ``cbind(successes, failures)``.

    Sampling is by independence Metropolis from a multivariate t fitted to the posterior, or by Hamiltonian Monte Carlo
    where a pilot run finds the posterior too far from that shape.

    Parameters
    ----------
    {formula}
    {coefficient_prior}
    bayes_resid : bool
        Add exact draws of each row's latent residual (Albert and Chib 1995) to the group `effects`, as `epsilonstar`.
    {freq_weights}
    {engine}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_probit("low ~ age + lwt + smoke", mp.load_dataset("birthwt"), seed=1)
    >>> round(fit.posterior["beta"].sel(coef="smoke").mean().item(), 1)
    0.4
    """
    design = call.design(formula, data, freq_weights=freq_weights)
    family = Probit.for_response(response_of(design))
    model = Regression(design, family, b0=b0, B0=B0, beta_start=beta_start, tune=tune, sampler=sampler)
    if not one_of("bayes_resid", bayes_resid, (False, True)):
        return call.fit(model, **run)
    if (family.encode(response_of(design)).sum(axis=0) != 1).any():
        raise ValueError(
            "`bayes_resid` needs one trial in each row. Give the response as 0 or 1, a row for each trial."
        )
    return call.fit(LatentRegression(model, "epsilonstar", family.latent_residuals), **run)
