"""Figures of a factor or item response model's scores and loadings."""

from typing import Any

import pandas as pd
import xarray as xr

from pymcmcpack.checks import one_of
from pymcmcpack.plots.canvas import caterpillar, panels, plain
from pymcmcpack.prediction.effects import effect_table
from pymcmcpack.results import Fit
from pymcmcpack.results.factors import FittedFactors


def plot_scores(
    fit: Fit, factor: int | None = None, *, group: str | None = None, prob: float = 0.95, ax: Any = None
) -> Any:
    """Each row's ideal point, ability or factor score and its interval, sorted by the mean.

    Parameters
    ----------
    fit : InferenceData or DataTree
        Of an item response model, or of a factor analysis with `store_scores=True`.
    factor : int, optional
        One factor or dimension, counted from 1. By default each has a panel.
    group : str, optional
        The group of a two-level model, for its own factors.
    prob : float
        The probability of the equal-tailed intervals. Those that exclude 0 are coloured.
    ax : Axes or sequence of Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
        Up to 70 rows are labelled by the data's index, and more by their ranks.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_irt1d(mp.load_dataset("supreme_court"), theta_constraints={"Scalia": "+"}, mcmc=2000, seed=1)
    >>> mp.plot_scores(fit).axes[0].get_xticklabels()[-1].get_text()
    'Scalia'
    """
    return _plot(fit, FittedFactors(fit).scores(group), factor, prob, ax)


def plot_loadings(
    fit: Fit, factor: int | None = None, *, group: str | None = None, prob: float = 0.95, ax: Any = None
) -> Any:
    """Each item's loading or discrimination and its interval, sorted by the mean. The arguments are `plot_scores`'s.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_factanal(mp.load_dataset("swiss"), seed=1)
    >>> mp.plot_loadings(fit).axes[0].get_ylabel()
    'Lambda, factor 1'
    """
    return _plot(fit, FittedFactors(fit).loadings(group), factor, prob, ax)


def _plot(fit: Fit, draws: xr.DataArray, factor: int | None, prob: float, ax: Any) -> Any:
    count, kind = draws.shape[3], "dimension" if str(draws.dims[3]).endswith("dimension") else "factor"
    chosen = range(1, count + 1) if factor is None else [one_of("factor", factor, range(1, count + 1))]
    table: pd.DataFrame = effect_table(fit, draws, prob).droplevel(1)
    size = min(9.0, 4.5 + 0.15 * draws.shape[2]), 3.8
    figure, axes = panels(len(chosen), ax, "Choose one with `factor`.", size, across=1 if draws.shape[2] > 12 else 2)
    for panel, number in zip(axes, chosen, strict=True):
        caterpillar(panel, table.iloc[number - 1 :: count].sort_values("mean"), prob)
        panel.set_ylabel(plain(draws.name) + ("" if count == 1 and kind == "dimension" else f", {kind} {number}"))
    return figure
