"""Linear regression with a censored response."""

import math
from typing import Any, Unpack

from pymcmcpack.checks import number
from pymcmcpack.families import (
    CensoredNormal,
)
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.designs import response_of
from pymcmcpack.models.evidence import require_fixed_variance_prior
from pymcmcpack.models.regress import residual_variance
from pymcmcpack.models.single_level import Regression
from pymcmcpack.priors import UNIT_FREE, residual_variance_prior
from pymcmcpack.results import Fit
from pymcmcpack.samplers.propriety import warn_of_loose_scale
from pymcmcpack.samplers.run import RunOptions


@model_function()
def mcmc_tobit(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    below: float = 0,
    above: float = math.inf,
    b0: Any = 0,
    B0: Any = 0,
    c0: float = UNIT_FREE,
    d0: float | None = None,
    freq_weights: Any = None,
    beta_start: Any = None,
    tune: Any = None,
    sampler: str = "auto",
    marginal_likelihood: str = "none",
    **run: Unpack[RunOptions],
) -> Fit:
    """Censored normal regression, as MCMCpack's MCMCtobit.

    The model is ``z ~ N(x'beta + offset, sigma2)``, where y is z between the limits and otherwise shows only which
    limit z reached. The priors are ``beta ~ N(b0, inverse(B0))`` and ``sigma2 ~ InverseGamma(c0 / 2, d0 / 2)``.

    The unseen values are integrated out. Sampling is by independence Metropolis from a multivariate t fitted to the
    posterior, or by Hamiltonian Monte Carlo where a pilot run finds the posterior too far from that shape.

    Parameters
    ----------
    {formula}
    below, above : float
        A response at or beyond one of these is censored there. Either may be infinite.
    {coefficient_prior}
    {variance_prior}
    {freq_weights}
    {engine}
    {marginal_likelihood}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta` and `sigma2`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_tobit("mpg ~ wt", mp.load_dataset("mtcars"), below=15, above=30, seed=1)
    >>> fit.posterior["beta"].sel(coef="wt").mean().round().item()
    -7.0
    """
    design = call.design(formula, data, freq_weights=freq_weights)
    family = CensoredNormal.for_response(response_of(design), **_limits(below, above))
    y = family.encode(response_of(design))
    prior = residual_variance_prior(residual_variance(design, y[0]), c0, d0)
    require_fixed_variance_prior(marginal_likelihood, c0, d0)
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
    warn_of_loose_scale(model.posterior.likelihood, model.posterior.forms, "give `c0` and `d0`")
    return call.fit(model, **run)


def _limits(below: Any, above: Any) -> dict[str, float | None]:
    low = None if below == -math.inf else number("below", below)
    high = None if above == math.inf else number("above", above)
    if below >= above:
        raise ValueError(
            f"`below={below}` must be less than `above={above}`. For no lower limit, give `below=-np.inf`."
        )
    return {"below": low, "above": high}
