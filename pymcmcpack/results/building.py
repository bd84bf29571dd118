"""Turns draws and their labels into a fit, which holds only what netCDF can save."""

import importlib.metadata
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pymcmcpack.layout import Block, Variable
from pymcmcpack.results.generations import Fit, assemble

FORMAT_VERSION = 1
PACKAGE_VERSION = importlib.metadata.version("pymcmcpack")


@dataclass
class Contents:
    """What a model puts in its fit."""

    posterior: list[Variable]
    attrs: dict[str, Any]  # text and numbers stay as they are; anything else is written as JSON
    effects: list[Variable] = field(default_factory=list)  # of every draw, or of the driver's thinned set
    effect_moments: list[tuple[Block, Any, Any]] = field(default_factory=list)  # each chain's mean and sd
    sample_stats: dict[str, Any] = field(default_factory=dict)  # each (chain, draw)
    datasets: dict[str, xr.Dataset] = field(default_factory=dict)  # further groups, such as observed_data


def build_fit(contents: Contents, states: Sequence[Mapping[str, Any]], effects_stride: int = 1) -> Fit:
    chains, draws = contents.posterior[0].draws.shape[:2]
    # Indexes are made once and shared, since making them is most of the cost of a Dataset.
    lead = xr.Coordinates({"chain": np.arange(chains), "draw": np.arange(draws)})
    datasets = {"posterior": _dataset(contents.posterior, lead)}
    if contents.sample_stats:
        stats = [Variable(Block(name), values) for name, values in contents.sample_stats.items()]
        datasets["sample_stats"] = _dataset(stats, lead)
    if contents.effects:
        kept = lead if effects_stride == 1 else lead.assign(draw=np.arange(effects_stride - 1, draws, effects_stride))
        datasets["effects"] = _dataset(contents.effects, kept)
    if contents.effect_moments:
        moments = [Variable(block, np.stack(pair, axis=1)) for block, *pair in contents.effect_moments]
        by_moment = xr.Coordinates({"chain": np.arange(chains), "moment": ["mean", "sd"]})
        datasets["effect_moments"] = _dataset(moments, by_moment, ("chain", "moment"))
    if states and states[0]:
        datasets["sampler_state"] = _state_dataset(states)
    attrs = {**contents.attrs, "package_version": PACKAGE_VERSION, "format_version": FORMAT_VERSION}
    return assemble({**datasets, **contents.datasets}, {name: _savable(value) for name, value in attrs.items()})


def savable_labels(labels: Any) -> Any:
    """Plain numbers and dates stay as they are; other labels become text."""
    if isinstance(labels, pd.RangeIndex):
        return labels.to_numpy()
    if isinstance(getattr(labels, "dtype", None), np.dtype) and labels.dtype.kind in "iufM":
        return np.asarray(labels)
    return np.array([str(label) for label in labels], dtype=str)


def row_dataset(columns: Mapping[str, Any], index: pd.Index) -> xr.Dataset:
    """Columns of the data, labelled by the user's index. An array of another length has a dimension of its own."""
    variables = {
        name: ("row" if len(values) == len(index) else f"{name}_entry", values) for name, values in columns.items()
    }
    return xr.Dataset(variables, {"row": savable_labels(index)})


def _dataset(variables: Sequence[Variable], lead: xr.Coordinates, dims: Sequence[str] = ("chain", "draw")) -> Any:
    axes = {name: savable_labels(labels) for v in variables for name, labels in v.block.axes.items()}
    arrays = {v.block.name: ((*dims, *v.block.axes), v.draws) for v in variables}
    labelled = xr.Coordinates(axes)
    coords = xr.Coordinates({**lead.variables, **labelled.variables}, {**lead.xindexes, **labelled.xindexes})
    return xr.Dataset(arrays, coords)


def _state_dataset(states: Sequence[Mapping[str, Any]]) -> xr.Dataset:
    stacked = {name: np.array([state[name] for state in states]) for name in states[0]}
    return xr.Dataset(
        {
            name: (("chain", *(f"{name}_axis_{axis}" for axis in range(1, values.ndim))), values)
            for name, values in stacked.items()
        }
    )


def _savable(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) and not isinstance(value, bool) else json.dumps(value)
