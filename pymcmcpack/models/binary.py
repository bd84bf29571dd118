"""Regressions for binary and binomial responses."""

from collections.abc import Callable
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
from pymcmcpack.models.user_prior import UserPriorRegression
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
    user_prior_density: Callable[[Any], Any] | None = None,
    logfun: bool = True,
    freq_weights: Any = None,
    beta_start: Any = None,
    tune: Any = None,
    sampler: str = "auto",
    marginal_likelihood: str = "none",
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
    user_prior_density : callable, optional
        A prior in place of the normal: a function of the array of coefficients, in the order of `model_matrix`.
        It is then sampled as by `mcmc_metrop`.
    logfun : bool
        Whether that function gives the log density.
    {freq_weights}
    {engine}
    {marginal_likelihood}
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
    settings = {
        "b0": b0,
        "B0": B0,
        "beta_start": beta_start,
        "tune": tune,
        "sampler": sampler,
        "marginal_likelihood": marginal_likelihood,
    }
    if user_prior_density is None:
        return call.fit(Regression(design, family, **settings), **run)
    run["cores"] = run.get("cores") or 1  # the user's function may not be safe on threads
    return call.fit(UserPriorRegression(design, family, user_prior_density, logfun, **settings), **run)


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
    marginal_likelihood: str = "none",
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
    {marginal_likelihood}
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
    if not one_of("bayes_resid", bayes_resid, (False, True)):
        return call.fit(model, **run)
    if (family.encode(response_of(design)).sum(axis=0) != 1).any():
        raise ValueError(
            "`bayes_resid` needs one trial in each row. Give the response as 0 or 1, a row for each trial."
        )
    return call.fit(LatentRegression(model, "epsilonstar", family.latent_residuals), **run)
