"""Joins a fit and its continuation into one."""

import math
from typing import Any

import numpy as np
import xarray as xr

from pymcmcpack.results.generations import Fit, assemble, group, groups

_UNAFFECTED = ("prior", "prior_predictive")  # groups whose draws aren't the posterior's


def effects_stride(fit: Fit) -> int:
    return int(fit["effects"]["draw"].values[0]) + 1 if "effects" in fit else 1


def join(earlier: Fit, later: Fit, stride: int) -> Fit:
    """`effects` keeps one draw in `stride`. What was computed from the earlier draws alone is left out."""
    old, new = groups(earlier), groups(later)
    lengths = old["posterior"].sizes["draw"], new["posterior"].sizes["draw"]
    whole = {name: data for name, data in old.items() if "draw" not in data.dims or name in _UNAFFECTED} | new
    for name, data in new.items():
        if "draw" in data.dims and name in old:
            step = stride if name == "effects" else 1
            whole[name] = _concatenated(old[name], data.assign_coords(draw=data["draw"].values + lengths[0]), step)
        elif "draw" in data.dims:
            del whole[name]
    if stride > 1 or "effect_moments" in new:
        whole["effect_moments"] = _pooled_moments(_moments(earlier), _moments(later), lengths[1] / sum(lengths))
    attrs = {**earlier.attrs, "mcmc": int(earlier.attrs["mcmc"] + later.attrs["mcmc"])}
    attrs.pop("deviance_at_mean", None)
    attrs |= _pooled_evidence(earlier.attrs, later.attrs, lengths[1] / sum(lengths))
    return assemble({name: data for name, data in whole.items() if data.variables}, attrs)


def _concatenated(old: xr.Dataset, new: xr.Dataset, step: int) -> xr.Dataset:
    if any(name not in old for name in new.data_vars) or not all(
        np.array_equal(old[axis].values.astype(str), new[axis].values.astype(str))
        for axis in new.dims
        if axis != "draw"
    ):
        raise ValueError(
            "This fit has lost some of its parameters, or their order. Extend the whole fit as it was made."
        )
    parts = [old[list(new.data_vars)], new]
    if step > 1:
        parts = [part.isel(draw=(part["draw"].values + 1) % step == 0) for part in parts]
    return xr.concat(parts, "draw", data_vars="minimal", coords="minimal", compat="override", join="override")


def _moments(fit: Fit) -> xr.Dataset:
    recorded = group(fit, "effect_moments") if "effect_moments" in fit else xr.Dataset()
    if "effects" not in fit or effects_stride(fit) > 1:
        return recorded
    draws = group(fit, "effects")
    pair = [moment("draw", dtype=float, skipna=False) for moment in (draws.mean, draws.std)]
    found = xr.concat(pair, "moment").assign_coords(moment=["mean", "sd"]).transpose("chain", "moment", ...)
    return found.assign(recorded.data_vars)


def _pooled_moments(old: xr.Dataset, new: xr.Dataset, share: float) -> xr.Dataset:
    """`share` is the later draws' part of the whole."""
    pooled = {}
    for name in (name for name in new.data_vars if name in old):
        (old_mean, old_sd), (new_mean, new_sd) = (np.moveaxis(part[name].values, 1, 0) for part in (old, new))
        gap = new_mean - old_mean
        variance = (1 - share) * old_sd**2 + share * new_sd**2 + share * (1 - share) * gap**2
        pooled[name] = new[name].copy(data=np.stack([old_mean + share * gap, np.sqrt(variance)], axis=1))
    return xr.Dataset(pooled)


def _pooled_evidence(old: Any, new: Any, share: float) -> dict[str, float]:
    """The two estimates are independent. Weights from their estimated errors would bias the mean; lengths don't."""
    return {
        name: math.hypot((1 - share) * old[name], share * value)
        if name.endswith("_mcse")
        else float(old[name] + share * (value - old[name]))
        for name, value in new.items()
        if "log_marginal_likelihood" in name
    }
