"""The figure of a changepoint model's regimes and breaks."""

from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.plots.canvas import label_ticks, panels, plain
from pymcmcpack.results import Fit, group
from pymcmcpack.results.changepoints import FittedChangepoints
from pymcmcpack.results.reading import require_fit

_MOST_IN_LEGEND, _TICKS, _MOST_VECTOR_POINTS = 10, 7, 5000


def plot_changepoints(fit: Fit, *, ax: Any = None) -> Any:
    """The series with its fit, each row's probability of each regime, and its probability of starting a new one.

    Parameters
    ----------
    fit : InferenceData or DataTree
        From a changepoint model. The rows are labelled by the index of its data.
    ax : sequence of three Axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress_change("flow ~ 1", mp.load_dataset("nile").set_index("year"), seed=1)
    >>> [ax.get_ylabel() for ax in mp.plot_changepoints(fit).axes]
    ['flow', 'P(regime)', 'P(new regime starts)']
    """
    require_fit(fit)
    if "changepoints" not in fit:
        raise ValueError(f"This needs a changepoint model, such as mcmc_regress_change, not {fit.attrs['model']}.")
    figure, (series, regimes, breaks) = panels(3, ax, "Give three axes.", (9.0, 2.3), across=1)
    found = group(fit, "changepoints")
    index = found.indexes["row"]
    is_scale = index.dtype.kind in "iufM" and index.is_monotonic_increasing and index.is_unique
    x = index.to_numpy() if is_scale else np.arange(len(index))
    _draw_series(series, x, FittedChangepoints(fit))
    below = np.zeros(len(x))
    for place, chance in enumerate(found["regime_probability"].values.T):
        regimes.plot(x, chance, color=f"C{place}", drawstyle="steps-mid", label=f"regime {place + 1}")
        if place:
            starts = found["break_probability"].values[:, place - 1]
            breaks.vlines(x[starts > 0], below[starts > 0], (below + starts)[starts > 0], color=f"C{place}")
            below += starts
    regimes.set(ylabel="P(regime)", ylim=(-0.03, 1.03))
    breaks.set(ylabel="P(new regime starts)", ylim=(0, None if "change" in found.dims else 1))
    if (count := found.sizes["regime"]) <= _MOST_IN_LEGEND:
        regimes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=min(count, 5), frameon=False, borderaxespad=0)
    _share_rows([series, regimes, breaks], None if is_scale else index)
    return figure


def _draw_series(ax: Any, x: Any, fitted: FittedChangepoints) -> None:
    assert fitted.design.response is not None
    observed: Floats = fitted.y[0]
    if len(fitted.design.response.columns) > 1:  # successes and failures, whose fit is a probability
        observed = observed / np.where(fitted.y.any(axis=0), fitted.y.sum(axis=0), np.nan)
    ax.plot(x, observed, ".", color="0.55", markersize=4, rasterized=len(x) > _MOST_VECTOR_POINTS)
    ax.plot(x, fitted.family.mean(*fitted.at_posterior_mean())[:, 0], color="black", linewidth=1)
    ax.set_ylabel(plain(fitted.fit.attrs["response"], 24))


def _share_rows(axes: list[Any], labels: pd.Index | None) -> None:
    for upper in axes[:-1]:
        upper.tick_params(labelbottom=False)
    for lower in axes[1:]:
        lower.sharex(axes[0])
    if labels is not None:
        places = np.unique(np.linspace(0, len(labels) - 1, _TICKS).round().astype(int))
        label_ticks(axes[-1], places, list(labels[places]))
