"""Each parameter's prior beside its posterior."""

from typing import Any

import numpy as np

from pymcmcpack.checks import number
from pymcmcpack.diagnostics.series import density
from pymcmcpack.plots.canvas import panels, plain
from pymcmcpack.plots.prior_marginals import Marginal, marginal_prior
from pymcmcpack.results import Fit
from pymcmcpack.results.parameters import parameters_of
from pymcmcpack.results.reading import require_fit

_MOST_WIDTHS = 4  # of the posterior, by which a panel may widen to take in the prior


def plot_prior_posterior(fit: Fit, names: Any = None, *, smoothing: float = 1.0, ax: Any = None) -> Any:
    """Draw each parameter's marginal prior and posterior densities, on one scale.

    Parameters
    ----------
    fit : InferenceData or DataTree
    names : str or sequence of str, optional
        Parameters or variables, as in `summary`. By default all.
    smoothing : float
        Multiplies the bandwidth of the posterior's density.
    ax : Axes or sequence of Axes, optional
        One for each parameter.

    Returns
    -------
    matplotlib.figure.Figure
        A flat prior is a level line at no particular height.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("mpg ~ wt", mp.load_dataset("mtcars"), B0={"wt": 0.25}, seed=1)
    >>> len(mp.plot_prior_posterior(fit, "wt").axes)
    1
    """
    require_fit(fit)
    number("smoothing", smoothing, above=0)
    parameters = parameters_of(fit).free() if names is None else parameters_of(fit).named(names)
    if not np.ptp(parameters.draws, axis=(1, 2)).all():
        raise ValueError("A parameter with the same value in every draw has no density. Leave it out of `names`.")
    figure, axes = panels(len(parameters.entries), ax, "Choose parameters with `names`.", (4.0, 3.0))
    for panel, entry, draws in zip(axes, parameters.entries, parameters.draws, strict=True):
        grid, height = density(draws.ravel(), smoothing)
        panel.fill_between(grid, height, alpha=0.25, linewidth=0)
        panel.plot(grid, height, label="posterior")
        _draw_prior(panel, marginal_prior(fit, entry), grid, height.max())
        panel.set(title=plain(entry.short_name, 38), yticks=[])
        panel.locator_params(axis="x", nbins=5)
        panel.legend(frameon=False, fontsize="small")
    return figure


def _draw_prior(ax: Any, prior: Marginal | str, grid: Any, peak: float) -> None:
    style: dict[str, Any] = {"color": "C1", "linestyle": "--"}
    if isinstance(prior, str):
        ax.plot(grid[[0, -1]], [0.1 * peak if prior == "flat" else np.nan] * 2, label=f"prior ({prior})", **style)
        ax.set_ylim(-0.03 * peak, 1.35 * peak)
        return
    reach = _MOST_WIDTHS * (grid[-1] - grid[0])
    with np.errstate(all="ignore"):  # a diffuse prior's quantiles overflow
        low, centre, high = np.minimum(prior.ppf([0.005, 0.5, 0.995]), 1e300)
    if high < 1e300 and high - low < 2 * reach:  # informative: show it whole, however far it is from the posterior
        start, stop = min(low, grid[0]), max(high, grid[-1])
    else:
        start, stop = max(min(low, grid[0]), grid[0] - reach / 8), grid[-1] + reach / 8
    points = np.unique(np.r_[np.linspace(start, stop, 400), np.linspace(low, high, 200) if stop >= high else []])
    height = prior.pdf(points)
    ax.plot(points, height, label="prior", **style)
    ax.set_ylim(-0.03 * peak, 1.35 * max(peak, float(prior.pdf(centre)) if start <= centre <= stop else 0))
