"""Regressions for counts."""

from typing import Any, Unpack

import numpy as np

from pymcmcpack.checks import number, one_of
from pymcmcpack.exceptions import DataWarning, warn
from pymcmcpack.families import (
    NegativeBinomial,
    Poisson,
)
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.designs import response_of
from pymcmcpack.models.latent import LatentRegression
from pymcmcpack.models.single_level import Regression
from pymcmcpack.priors import BetaPrime
from pymcmcpack.results import Fit
from pymcmcpack.samplers.run import RunOptions


@model_function()
def mcmc_poisson(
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
    marginal_likelihood: str = "none",
    **run: Unpack[RunOptions],
) -> Fit:
    """Poisson regression, as MCMCpack's MCMCpoisson.

    The model is ``y ~ Poisson(exp(x'beta + offset))`` with ``beta ~ N(b0, inverse(B0))``. It is sampled by
    independence Metropolis from a multivariate t fitted to the posterior, or by Hamiltonian Monte Carlo where a pilot
    run finds the posterior too far from that shape.

    Parameters
    ----------
    {formula}
    {coefficient_prior}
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
    >>> fit = mp.mcmc_poisson("counts ~ outcome + treatment", mp.load_dataset("dobson"), seed=1)
    >>> round(fit.posterior["beta"].sel(coef="Intercept").mean().item(), 1)
    3.0
    """
    design = call.design(formula, data, freq_weights=freq_weights)
    model = Regression(
        design,
        Poisson(),
        b0=b0,
        B0=B0,
        beta_start=beta_start,
        tune=tune,
        sampler=sampler,
        marginal_likelihood=marginal_likelihood,
    )
    return call.fit(model, **run)


@model_function()
def mcmc_negbin(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    b0: Any = 0,
    B0: Any = 0,
    e: float = 2,
    f: float = 2,
    g: float = 10,
    store_frailty: bool = False,
    freq_weights: Any = None,
    beta_start: Any = None,
    tune: Any = None,
    sampler: str = "auto",
    marginal_likelihood: str = "none",
    **run: Unpack[RunOptions],
) -> Fit:
    """Negative binomial regression, as MCMCpack's MCMCnegbin.

    The model is ``y ~ Poisson(frailty * exp(x'beta + offset))`` with ``frailty ~ Gamma(alpha, alpha)``, so a count of
    mean mu has variance mu + mu^2 / alpha. The priors are ``beta ~ N(b0, inverse(B0))``, flat by default where MCMCpack
    has `B0=1`, and ``alpha / (alpha + g) ~ Beta(e, f)``.

    The frailties are integrated out. Sampling is by independence Metropolis from a multivariate t fitted to the
    posterior, or by Hamiltonian Monte Carlo where a pilot run finds the posterior too far from that shape.

    Parameters
    ----------
    {formula}
    {coefficient_prior}
    e, f, g : float
        The prior on alpha, which MCMCpack calls rho. Its median is `g` when `e` equals `f`.
    store_frailty : bool
        Add exact draws of each row's `frailty` to the group `effects`.
    {freq_weights}
    {engine}
    {marginal_likelihood}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta` and `alpha`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_negbin("Days ~ Eth + Sex + Age + Lrn", mp.load_dataset("quine"), seed=1)
    >>> round(fit.posterior["alpha"].mean().item(), 1)
    1.2
    """
    design = call.design(formula, data, freq_weights=freq_weights)
    family, prior = (
        NegativeBinomial(),
        BetaPrime(number("e", e, above=0), number("f", f, above=0), number("g", g, above=0)),
    )
    model = Regression(
        design,
        family,
        extra_priors=[prior],
        b0=b0,
        B0=B0,
        beta_start=beta_start,
        tune=tune,
        sampler=sampler,
        marginal_likelihood=marginal_likelihood,
    )
    if call.earlier is None:
        _note_lack_of_overdispersion(model)
    if one_of("store_frailty", store_frailty, (False, True)):
        return call.fit(LatentRegression(model, "frailty", family.frailties), **run)
    return call.fit(model, **run)


def _note_lack_of_overdispersion(model: Regression) -> None:
    """By the sign of the score for 1 / alpha at 0."""
    rows = model.posterior.likelihood
    mean = np.exp(model.posterior.basis.at(model.mode.centre)[0][0].clip(max=300))  # its square must not overflow
    if rows.weights @ ((rows.y[0] - mean) ** 2 - rows.y[0]) < 0:
        warn(
            f"`{response_of(model.design).name}` varies no more than Poisson counts would, so the data set only a "
            "lower bound on alpha and its size comes from the prior. mcmc_poisson fits such counts as well.",
            DataWarning,
        )
