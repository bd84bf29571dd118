"""Figures of a multilevel model's groups and variances."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing, one_of
from pymcmcpack.formula import GroupTerm
from pymcmcpack.formula.roles import column_roles
from pymcmcpack.plots.canvas import caterpillar, label_ticks, panels, plain
from pymcmcpack.prediction.effects import effect_draws, effect_table, only_group
from pymcmcpack.prediction.new_rows import Functions, design_of_rows, fitted_frame, require_columns, typical_rows
from pymcmcpack.prediction.variances import rows_at, variance_function
from pymcmcpack.results import Fit
from pymcmcpack.results.fitted import FittedRegression, fitted_regression
from pymcmcpack.results.sample import mean_sample


def plot_caterpillar(
    fit: Fit, group: str | None = None, term: str | None = None, *, prob: float = 0.95, ax: Any = None
) -> Any:
    """Each group's effect and its interval, sorted by the mean. Intervals that exclude 0 are coloured.

    Parameters
    ----------
    fit, group, prob
        As in `group_effects`.
    term : str, optional
        One column of the group term, such as "Intercept". By default each has a panel.
    ax : Axes or sequence of Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
        Up to 70 groups are labelled by their ids, and more by their ranks.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_multilevel("normexam ~ standLRT + (1 + standLRT | school)", mp.load_dataset("exam"), seed=1)
    >>> [ax.get_ylabel() for ax in mp.plot_caterpillar(fit, "school").axes]
    ['Intercept', 'standLRT']
    """
    effects = effect_draws(fit, group)
    table = effect_table(fit, effects, prob)
    by_term = {str(effects.name): table}
    if table.index.nlevels == 2:
        by_term = {str(name): part.droplevel(1) for name, part in table.groupby(level=1, sort=False)}
    chosen = list(by_term) if term is None else [one_of("term", term, list(by_term))]
    figure, axes = panels(len(chosen), ax, "Choose one with `term`.", (9.0, 3.8), across=1)
    for panel, name in zip(axes, chosen, strict=True):
        caterpillar(panel, by_term[name].sort_values("mean"), prob)
        panel.set_ylabel(plain(name, 32))
    return figure


def plot_group_lines(
    fit: Fit,
    x: str | None = None,
    group: str | None = None,
    *,
    kind: str = "mean",
    highlight: Collection[Any] = (),
    functions: Functions = None,
    ax: Any = None,
) -> Any:
    """Each group's fitted line against one predictor, over the range that the group covers, and the average line.

    The lines use the posterior means. Other predictors are at their medians or commonest levels, and other
    classifications' effects are 0.

    Parameters
    ----------
    fit : InferenceData or DataTree
    x : str, optional
        A column of the data. By default the group's first slope, or else the first predictor.
    group : str, optional
        Not needed if there is only one.
    kind : {"mean", "link"}
    highlight : sequence of ids
        Groups to colour and name.
    functions : dict, optional
        As in `predict`.
    ax : Axes or sequence of Axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_multilevel("normexam ~ standLRT + (1 + standLRT | school)", mp.load_dataset("exam"), seed=1)
    >>> mp.plot_group_lines(fit, highlight=[7, 53]).axes[0].get_xlabel()
    'standLRT'
    """
    from matplotlib.collections import LineCollection

    fitted = fitted_regression(fit)
    data = fitted_frame(fitted)
    x, term = _predictor_and_term(fitted, data, x, group)
    chosen = _places(term, [highlight] if np.isscalar(highlight) else highlight)
    grid = rows_at(fitted, x)
    outcomes, lines = _lines(
        fitted, term, typical_rows(fitted, grid), one_of("kind", kind, ("mean", "link")), functions
    )
    figure, axes = panels(len(lines), ax, "Give one for each outcome.", (6.0, 4.5))
    for panel, outcome, heights in zip(axes, outcomes, lines, strict=True):
        along = _positions(panel, grid[x])
        shown = np.where(_covered(term, data[x], grid[x]), heights[:, :-1], np.nan)
        segments = np.stack(np.broadcast_arrays(along, shown.T), axis=-1)
        faint = float(np.clip(6 / np.sqrt(len(segments)), 0.08, 0.7))
        panel.add_collection(LineCollection(list(segments), colors="0.45", linewidths=0.7, alpha=faint))
        handles = panel.plot(along, heights[:, -1], color="black", linewidth=2.2)
        handles += [panel.plot(along, shown[:, place], linewidth=1.8)[0] for place in chosen]
        names = [f"average {plain(term.name, 25)}", *(plain(term.levels[place], 30) for place in chosen)]
        corner = "upper left" if heights[-1, -1] >= heights[0, -1] else "upper right"
        panel.legend(handles, [f" {name}" for name in names], frameon=False, loc=corner)
        panel.set(xlabel=plain(x, 60), ylabel=plain(outcome, 32) + (" (link scale)" if kind == "link" else ""))
    return figure


def _predictor_and_term(
    fitted: FittedRegression, data: pd.DataFrame, x: str | None, group: str | None
) -> tuple[str, GroupTerm]:
    terms, roles = {term.name: term for term in fitted.design.groups}, column_roles(fitted.design.recipe)
    if x in terms and group not in terms:  # given in the order of plot_caterpillar
        x, group = group, x
    name = one_of("group", only_group(fitted.fit, group), list(terms))
    x = x or next(iter(roles.slopes[name] + roles.predictors), None)
    if x is None:
        raise ValueError("This model has no predictor to draw lines against; see plot_caterpillar.")
    require_columns([x], data, "x")
    return x, terms[name]


def _places(term: GroupTerm, ids: Any) -> list[int]:
    known = {str(level): place for place, level in enumerate(term.levels)}
    if unknown := [str(each) for each in ids if str(each) not in known]:
        raise ValueError(f"`highlight` has {listing(unknown)}, but the ids of {term.name} are {listing(known)}.")
    return [known[str(each)] for each in ids]


def _lines(
    fitted: FittedRegression, term: GroupTerm, rows: pd.DataFrame, kind: str, functions: Functions
) -> tuple[list[str], Floats]:
    """The outcomes, and their heights (outcomes, rows, groups), where the last group is the average one."""
    family, name = fitted.family, f"u_{term.name}"
    design = design_of_rows(fitted, rows, {each.name: "new" for each in fitted.design.groups}, functions)
    means = mean_sample(fitted.fit, [name])
    fixed, phi = fitted.evaluator(means, replace(design, groups=()))(slice(None))
    Z = next(each.Z.values for each in design.groups if each.name == term.name)
    effects = means.values[name].reshape(len(term.levels), family.group_channels, -1)
    eta = np.repeat(fixed, len(effects) + 1, axis=2)
    eta[: family.group_channels, :, :-1] += np.einsum("rz,gcz->crg", Z, effects)
    labels = family.channel_labels if kind == "link" else family.outcomes
    heights = eta[: len(labels) or 1] if kind == "link" else family.mean(eta, phi.repeat(eta.shape[2], axis=1))
    response = fitted.fit.attrs["response"]
    return [f"{response}: {label}" for label in labels] or [response], heights.reshape(-1, *eta.shape[1:])


def _is_number(column: Any) -> bool:
    return getattr(column.dtype, "kind", "O") in "fiu"


def _positions(ax: Any, values: Any) -> Floats:
    """Where values stand along the x axis; those that aren't numbers are spaced evenly and named."""
    if _is_number(values):
        return np.asarray(values, dtype=float)
    places, step = np.arange(len(values), dtype=float), 1 + len(values) // 30
    label_ticks(ax, places[::step], list(values)[::step])
    return places


