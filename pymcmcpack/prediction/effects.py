"""Group effects, MLwiN's residuals, with their intervals and ranks."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing, suggestion
from pymcmcpack.prediction.blocks import map_blocks, row_blocks
from pymcmcpack.prediction.intervals import interval_levels, interval_table
from pymcmcpack.results import Fit, record
from pymcmcpack.results import group as dataset
from pymcmcpack.results.sample import transposed


def group_effects(fit: Fit, group: str | None = None, *, prob: float = 0.95) -> pd.DataFrame:
    """Each group's effects (MLwiN's residuals), with intervals and ranks.

    Parameters
    ----------
    fit : InferenceData or DataTree
    group : str, optional
        The `<group>` of `u_<group>`, which may be left out if there is one. It may also name any variable with an
        entry for each unit, such as `frailty` or `theta`.
    prob : float
        The probability of the equal-tailed intervals.

    Returns
    -------
    DataFrame
        Indexed by the group's ids and the term, with `mean`, `sd`, `lower`, `median` and `upper`. The groups are ranked
        within each draw, 1 being the lowest: `rank` is the median, and `rank_lower` to `rank_upper` the interval.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_multilevel("normexam ~ standLRT + (1 | school)", mp.load_dataset("exam"), seed=1)
    >>> mp.group_effects(fit)["rank"].max().item()
    65
    """
    effects, levels = effect_draws(fit, group), interval_levels(prob)
    table = effect_table(fit, effects, prob)
    by_term = effects.values.reshape(effects.shape[0] * effects.shape[1], effects.shape[2], -1)
    ranks = np.stack([_rank_quantiles(by_term[:, :, term], levels) for term in range(by_term.shape[2])], axis=1)
    table[["rank_lower", "rank", "rank_upper"]] = ranks.reshape(-1, 3)
    return table[["mean", "sd", "lower", "median", "upper", "rank", "rank_lower", "rank_upper"]]


def only_group(fit: Fit, group: str | None) -> str:
    names = [term["name"] for term in record(fit, "groups") or ()]
    if group is None and len(names) != 1:
        raise ValueError(
            f"Say which `group`: {listing(names)}."
            if names
            else f"This fit from {fit.attrs['model']} has no group terms, such as (1 | school)."
        )
    return names[0] if group is None else group


def effect_draws(fit: Fit, group: str | None) -> xr.DataArray:
    """(chain, draw, unit) or (chain, draw, unit, term)."""
    name = only_group(fit, group)
    held = {
        str(key): variable
        for part in ("posterior", "effects")
        if part in fit
        for key, variable in dataset(fit, part).data_vars.items()
        if variable.ndim in (3, 4)
    }
    for key in (f"u_{name}", name):
        if key in held:
            return held[key]
    known = [key[2:] for key in held if key.startswith("u_")] or list(held)
    raise ValueError(f"There is no group {name!r}; there are {listing(known) or 'none'}.{suggestion(name, known)}")


def effect_table(fit: Fit, effects: xr.DataArray, prob: float) -> pd.DataFrame:
    flat = effects.values.reshape(effects.shape[0] * effects.shape[1], -1)
    blocks = row_blocks(flat.shape[1], len(flat), 2**20)
    table = pd.concat(map_blocks(lambda block: interval_table(transposed(flat[:, block]), prob), blocks))
    if "effect_moments" in fit and effects.name in fit["effect_moments"]:
        moments = dataset(fit, "effect_moments")[effects.name].values.reshape(-1, 2, flat.shape[1])
        means, sds = moments.swapaxes(0, 1)
        table["mean"], table["sd"] = means.mean(axis=0), np.sqrt((sds**2).mean(axis=0) + means.var(axis=0))
    names = [str(effects.dims[2]).removesuffix("_level"), "term"][: effects.ndim - 2]
    index = pd.MultiIndex.from_product([effects[dimension].values for dimension in effects.dims[2:]], names=names)
    return table.set_axis(index if effects.ndim == 4 else index.get_level_values(0))


def _rank_quantiles(draws: Floats, levels: list[float]) -> Any:
    """(unit, level) from (draw, unit)."""
    count, units = draws.shape
    ranks = np.empty((count, units), np.int32)

    def rank(block: slice) -> None:
        np.put_along_axis(ranks[block], np.argsort(draws[block], axis=1), np.arange(1, units + 1)[None], axis=1)

    map_blocks(rank, row_blocks(count, units))
    places = np.ceil(np.array(levels) * count - 1e-9).astype(int) - 1
    blocks = row_blocks(units, count, 2**20)
    return np.vstack(map_blocks(lambda block: np.sort(transposed(ranks[:, block]))[:, places], blocks)).astype(int)
