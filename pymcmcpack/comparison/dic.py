"""The deviance information criterion (Spiegelhalter, Best, Carlin and van der Linde 2002)."""

import pandas as pd

from pymcmcpack.results import Fit, group, statistics
from pymcmcpack.results.factors import FittedFactors
from pymcmcpack.results.fitted import fitted_regression
from pymcmcpack.results.reading import require_fit


def dic(fit: Fit) -> pd.Series:
    """The deviance information criterion, as MLwiN reports it. Smaller is better.

    The deviance is -2 log p(y | parameters), with every constant, and is conditional on any group effects.

    Returns
    -------
    Series
        `Dbar`, the mean deviance; `Dthetabar`, the deviance at the posterior means; `pD`, their difference, the
        effective number of parameters; `DIC` = Dbar + pD; and `mcse`, the Monte Carlo error of DIC.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("normexam ~ standLRT", mp.load_dataset("exam"), seed=1)
    >>> mp.dic(fit)[["pD", "DIC"]].round(1).to_dict()
    {'pD': 3.0, 'DIC': 9766.5}
    """
    require_fit(fit)
    if "sample_stats" not in fit or "deviance" not in fit["sample_stats"]:
        raise ValueError(f"DIC needs a likelihood, and a fit from {fit.attrs['model']} records none.")
    deviance = group(fit, "sample_stats")["deviance"].values
    mean = float(deviance.mean())
    reader = FittedFactors if "items" in fit.attrs else fitted_regression
    at_mean = (
        fit.attrs["deviance_at_mean"] if "deviance_at_mean" in fit.attrs else reader(fit).deviance_at_posterior_mean()
    )
    # The deviance at the means has little error of its own, so nearly all of DIC's is that of 2 Dbar.
    error = 2 * float(statistics.mcse(deviance[None])[0])
    return pd.Series(
        {"Dbar": mean, "Dthetabar": at_mean, "pD": mean - at_mean, "DIC": 2 * mean - at_mean, "mcse": error}
    )
