"""Models whose parameters change at unknown breaks in a series (Chib 1998)."""

from typing import Any, Unpack

import pandas as pd

from pymcmcpack.checks import listing, number
from pymcmcpack.exceptions import warn
from pymcmcpack.families import Logit, NegativeBinomial, Normal, Poisson, Probit
from pymcmcpack.formula.frames import as_frame, is_polars
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.changepoint.priors import (
    Beta,
    coefficient_prior,
    quiet_variance,
    rate_prior,
    variance_prior,
)
from pymcmcpack.models.changepoint.series import Series
from pymcmcpack.models.designs import response_of
from pymcmcpack.priors import BetaPrime
from pymcmcpack.results import Fit
from pymcmcpack.samplers.changepoint.regimes import chance_regimes, laplace_regimes, linear_regimes, rate_regimes
from pymcmcpack.samplers.run import RunOptions


@model_function()
def mcmc_regress_change(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    m: int = 1,
    a: float | None = None,
    b: float | None = None,
    marginal_likelihood: str = "none",
    b0: Any = None,
    B0: Any = None,
    c0: float | None = None,
    d0: float | None = None,
    sigma_mu: float | None = None,
    sigma_var: float | None = None,
    **run: Unpack[RunOptions],
) -> Fit:
    """Linear regression with `m` breaks, as MCMCpack's MCMCregressChange.

    In regime j, ``y ~ N(x'beta[j] + offset, sigma2[j])``. Each regime has the independent priors
    ``beta ~ N(b0, inverse(B0))`` and ``sigma2 ~ InverseGamma(c0 / 2, d0 / 2)``.

    Parameters
    ----------
    {formula}
    {breaks}
    {regime_prior}
    c0, d0 : float, optional
        By default `c0` is 2 and `d0` is `c0` / 4 times the residual variance of the quietest stretch of the series.
        Where `d0` is given, `c0` defaults to MCMCpack's 0.001.
    sigma_mu, sigma_var : float, optional
        The prior mean and variance of sigma2, which together replace `c0` and `d0`.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta` and `sigma2` by regime.
        The group `changepoints` holds `regime_probability`, `break_probability` and the draws `break_at`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress_change("flow ~ 1", mp.load_dataset("nile").set_index("year"), seed=1)
    >>> int(fit.changepoints["break_probability"].sel(change=1).idxmax())
    1899
    """
    design = call.design(formula, data)
    series = Series(design, Normal.for_response(response_of(design)), m, a, b, marginal_likelihood)
    rows = series.rows
    prior, quiet = coefficient_prior(rows, b0, B0), quiet_variance(rows)
    variance = variance_prior(quiet, c0, d0, sigma_mu, sigma_var)
    return call.fit(
        series.with_regimes(linear_regimes(rows, prior, variance, quiet), beta=prior, sigma2=variance), **run
    )


@model_function()
def mcmc_poisson_change(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    m: int = 1,
    a: float | None = None,
    b: float | None = None,
    marginal_likelihood: str = "none",
    b0: Any = None,
    B0: Any = None,
    c0: float | None = None,
    d0: float | None = None,
    lambda_mu: float | None = None,
    lambda_var: float | None = None,
    **run: Unpack[RunOptions],
) -> Fit:
    """Poisson regression with `m` breaks, as MCMCpack's MCMCpoissonChange.

    In regime j, ``y ~ Poisson(exp(x'beta[j] + offset))`` with ``beta[j] ~ N(b0, inverse(B0))``. A formula without
    predictors may instead have ``y ~ Poisson(rate[j] * exp(offset))`` with a gamma prior on each rate.

    Parameters
    ----------
    {formula}
    {breaks}
    {regime_prior}
    c0, d0 : float, optional
        The shape and the scale of a gamma prior on the rate, whose mean is ``c0 * d0``.
    lambda_mu, lambda_var : float, optional
        That prior by its mean and variance.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta` by regime, or `rate` under a gamma prior.
        The group `changepoints` holds `regime_probability`, `break_probability` and the draws `break_at`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_poisson_change("disasters ~ 1", mp.load_dataset("coal"), c0=2, d0=1, seed=1)
    >>> fit.posterior["rate"].mean(("chain", "draw")).values.round(1).tolist()
    [3.1, 0.9]
    """
    series = Series(call.design(formula, data), Poisson(), m, a, b, marginal_likelihood)
    if (gamma := rate_prior(c0, d0, lambda_mu, lambda_var)) is None:
        prior = coefficient_prior(series.rows, b0, B0)
        return call.fit(series.with_regimes(laplace_regimes(series.rows, prior), beta=prior), **run)
    if (columns := series.design.X.columns) != ("Intercept",):
        raise ValueError(
            f"A gamma prior on the rate (`c0` and `d0`, or `lambda_mu` and `lambda_var`) needs a formula like 'y ~ 1', "
            f"but this one has {listing(columns)}. Give `b0` and `B0` instead."
        )
    if b0 is not None or B0 is not None:
        warn("`b0` and `B0` do nothing while the rate has a gamma prior.")
    return call.fit(series.with_regimes(rate_regimes(series.rows, gamma.shape, gamma.scale), rate=gamma), **run)


