"""Tests of whether a chain has settled."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import number
from pymcmcpack.diagnostics.series import spectrum_at_zero
from pymcmcpack.diagnostics.table import Diagnostic, parameters_to_judge

_FEWEST_IN_WINDOW = 10
_MOST_TREND_INFLATION = 1.5  # of the spectrum; a settled chain's is within a few percent of 1
_FEWEST_EFFECTIVE = 5  # in the second half: with fewer, any wandering passes for noise


def geweke(x: Any, frac1: float = 0.1, frac2: float = 0.5, *, by_chain: bool = False) -> pd.DataFrame:
    """Compare the means of the first `frac1` and the last `frac2` of each chain, as coda's `geweke.diag`.

    `x` and `by_chain` are as in `raftery_lewis`.

    Returns
    -------
    DataFrame
        `z`, standard normal for a settled chain, and its two-sided `pvalue`. The worst of several chains often has
        a `z` beyond 2 by chance, so its `pvalue` allows for their number.

    Examples
    --------
    >>> import numpy as np
    >>> import pymcmcpack as mp
    >>> drifting = np.linspace(0, 1, 5000) + np.random.default_rng(1).normal(size=5000)
    >>> bool(mp.geweke(drifting).loc["x", "pvalue"] < 0.001)
    True
    """
    if number("frac1", frac1, above=0, below=1) + number("frac2", frac2, above=0, below=1) > 1:
        raise ValueError(f"The windows overlap: `frac1` + `frac2` must be at most 1, not {frac1 + frac2:g}.")

    def of_chain(chain: Floats) -> float:
        n = len(chain)
        first, last = chain[: math.ceil(1 + frac1 * (n - 1))], chain[math.floor(n - frac2 * (n - 1)) - 1 :]
        variance = spectrum_at_zero(first) / len(first) + spectrum_at_zero(last) / len(last)
        return (first.mean() - last.mean()) / np.sqrt(variance)

    parameters = parameters_to_judge(x)
    fewest = math.ceil(_FEWEST_IN_WINDOW / min(frac1, frac2))
    table = Diagnostic("geweke", ("z",), fewest, of_chain, lambda z: abs(z[..., 0])).table(parameters, by_chain)
    chains = 1 if by_chain else parameters.draws.shape[1]
    return table.assign(pvalue=special.betainc(1, chains, 2 * special.ndtr(-table["z"].abs())))


def heidelberger_welch(x: Any, eps: float = 0.1, pvalue: float = 0.05, *, by_chain: bool = False) -> pd.DataFrame:
    """Heidelberger and Welch's (1983) tests of stationarity and accuracy, as coda's `heidel.diag`.

    The first 0, 10, ... 40% of a chain is dropped until the rest passes a Cramer-von Mises test at level `pvalue`.
    Unlike coda's, the test fails a chain that drifts grossly or steadily. `x` and `by_chain` are as in
    `raftery_lewis`.

    Returns
    -------
    DataFrame
        `stationary` (1 or 0); `start`, the first draw kept, counting from 1; and `pvalue`. For a stationary chain,
        the `mean` of the draws kept, the `halfwidth` of its 95% interval, and `halfwidth_passed` (1 or 0), which says
        whether that is within `eps` times the mean.

    Examples
    --------
    >>> import numpy as np
    >>> import pymcmcpack as mp
    >>> drifting = np.linspace(0, 9, 5000) + np.random.default_rng(1).normal(size=5000)
    >>> mp.heidelberger_welch(drifting)["stationary"].tolist()
    [0.0]
    """
    number("eps", eps, above=0)
    number("pvalue", pvalue, above=0, below=1)

    def of_chain(chain: Floats) -> list[float]:
        start, p = _settling_point(chain, pvalue)
        if start is None:
            return [0, math.nan, p, math.nan, math.nan, math.nan]
        kept = chain[start:]
        halfwidth = 1.96 * math.sqrt(spectrum_at_zero(kept) / len(kept))
        return [1, start + 1, p, halfwidth <= eps * abs(kept.mean()), kept.mean(), halfwidth]

    def badness(found: Floats) -> Floats:
        start = np.nan_to_num(found[..., 1], nan=1e12)
        return 4 * start + 2 * (found[..., 3] == 0) - np.nan_to_num(found[..., 2])

    columns = ("stationary", "start", "pvalue", "halfwidth_passed", "mean", "halfwidth")
    diagnostic = Diagnostic("heidelberger_welch", columns, 10 * _FEWEST_IN_WINDOW, of_chain, badness)
    return diagnostic.table(parameters_to_judge(x), by_chain)


def _settling_point(chain: Floats, level: float) -> tuple[int | None, float]:
    """The draws to drop, or None if the chain never settles, and the p-value there."""
    half = chain[math.ceil(len(chain) / 2) - 1 :]
    spectrum = spectrum_at_zero(half)
    start, p = _first_pass(chain, spectrum, level)
    if start is None:
        return None, p
    # A trend inflates the very spectrum that it is judged by, and so can hide itself.
    time = np.linspace(-1, 1, len(half))
    detrended = spectrum_at_zero(half - time * (time @ (half - half.mean())) / (time @ time))
    if spectrum > _MOST_TREND_INFLATION * detrended:
        start, p = _first_pass(chain, detrended, level)
    if start is not None and len(half) * half.var() < _FEWEST_EFFECTIVE * spectrum:
        return None, math.nan
    return start, p


def _first_pass(chain: Floats, spectrum: float, level: float) -> tuple[int | None, float]:
    for tenths in range(5):
        start = math.ceil(tenths * len(chain) / 10)
        bridge = np.cumsum(chain[start:] - chain[start:].mean())
        p = cramer_von_mises_pvalue(np.mean(bridge**2) / (len(bridge) * spectrum))
        if p > level:
            return start, p
    return None, p


def cramer_von_mises_pvalue(statistic: float) -> float:
    """By the series of Anderson and Darling (1952). Beyond a statistic of 8 it is below rounding error."""
    if not statistic < 8:
        return 0.0
    k = np.arange(20)
    argument = (4 * k + 1) ** 2 / (16 * max(statistic, 1e-4))
    weights = special.gamma(k + 0.5) / special.gamma(k + 1) * np.sqrt(4 * k + 1)
    terms = weights * np.exp(-2 * argument) * special.kve(0.25, argument)
    return max(0.0, 1 - float(terms.sum()) / (math.pi**1.5 * math.sqrt(max(statistic, 1e-4))))
