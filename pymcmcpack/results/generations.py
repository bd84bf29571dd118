"""A fit is an InferenceData under ArviZ 0.23 and a DataTree under 1.x."""

import importlib.metadata
from collections.abc import Mapping
from typing import Any, TypeAlias

import xarray as xr

Fit: TypeAlias = Any

USES_DATATREE = int(importlib.metadata.version("arviz").split(".")[0]) >= 1


def assemble(datasets: Mapping[str, xr.Dataset], attrs: Mapping[str, Any]) -> Fit:
    if USES_DATATREE:
        return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **datasets})
    import arviz

    return arviz.InferenceData(attrs=attrs, **datasets)


def group(fit: Fit, name: str) -> xr.Dataset:
    """One group as a true Dataset."""
    found = fit[name]
    return found.to_dataset() if isinstance(found, xr.DataTree) else found


def groups(fit: Fit) -> dict[str, xr.Dataset]:
    return {name: group(fit, name) for name in fit}
