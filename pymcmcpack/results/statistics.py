"""ArviZ's statistics on plain arrays, the same under both of its generations."""

import warnings
from typing import Any

import numpy as np
import xarray as xr

from pymcmcpack.arrays import Floats
from pymcmcpack.results.generations import USES_DATATREE, assemble

_FEWEST_DRAWS = 4  # ArviZ's own limit


def ess(draws: Floats, method: str = "bulk") -> Floats:
    """For each of (parameter, chain, draw), as are `mcse` and `rhat`. NaN where it is undefined."""
    return _by_parameter("ess", draws, method=method)


def mcse(draws: Floats) -> Floats:
    return _by_parameter("mcse", draws) * draws.std(axis=(1, 2))


def rhat(draws: Floats) -> Floats:
    return _by_parameter("rhat", draws) if draws.shape[1] > 1 else np.full(len(draws), np.nan)


def _by_parameter(statistic: str, draws: Floats, **options: Any) -> Floats:
    import arviz

    found, moving = np.full(len(draws), np.nan), np.ptp(draws, axis=(1, 2)) > 0
    if moving.any() and draws.shape[2] >= _FEWEST_DRAWS:
        # Standardised, since ArviZ takes any chain with a range below 1e-15 for a constant.
        centred = draws[moving] - draws[moving].mean(axis=(1, 2), keepdims=True)
        standard = (centred / centred.std(axis=(1, 2), keepdims=True)).transpose(1, 2, 0)
        dataset = xr.Dataset({"x": (("chain", "draw", "parameter"), standard)})
        with np.errstate(all="ignore"):
            found[moving] = getattr(arviz, statistic)(dataset, **options)["x"].values
    return found


def pointwise_loo(log_likelihood: Floats, relative_ess: float) -> tuple[Floats, Floats]:
    """Each row's elpd and Pareto k, from (row, chain, draw). The caller reports large k, once for all rows."""
    import arviz

    # ArviZ can't smooth a likelihood that no draw changes, and such a row needs no smoothing.
    elpd, k = log_likelihood[:, 0, 0].copy(), np.zeros(len(log_likelihood))
    if (moving := np.ptp(log_likelihood, axis=(1, 2)) > 1e-9).any():
        dataset = xr.Dataset({"y": (("chain", "draw", "row"), log_likelihood[moving].transpose(1, 2, 0))})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = assemble({"posterior": dataset, "log_likelihood": dataset}, {})
            found = arviz.loo(tree, pointwise=True, reff=relative_ess)
        elpd[moving], k[moving] = found.elpd_i if USES_DATATREE else found.loo_i, found.pareto_k
    return elpd, k
