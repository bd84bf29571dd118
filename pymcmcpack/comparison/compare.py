"""DIC and LOO of several fits to the same observations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.checks import listing
from pymcmcpack.comparison.dic import dic
from pymcmcpack.comparison.fits import named_fits
from pymcmcpack.comparison.loo import pointwise_loo, total_and_error
from pymcmcpack.comparison.same_data import require_same_data
from pymcmcpack.exceptions import warn
from pymcmcpack.results import Fit

_SUPPORT = {2: "substantial", 4: "less", 7: "considerably less", 10: "little", np.inf: "none"}


def compare(*fits: Any, loo: bool = False) -> pd.DataFrame:
    """Compare fits of the same rows and response by DIC, and on request by leave-one-out cross-validation.

    Parameters
    ----------
    fits : dict of fits by name, or the fits themselves
    loo : bool
        Add ArviZ's PSIS-LOO. It takes a few milliseconds for each row, in bounded memory. Like DIC it is conditional
        on the group effects: it judges the prediction of a new row of a known group.

    Returns
    -------
    DataFrame
        A row for each fit, in the order given, with the entries of `dic`; `delta`, the excess over the smallest DIC;
        and `support`, its usual reading: substantial up to 2, considerably less from 4 to 7, and none beyond 10. With
        `loo` there follow `elpd_loo` (larger is better), `elpd_se`, `p_loo`, the shortfall from the best `elpd_diff`
        with `diff_se`, and `high_k`, the number of observations whose Pareto k makes their part unreliable.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> cars = mp.load_dataset("mtcars")
    >>> fits = {right: mp.mcmc_regress(f"mpg ~ {right}", cars, seed=1) for right in ("1", "wt")}
    >>> mp.compare(fits)["support"].to_dict()
    {'1': 'none', 'wt': 'substantial'}
    """
    named = named_fits(fits)
    table = pd.DataFrame([dic(fit) for fit in named.values()], pd.Index(list(named), name="model"))
    require_same_data(named)
    table["delta"] = table["DIC"] - table["DIC"].min()
    table["support"] = [next(word for most, word in _SUPPORT.items() if delta <= most) for delta in table["delta"]]
    return table.join(_loo_table(named)) if loo else table


def _loo_table(fits: Mapping[str, Fit]) -> pd.DataFrame:
    found = {name: pointwise_loo(fit) for name, fit in fits.items()}
    best = max(found, key=lambda name: found[name].elpd @ found[name].weights)
    rows = {}
    for name, (elpd, lpd, unreliable, weights) in found.items():
        shortfall = total_and_error(found[best].elpd - elpd, weights)
        rows[name] = [*total_and_error(elpd, weights), (lpd - elpd) @ weights, *shortfall, int(unreliable @ weights)]
    table = pd.DataFrame.from_dict(rows, "index")
    table.columns = ["elpd_loo", "elpd_se", "p_loo", "elpd_diff", "diff_se", "high_k"]
    if len(doubtful := table.index[table["high_k"] > 0]):
        warn(f"LOO is too hopeful for {listing(doubtful)}: `high_k` counts observations that sway the fit too much.")
    return table
