"""How long a chain must be for a given accuracy."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import number, whole_number
from pymcmcpack.diagnostics.series import autocorrelations, partial_autocorrelations
from pymcmcpack.diagnostics.table import Diagnostic, parameters_to_judge

_FEWEST_DRAWS = 20


def raftery_lewis(
    x: Any, q: float = 0.025, r: float = 0.005, s: float = 0.95, converge_eps: float = 0.001, *, by_chain: bool = False
) -> pd.DataFrame:
    """The run length that a quantile needs (Raftery and Lewis 1992), as coda's `raftery.diag`.

    Parameters
    ----------
    x : fit, DataArray, DataFrame or array
        A fit, or draws of any quantity. An array is (draw), (chain, draw) or (chain, draw, parameter); a frame, or
        an array with more rows than columns, is (draw, parameter).
    q, r, s : float
        The probability below the estimate of quantile `q` is to be within `r` of `q`, with probability `s`.
    converge_eps : float
        How near to its limit the chain must be after burn-in.
    by_chain : bool
        Give a row for each chain, not for each parameter's worst.

    Returns
    -------
    DataFrame
        `M`, the burn-in, and `N`, the total (MLwiN's Nhat), in iterations before thinning; `Nmin`, what independent
        draws would need; and `I` = N / Nmin. A chain shorter than `Nmin` gives NaN and a warning.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("mpg ~ wt", mp.load_dataset("mtcars"), seed=1)
    >>> bool((mp.raftery_lewis(fit, q=0.975)["I"] < 1.5).all())
    True
    """
    parameters = parameters_to_judge(x)
    diagnostic = quantile_run_length(parameters.thin, q, r, s, converge_eps)
    table = diagnostic.table(parameters, by_chain)
    table.insert(2, "Nmin", float(diagnostic.fewest_draws))
    return table.assign(I=table["N"] / table["Nmin"])


def quantile_run_length(thin: int, q: float, r: float = 0.005, s: float = 0.95, eps: float = 0.001) -> Diagnostic:
    for name, value in {"q": q, "r": r, "s": s, "converge_eps": eps}.items():
        number(name, value, above=0, below=1)
    precision = (special.ndtri((1 + s) / 2) / r) ** 2

    def of_chain(x: Floats) -> tuple[float, float]:
        cut = np.quantile(x, q)
        below = (x <= cut if cut < x.max() else x < cut).astype(np.intp)
        step = next((k for k in range(1, len(x) // 4) if _is_first_order(below[::k])), 1)
        moves = np.bincount(2 * below[::step][:-1] + below[::step][1:], minlength=4).reshape(2, 2)
        enter, leave = moves[0, 1] / moves[0].sum(), moves[1, 0] / moves[1].sum()
        both = enter + leave
        if not (enter > 0 and leave > 0 and both < 2):
            return math.nan, math.nan
        burnin = max(1.0, np.ceil(np.log(eps * both / max(enter, leave)) / np.log(abs(1 - both))))
        kept = np.ceil((2 - both) * enter * leave * precision / both**3)
        return burnin * step * thin, (burnin + kept) * step * thin

    fewest = max(math.ceil(q * (1 - q) * precision), 4)
    return Diagnostic("raftery_lewis", ("M", "N"), fewest, of_chain, lambda found: found[..., 1])


def _is_first_order(states: Any) -> bool:
    """Whether BIC prefers a first-order Markov chain to a second-order one."""
    counts = np.bincount(4 * states[:-2] + 2 * states[1:-1] + states[2:], minlength=8).reshape(2, 2, 2)
    expected = counts.sum(2, keepdims=True) * counts.sum(0, keepdims=True) / counts.sum((0, 2), keepdims=True)
    seen = counts > 0
    return bool(counts[seen] @ np.log(counts[seen] / expected[seen]) < np.log(len(states) - 2))


def brooks_draper(x: Any, k: int = 2, alpha: float = 0.05, *, by_chain: bool = False) -> pd.DataFrame:
    """The run length that gives the mean to `k` significant figures with probability 1 - `alpha`, as in MLwiN.

    It treats the chain as a first-order autoregression. A mean near 0 has no stable leading figure, so its run
    length is huge and says nothing about convergence. `x` and `by_chain` are as in `raftery_lewis`.

    Returns
    -------
    DataFrame
        `Nhat`, in iterations before thinning.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("mpg ~ wt", mp.load_dataset("mtcars"), seed=1)
    >>> round(mp.brooks_draper(fit).loc["beta[Intercept]", "Nhat"], -1).item()
    60.0
    """
    parameters = parameters_to_judge(x)
    return mean_run_length(parameters.thin, k, alpha).table(parameters, by_chain)


def mean_run_length(thin: int, k: int = 2, alpha: float = 0.05) -> Diagnostic:
    figures, z = whole_number("k", k, 1), special.ndtri(1 - number("alpha", alpha, above=0, below=1) / 2)

    def of_chain(x: Floats) -> float:
        rho = autocorrelations(x, 1)[1]
        last_figure = 10 ** (np.floor(np.log10(abs(x.mean()))) - figures + 1)
        return thin * np.ceil(4 * (z * x.std(ddof=1) / last_figure) ** 2 * (1 + rho) / (1 - rho))

    return Diagnostic("brooks_draper", ("Nhat",), _FEWEST_DRAWS, of_chain, lambda found: found[..., 0])


def pacf(x: Any, lag_max: int = 10, *, by_chain: bool = False) -> pd.DataFrame:
    """Partial autocorrelations, as R's `pacf`, with a column for each lag from 1 to `lag_max`.

    If only the first is far from 0, the chain behaves as the first-order autoregression that `brooks_draper`
    assumes. The worst chain is that with the largest one. `x` and `by_chain` are as in `raftery_lewis`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("mpg ~ wt", mp.load_dataset("mtcars"), seed=1)
    >>> mp.pacf(fit, lag_max=3).shape
    (3, 3)
    """
    lags = whole_number("lag_max", lag_max, 1)
    parameters = parameters_to_judge(x)
    if lags > 10_000:
        raise ValueError(f"`lag_max` can be at most 10,000, not {lags:,}.")
    diagnostic = Diagnostic(
        "pacf",
        range(1, lags + 1),
        max(2 * lags, _FEWEST_DRAWS),
        lambda chain: partial_autocorrelations(chain, lags),
        lambda found: abs(found).max(axis=-1),
    )
    return diagnostic.table(parameters, by_chain).rename_axis(columns="lag")
