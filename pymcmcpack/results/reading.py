"""Reads back what a fit recorded, whether it is fresh or from a file."""

import json
from typing import Any

import numpy as np

from pymcmcpack.formula import Design, restore_design
from pymcmcpack.results.building import FORMAT_VERSION
from pymcmcpack.results.generations import Fit, group


def require_fit(fit: Fit) -> None:
    version = getattr(fit, "attrs", {}).get("format_version")
    if version is None:
        raise TypeError(f"Expected a fit from one of pymcmcpack's models, not this {type(fit).__name__}.")
    if version > FORMAT_VERSION:
        raise ValueError(f"This fit has format {version}, from a later pymcmcpack. Upgrade the package to read it.")


def record(fit: Fit, name: str) -> Any:
    """An attribute that was written as JSON, or None if this fit has none."""
    require_fit(fit)
    return json.loads(fit.attrs[name]) if name in fit.attrs else None


def stored_design(fit: Fit) -> Design:
    """The rows that were fitted. This needs none of the user's functions."""
    if (recipe := record(fit, "recipe")) is None:
        raise ValueError(f"This needs a model with a formula, and {fit.attrs['model']} has none.")
    data = group(fit, "constant_data")
    return restore_design(recipe, {str(name): data[name].values for name in data.data_vars}, data.indexes["row"])


def stored_states(fit: Fit) -> list[dict[str, Any]]:
    """Where each chain stopped."""
    if "sampler_state" not in fit:
        return [{} for _ in range(fit.posterior.sizes["chain"])]
    states = group(fit, "sampler_state")
    return [
        {str(name): np.array(states[name].values[chain]) for name in states.data_vars}
        for chain in range(states.sizes["chain"])
    ]