def _covered(term: GroupTerm, column: pd.Series, grid: pd.Series) -> Any:
    """(grid, groups): from the last point at or below a group's least value to the first at or above its greatest."""
    if not _is_number(column):
        return True
    member = np.ones(term.codes.shape, bool) if term.shares is None else term.shares > 0
    values = pd.Series(np.broadcast_to(column.to_numpy(float)[:, None], member.shape)[member])
    least, most = values.groupby(term.codes[member]).agg(["min", "max"]).reindex(range(len(term.levels))).to_numpy().T
    points = grid.to_numpy(float)[:, None]
    return (np.vstack([points[1:], [np.inf]]) >= least) & (np.vstack([[-np.inf], points[:-1]]) <= most)


def plot_variance_function(
    fit: Fit, at: Any = None, *, prob: float = 0.95, functions: Functions = None, ax: Any = None
) -> Any:
    """Each level's variance against one predictor, with its interval. The arguments are `variance_function`'s.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_multilevel("normexam ~ standLRT + (1 + standLRT | school)", mp.load_dataset("exam"), seed=1)
    >>> [ax.get_title() for ax in mp.plot_variance_function(fit).axes]
    ['school', 'level 1']
    """
    table = variance_function(fit, at, prob=prob, functions=functions)
    lead = 2 if fitted_regression(fit).family.group_channels > 1 else 1
    if table.index.nlevels == lead:
        raise ValueError("No variance of this model depends on a predictor. See mp.vpc and mp.summary.")
    curves: dict[tuple[Any, ...], list[int]] = {}
    for place, key in enumerate(table.index):
        curves.setdefault(key[:lead] + key[lead + 1 :], []).append(place)
    advice = "There is one for each level of the model, and each value in `at` of the columns after its first."
    figure, axes = panels(len(curves), ax, advice)
    for panel, (key, places) in zip(axes, curves.items(), strict=True):
        part = table.iloc[places]
        values = part.index.get_level_values(lead)
        along = _positions(panel, values)
        if _is_number(values) and len(values) > 2:
            part, along = part.iloc[along.argsort()], np.sort(along)
            panel.fill_between(along, part["lower"], part["upper"], alpha=0.25, linewidth=0)
            panel.plot(along, part["mean"])
        else:
            panel.vlines(along, part["lower"], part["upper"])
            panel.plot(along, part["mean"], "o")
            panel.margins(x=0.3)
        panel.set(title=plain(", ".join(map(str, key))), xlabel=plain(values.name), ylim=(0, 1.1 * part["upper"].max()))
        panel.set_ylabel(f"variance, with {100 * prob:g}% interval")
    return figure
