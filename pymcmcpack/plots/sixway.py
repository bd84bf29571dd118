"""MLwiN's six-way diagnostic plot."""

from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing, number
from pymcmcpack.diagnostics.run_length import mean_run_length, quantile_run_length
from pymcmcpack.diagnostics.series import autocorrelations, density, mode, partial_autocorrelations
from pymcmcpack.diagnostics.table import Diagnostic
from pymcmcpack.plots.canvas import new_figure, plain
from pymcmcpack.reports.summary import posterior_table
from pymcmcpack.reports.text import count, rounded
from pymcmcpack.results.parameters import Parameters, parameters_of

_QUANTILES = (0.025, 0.05, 0.5, 0.95, 0.975)
_FEWEST_DRAWS = 20
_TRACE_POINTS = 1000


def plot_sixway(fit: Any, name: str | None = None, *, smoothing: float = 1.0) -> Any:
    """MLwiN's diagnostics for one parameter: trace, density, ACF, PACF, Monte Carlo error and run lengths.

    Parameters
    ----------
    fit : fit, DataArray or array
        A fit, or the draws of a derived quantity or of one group's effect.
    name : str, optional
        A coefficient's label, such as "standLRT", or any name in `summary(fit)`. Not needed if there is only one.
    smoothing : float
        Multiplies the density's bandwidth.

    Returns
    -------
    matplotlib.figure.Figure
        The autocorrelations are the mean of the chains', and the run lengths are the worst chain's.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("mpg ~ wt", mp.load_dataset("mtcars"), seed=1)
    >>> mp.plot_sixway(fit, "wt").get_suptitle()
    'wt'
    """
    parameter = _one_parameter(fit, name)
    number("smoothing", smoothing, above=0)
    chains, row = parameter.draws[0], posterior_table(parameter, _QUANTILES).iloc[0].copy()
    row["mode"] = mode(chains.ravel(), smoothing)
    figure = new_figure(10, 8.5)
    axes = figure.subplot_mosaic("ab;cd;ef;gg", height_ratios=[3, 3, 3, 1.1])
    figure.suptitle(plain(parameter.entries[0].short_name, 90), fontweight="bold")
    _trace(axes["a"], chains, parameter.thin)
    axes["b"].plot(*density(chains.ravel(), smoothing))
    axes["b"].set(title="Kernel density", xlabel="value", ylim=0)
    moving = [chain for chain in chains if np.ptp(chain)] or chains
    lags = min(100, chains.shape[1] // 2)
    _correlations(axes["c"], "ACF", np.mean([autocorrelations(chain, lags)[1:] for chain in moving], axis=0))
    _correlations(axes["d"], "PACF", np.mean([partial_autocorrelations(chain, 10) for chain in moving], axis=0))
    _error_by_length(axes["e"], row["time_series_se"], chains.shape[1] * parameter.thin)
    _write(axes["f"], "Accuracy diagnostics", _accuracy(parameter))
    _write(axes["g"], "Summary statistics", _summary(row, parameter))
    return figure


def _one_parameter(fit: Any, name: str | None) -> Parameters:
    found = parameters_of(fit) if name is None else parameters_of(fit).named(name)
    if len(found.entries) != 1:
        raise ValueError(f"Name one parameter: {listing(entry.short_name for entry in found.entries)}.")
    if found.draws.shape[2] < _FEWEST_DRAWS:
        raise ValueError(f"These chains are too short to judge: the plot needs {_FEWEST_DRAWS} draws in each.")
    if np.ptp(found.draws) == 0:
        raise ValueError(f"{found.names[0]} is {found.draws.flat[0]:g} in every draw, so there is nothing to plot.")
    return found


def _trace(ax: Any, chains: Floats, thin: int) -> None:
    # A long chain is drawn by the extremes of short stretches, which looks the same and is far quicker.
    starts = np.arange(0, chains.shape[1], max(1, chains.shape[1] // _TRACE_POINTS))
    for chain in chains:
        extremes = np.column_stack([np.minimum.reduceat(chain, starts), np.maximum.reduceat(chain, starts)])
        ax.plot(thin * (starts.repeat(2) + 1), extremes.ravel(), linewidth=0.5, alpha=1 if len(chains) == 1 else 0.6)
    ax.set(title="Trace", xlabel="iteration", xmargin=0)


def _correlations(ax: Any, title: str, values: Floats) -> None:
    ax.vlines(np.arange(1, len(values) + 1), 0, values, linewidth=2 if len(values) > 20 else 8)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set(title=title, xlabel="lag", ylim=(min(-0.1, 1.1 * values.min()), 1))


def _error_by_length(ax: Any, error: float, iterations: int) -> None:
    multiples = np.geomspace(0.5, 20, 100)
    ax.plot(multiples * iterations, error / np.sqrt(multiples))
    ax.plot(iterations, error, "o", color="black", label="this run")
    ax.set(title="MCSE of the mean", xlabel="iterations a chain", ylim=0, xlim=0)
    ax.locator_params(axis="x", nbins=5)
    ax.legend(frameon=False)


def _accuracy(parameter: Parameters) -> list[str]:
    def needed(diagnostic: Diagnostic) -> str:
        if parameter.draws.shape[2] < diagnostic.fewest_draws:
            return f"needs {diagnostic.fewest_draws:,} draws a chain"
        found = diagnostic.worst(diagnostic.by_chain(parameter.draws))[0, -1]
        return "a chain moves too seldom" if np.isnan(found) else f"Nhat = {found:,.0f}"

    return [
        "Raftery-Lewis (r = 0.005, s = 0.95)",
        *(f"    {q:.1%} quantile: {needed(quantile_run_length(parameter.thin, q))}" for q in (0.025, 0.975)),
        "",
        "Brooks-Draper (2 figures, alpha = 0.05)",
        f"    mean: {needed(mean_run_length(parameter.thin))}",
    ]


def _summary(row: pd.Series, parameter: Parameters) -> list[str]:
    def text(column: str) -> str:
        return rounded(row[column], row["sd"])

    chains, draws = parameter.draws.shape[1:]
    agreement = "" if np.isnan(row["r_hat"]) else f"     R-hat = {row['r_hat']:.3f}"
    return [
        f"mean = {text('mean')} (MCSE {rounded(row['time_series_se'], figures=2)})     sd = {text('sd')}"
        f"     mode = {text('mode')}",
        "     ".join(f"{100 * q:g}% = {text(f'{100 * q:g}%')}" for q in _QUANTILES),
        f"{chains} x {draws * parameter.thin:,} iterations, thinning {parameter.thin}     ESS = {count(row['ess'])}"
        + agreement,
    ]


def _write(ax: Any, title: str, lines: list[str]) -> None:
    ax.set(title=title, xticks=[], yticks=[])
    ax.text(0.03, 0.5, "\n".join(lines), va="center", linespacing=1.5, transform=ax.transAxes, in_layout=False)