@model_function()
def mcmc_binary_change(
    call: Call,
    data: Any,
    *,
    m: int = 1,
    a: float | None = None,
    b: float | None = None,
    marginal_likelihood: str = "none",
    c0: float = 1,
    d0: float = 1,
    **run: Unpack[RunOptions],
) -> Fit:
    """A binary series with `m` breaks, as MCMCpack's MCMCbinaryChange.

    In regime j, ``y ~ Bernoulli(phi[j])`` with ``phi[j] ~ Beta(c0, d0)``.

    Parameters
    ----------
    data : Series, sequence or DataFrame of one column
        0s and 1s, booleans, or two labels of which the second is the event.
    {breaks}
    c0, d0 : float
        The prior's counts of events and of non-events.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `phi` by regime.
        The group `changepoints` holds `regime_probability`, `break_probability` and the draws `break_at`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_binary_change([0] * 30 + [1] * 20, seed=1)
    >>> int(fit.changepoints["break_at"].median())
    30
    """
    name, frame = ("y", None) if call.earlier is not None else _one_column(data)
    design = call.design(f"{name} ~ 1", frame)
    series = Series(design, Logit.for_response(response_of(design)), m, a, b, marginal_likelihood)
    prior = Beta(number("c0", c0, above=0), number("d0", d0, above=0))
    return call.fit(series.with_regimes(chance_regimes(series.rows, prior.a, prior.b), phi=prior), **run)


def _one_column(data: Any) -> tuple[str, pd.DataFrame]:
    """The series as a frame, and the name of its column as a formula spells it."""
    if isinstance(data, str) or not (pd.api.types.is_list_like(data) or is_polars(data)):
        raise TypeError(f"`data` must be the binary series itself, not {data!r}. For a formula use mcmc_probit_change.")
    if isinstance(data, dict) or hasattr(data, "columns"):
        frame = as_frame(data)
    else:
        frame = as_frame({data.name: data}) if is_polars(data) else pd.DataFrame(data)
    if frame.shape[1] != 1:
        raise ValueError(f"`data` must be one binary series, but it has {frame.shape[1]} columns. Pick one.")
    name = str(frame.columns[0]) if str(frame.columns[0]).isidentifier() else "y"
    return f"`{name}`", frame.set_axis([name], axis=1)


@model_function()
def mcmc_probit_change(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    m: int = 1,
    a: float | None = None,
    b: float | None = None,
    marginal_likelihood: str = "none",
    b0: Any = None,
    B0: Any = None,
    **run: Unpack[RunOptions],
) -> Fit:
    """Probit regression with `m` breaks, as MCMCpack's MCMCprobitChange.

    In regime j, ``P(y = 1) = Phi(x'beta[j] + offset)`` with ``beta[j] ~ N(b0, inverse(B0))``. The response may also be
    two labels, or ``cbind(successes, failures)``.

    Parameters
    ----------
    {formula}
    {breaks}
    {regime_prior}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta` by regime.
        The group `changepoints` holds `regime_probability`, `break_probability` and the draws `break_at`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_probit_change("I(flow > 950) ~ 1", mp.load_dataset("nile").set_index("year"), seed=1)
    >>> int(fit.changepoints["break_at"].median())
    1899
    """
    design = call.design(formula, data)
    series = Series(design, Probit.for_response(response_of(design)), m, a, b, marginal_likelihood)
    prior = coefficient_prior(series.rows, b0, B0)
    return call.fit(series.with_regimes(laplace_regimes(series.rows, prior), beta=prior), **run)


@model_function()
def mcmc_negbin_change(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    m: int = 1,
    a: float | None = None,
    b: float | None = None,
    marginal_likelihood: str = "none",
    b0: Any = None,
    B0: Any = None,
    e: float = 2,
    f: float = 2,
    g: float = 10,
    **run: Unpack[RunOptions],
) -> Fit:
    """Negative binomial regression with `m` breaks, as MCMCpack's MCMCnegbinChange.

    In regime j, a count has mean ``mu = exp(x'beta[j] + offset)`` and variance ``mu + mu^2 / alpha[j]``. Each regime
    has the priors ``beta ~ N(b0, inverse(B0))`` and ``alpha / (alpha + g) ~ Beta(e, f)``.

    Parameters
    ----------
    {formula}
    {breaks}
    {regime_prior}
    e, f, g : float
        The prior on alpha, which MCMCpack calls rho. Its median is `g` when `e` equals `f`.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta` and `alpha` by regime.
        The group `changepoints` holds `regime_probability`, `break_probability` and the draws `break_at`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_negbin_change("disasters ~ 1", mp.load_dataset("coal").set_index("year"), seed=1)
    >>> int(fit.changepoints["break_at"].median())
    1891
    """
    series = Series(call.design(formula, data), NegativeBinomial(), m, a, b, marginal_likelihood)
    prior = coefficient_prior(series.rows, b0, B0)
    alpha = BetaPrime(number("e", e, above=0), number("f", f, above=0), number("g", g, above=0))
    return call.fit(series.with_regimes(laplace_regimes(series.rows, prior, [alpha]), beta=prior, alpha=alpha), **run)
