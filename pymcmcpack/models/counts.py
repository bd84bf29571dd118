"""Regressions for counts."""

from typing import Any, Unpack

from pymcmcpack.families import Poisson
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.single_level import Regression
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
    model = Regression(design, Poisson(), b0=b0, B0=B0, beta_start=beta_start, tune=tune, sampler=sampler)
    return call.fit(model, **run)
