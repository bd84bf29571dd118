"""Variance partition coefficients and variance functions."""

from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing, one_of
from pymcmcpack.families import Family
from pymcmcpack.formula import as_frame
from pymcmcpack.formula.roles import column_roles
from pymcmcpack.prediction.blocks import map_blocks, row_blocks
from pymcmcpack.prediction.components import LEVEL_ONE, Components
from pymcmcpack.prediction.intervals import interval_table
from pymcmcpack.prediction.new_rows import Functions, fitted_frame, grid_of, require_columns
from pymcmcpack.results import Fit
from pymcmcpack.results.fitted import FittedRegression, fitted_regression

# The trapezoid rule under a normal density. Unlike Gauss-Hermite's, its error stays tiny for a steep link.
_NODES = np.arange(-7.5, 9.1, 0.5)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def vpc(
    fit: Fit, at: Any = None, *, scale: str | None = None, prob: float = 0.95, functions: Functions = None
) -> pd.DataFrame:
    """Variance partition coefficients: each level's share of the variance that the fixed part leaves.

    Parameters
    ----------
    fit : InferenceData or DataTree
    at : str, dict or DataFrame, optional
        Values of the predictors at which to partition, as in `variance_function`. By default variances that depend
        on the row are averaged over the fitted rows, and the linear predictor is their average.
    scale : {"latent", "response"}, optional
        Binary, categorical and censored responses default to the latent variable's scale, where level 1 has the
        variance pi**2 / 3 (logit) or 1 (probit). "response" integrates over the group effects, which MLwiN does by
        simulation; it is the only scale for counts.
    prob : float
        The probability of the equal-tailed interval.
    functions : dict, optional
        As in `predict`; needed only with `at`.

    Returns
    -------
    DataFrame
        A row for each group, and for level 1, with `mean`, `sd`, `lower`, `median`, `upper` and `scale`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_multilevel("normexam ~ 1 + (1 | school)", mp.load_dataset("exam"), seed=1)
    >>> mp.vpc(fit)["mean"].round(2).to_dict()
    {'school': 0.17, 'level 1': 0.83}
    """
    fitted = fitted_regression(fit)
    if not fitted.design.groups:
        raise ValueError("A VPC needs a model with group terms, such as (1 | school); see mcmc_multilevel.")
    one_of("scale", scale, (None, "latent", "response"))
    rows = None if at is None else rows_at(fitted, at)
    components = Components.of(fitted, rows, functions)
    variances, level_one = components.by_group(), components.level_one()
    if level_one is None and scale == "latent":
        raise ValueError(f'A {fitted.family.name} response has no latent level-1 variance. Use scale="response".')
    if level_one is None or (scale == "response" and not fitted.family.is_its_own_latent):
        variances, scale = _on_response_scale(fitted.family, *components.fixed_part, variances), "response"
    else:
        variances[LEVEL_ONE], scale = level_one, "response" if fitted.family.is_its_own_latent else "latent"
    total = sum(variances.values())
    return _table({name: part / total for name, part in variances.items()}, fitted, rows, prob).assign(scale=scale)


def variance_function(fit: Fit, at: Any = None, *, prob: float = 0.95, functions: Functions = None) -> pd.DataFrame:
    """Each level's variance as a function of the predictors: z' Omega z for a group, on the link's scale.

    Parameters
    ----------
    fit : InferenceData or DataTree
    at : str, dict or DataFrame, optional
        A column, to go across its range, or values for some columns. Any other is at its median or its commonest
        level. By default it is the one column on which the variances depend.
    prob, functions
        As in `vpc`.

    Returns
    -------
    DataFrame
        Indexed by the level and the columns of `at`, with `mean`, `sd`, `lower`, `median` and `upper`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_multilevel("normexam ~ standLRT + (1 + standLRT | school)", mp.load_dataset("exam"), seed=1)
    >>> mp.variance_function(fit, {"standLRT": [-2, 0, 2]}).loc["school", "mean"].round(1).tolist()
    [0.1, 0.1, 0.2]
    """
    fitted = fitted_regression(fit)
    at = _varying_column(fitted) if at is None else at
    rows = None if at is None else rows_at(fitted, at)
    components = Components.of(fitted, rows, functions)
    variances = components.by_group()
    if (level_one := components.level_one()) is not None:
        variances[LEVEL_ONE] = level_one
    if not variances:
        raise ValueError("This model has no variance parameters: it has no group terms and no level-1 variance.")
    return _table(variances, fitted, rows, prob)


