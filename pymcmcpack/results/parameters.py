"""Any fit or array of draws as a flat list of labelled parameters."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing, suggestion
from pymcmcpack.results.generations import Fit, group


class Entry(NamedTuple):
    """One number of a variable."""

    variable: str
    labels: tuple[str, ...] = ()  # along each axis
    place: tuple[int, ...] = ()
    is_coefficient: bool = False

    @property
    def name(self) -> str:
        """As ArviZ spells it."""
        return f"{self.variable}[{', '.join(self.labels)}]" if self.labels else self.variable

    @property
    def short_name(self) -> str:
        return ", ".join(self.labels) if self.is_coefficient else self.name


@dataclass(frozen=True)
class Parameters:
    entries: list[Entry]
    draws: Floats  # (parameter, chain, draw)
    thin: int = 1

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    @property
    def fixed(self) -> np.ndarray:
        """Entries that the model holds constant. Where nothing moves at all, the chain is stuck instead."""
        constant = np.ptp(self.draws, axis=(1, 2)) == 0
        return constant & ~constant.all()

    def take(self, chosen: Any) -> "Parameters":
        places = np.arange(len(self.entries))[chosen]
        return Parameters([self.entries[place] for place in places], self.draws[places], self.thin)

    def free(self) -> "Parameters":
        return self.take(~self.fixed)

    def named(self, names: Any) -> "Parameters":
        """By full name, by a coefficient's label, or all the entries of a variable."""
        return self.take(
            [place for name in ([names] if isinstance(names, str) else names) for place in self._find(name)]
        )

    def _find(self, name: str) -> list[int]:
        wanted = str(name).replace(" ", "")
        for spelling in ("name", "variable", "short_name"):
            found = [i for i, entry in enumerate(self.entries) if getattr(entry, spelling).replace(" ", "") == wanted]
            if found:
                return found
        if found := [i for i, entry in enumerate(self.entries) if name in entry.labels]:
            return found
        known = [entry.short_name for entry in self.entries]
        raise ValueError(f"There is no parameter {name!r}. There are {listing(known, 20)}.{suggestion(name, known)}")


def is_fit(value: Any) -> bool:
    return not isinstance(value, pd.DataFrame | pd.Series) and hasattr(value, "posterior")


def parameters_of(source: Fit | Any) -> Parameters:
    """From a fit, a DataArray or Dataset with a `draw` dimension, a frame of columns, or an array.

    Of an array's two axes the longer is the draws: (chain, draw) or (draw, parameter).
    """
    thin = 1
    if is_fit(source):
        source, thin = group(source, "posterior"), int(source.attrs.get("thin", 1))
    variables = list(source.data_vars.values()) if isinstance(source, xr.Dataset) else _as_variables(source)
    parts = [_flatten(variable) for variable in variables]
    if not parts or not parts[0][1].size:
        raise ValueError("There are no draws to look at.")
    found = Parameters([e for entries, _ in parts for e in entries], np.concatenate([d for _, d in parts]), thin)
    if not (finite := np.isfinite(found.draws).all(axis=(1, 2))).all():
        raise ValueError(f"The draws of {listing(found.take(~finite).names)} hold missing or infinite values.")
    return found


def _as_variables(source: Any) -> list[xr.DataArray]:
    if isinstance(source, xr.DataArray):
        return [source]
    if isinstance(source, dict):
        return [part.rename(str(name)) for name, values in source.items() for part in _as_variables(values)]
    if isinstance(source, pd.Series | pd.DataFrame):
        columns = [(source.name or "x", source)] if isinstance(source, pd.Series) else source.items()
        return [xr.DataArray(_numbers(column), dims="draw", name=str(name)) for name, column in columns]
    array = _numbers(source)
    if not 1 <= array.ndim <= 3:
        raise ValueError(f"Draws need the shape (draw), (chain, draw) or (chain, draw, parameter), not {array.shape}.")
    if array.ndim == 2 and array.shape[0] > array.shape[1]:
        array = array[None]
    return [xr.DataArray(array, dims="draw" if array.ndim == 1 else ("chain", "draw", "parameter")[: array.ndim])]


def _numbers(values: Any) -> Floats:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise TypeError(f"Expected a fit or an array of numbers, not this {type(values).__name__}.") from None


def _flatten(variable: xr.DataArray) -> tuple[list[Entry], Floats]:
    if "draw" not in variable.dims:
        raise ValueError(f"Draws need a dimension called `draw`, but these have {listing(variable.dims) or 'none'}.")
    variable = variable if "chain" in variable.dims else variable.expand_dims("chain")
    variable = variable.transpose(..., "chain", "draw")
    values = np.asarray(variable.values, dtype=float)
    axes = [[str(label) for label in variable[dimension].values] for dimension in variable.dims[:-2]]
    places = list(np.ndindex(values.shape[:-2]))
    if len(axes) == 2 and axes[0] == axes[1] and np.allclose(values, values.swapaxes(0, 1), rtol=1e-9, atol=0):
        # A covariance matrix: its lower triangle, less the covariances that the model leaves out.
        places = [(i, j) for i, j in places if i == j or (i > j and values[i, j].any())]
    name = str(variable.name or "x")
    is_coefficient = name.startswith("beta") and bool({"coef", "choicevar"} & set(variable.dims))
    entries = [
        Entry(name, tuple(axis[i] for axis, i in zip(axes, place, strict=True)), place, is_coefficient)
        for place in places
    ]
    return entries, np.array([values[place] for place in places]).reshape(len(places), *values.shape[-2:])