def rows_at(fitted: FittedRegression, at: Any) -> pd.DataFrame:
    if isinstance(at, str):
        data = fitted_frame(fitted)
        require_columns([at], data, "at")
        return pd.DataFrame({at: grid_of(data[at])})
    if (rows := as_frame(at)).empty:
        raise ValueError("`at` is empty. Give a column's name, or values such as {'x': [-1, 0, 1]}.")
    return rows


def _varying_column(fitted: FittedRegression) -> str | None:
    roles = column_roles(fitted.design.recipe)
    names = list(dict.fromkeys([*(name for slopes in roles.slopes.values() for name in slopes), *roles.variance]))
    if len(names) > 1:
        raise ValueError(f"The variances depend on {listing(names)}. Say which to vary, as in at={names[0]!r}.")
    return names[0] if names else None


def _on_response_scale(family: Family, eta: Floats, phi: Floats, variances: dict[str, Floats]) -> dict[str, Floats]:
    """Each group's part is what knowing its effect adds to the variance explained by the groups before it."""
    if family.outcomes:
        raise ValueError(f"A {family.name} response has no single variance, so only a latent scale has a VPC.")
    rows, draws = eta.shape[1:]
    known = np.cumsum([variance[0] for variance in variances.values()], axis=0)

    def partition(block: slice) -> Floats:
        by_row = [_partition(family, eta[:, row, block], phi[:, block], known[:, row, block]) for row in range(rows)]
        return np.stack(by_row, axis=1)

    work = len(_NODES) ** min(len(known), 2)
    parts = np.concatenate(map_blocks(partition, row_blocks(draws, work)), axis=-1)
    return dict(zip([*variances, LEVEL_ONE], parts[:, None], strict=True))


def _partition(family: Family, eta: Floats, phi: Floats, known: Floats) -> Floats:
    """From eta (channels, draws) and the running totals of the groups' variances (groups, draws)."""

    def shifted(by: Floats) -> Floats:
        moved = np.repeat(eta[:, None], len(by), axis=1)
        moved[0] += by
        return moved

    everything = shifted(np.outer(_NODES, np.sqrt(known[-1])))
    means = []
    for variance in known[:-1]:
        by = _NODES[:, None, None] * np.sqrt(variance) + np.outer(_NODES, np.sqrt(known[-1] - variance))
        means.append(_WEIGHTS @ family.mean(shifted(by.reshape(-1, by.shape[-1])), phi).reshape(by.shape))
    means.append(family.mean(everything, phi))
    explained = [_WEIGHTS @ (mean - _WEIGHTS @ mean) ** 2 for mean in means]
    return np.vstack([np.diff(explained, axis=0, prepend=0.0), _WEIGHTS @ family.variance(everything, phi)])


def _table(parts: dict[str, Floats], fitted: FittedRegression, rows: pd.DataFrame | None, prob: float) -> pd.DataFrame:
    """From each level's (channels, rows, draws)."""
    draws = np.array(list(parts.values()))
    level, channel, row = np.indices(draws.shape[:3]).reshape(3, -1)
    keys = [pd.Index(list(parts), name="level")[level]]
    if draws.shape[1] > 1:
        keys.append(pd.Index(fitted.family.channel_labels, name="outcome")[channel])
    if rows is not None:
        keys += [pd.Index(rows[name].iloc[row]) for name in rows]
    index = keys[0] if len(keys) == 1 else pd.MultiIndex.from_arrays(keys)
    return interval_table(draws.reshape(len(index), -1), prob).set_axis(index)
