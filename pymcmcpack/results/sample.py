"""Some of a fit's draws, with the chains joined, as the computations after sampling take them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import whole_number
from pymcmcpack.layout import Block
from pymcmcpack.results.generations import Fit, group


@dataclass(frozen=True)
class Sample:
    coords: dict[str, Any]  # the labels of its chains and draws
    values: dict[str, Floats]  # by variable, each (chains x draws, ...)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.coords["chain"]), len(self.coords["draw"])

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def packed(self, blocks: Sequence[Block]) -> Floats:
        parts = [self.values[block.name].reshape(self.size, block.size) for block in blocks]
        return np.hstack([np.empty((self.size, 0)), *parts])


def take_sample(fit: Fit, effects: Collection[str] = (), draws: int | None = None) -> Sample:
    """The posterior and the named effects, at the draws that have them all, or at most `draws` evenly spaced ones."""
    sources = [group(fit, "posterior")]
    if effects:
        sources.append(_effects(fit, effects))
        if not sources[0].indexes["draw"].equals(sources[1].indexes["draw"]):
            sources[0] = sources[0].sel(draw=sources[1]["draw"].values)
    chains, length = sources[0].sizes["chain"], sources[0].sizes["draw"]
    if draws is not None and (each := whole_number("draws", draws, chains) // chains) < length:
        sources = [source.isel(draw=np.arange(1, each + 1) * length // each - 1) for source in sources]
    values = {
        str(name): variable.values.reshape(-1, *variable.shape[2:])
        for source in sources
        for name, variable in source.data_vars.items()
    }
    return Sample({name: sources[0][name].values for name in ("chain", "draw")}, values)


def mean_sample(fit: Fit, effects: Collection[str] = ()) -> Sample:
    """The posterior means as one draw. They are over every draw, even where the effects were thinned."""
    values = {str(name): _mean(variable) for name, variable in group(fit, "posterior").data_vars.items()}
    for name in effects:
        exact = "effect_moments" in fit and name in fit["effect_moments"]
        values[name] = _mean(
            group(fit, "effect_moments")[name].sel(moment=["mean"]) if exact else _effects(fit, [name])[name]
        )
    return Sample({"chain": [0], "draw": [0]}, values)


def transposed(draws: Any) -> Any:
    """A copy with the first axis, the draws, moved last. Going in strips that stay in the cache is far quicker."""
    turned = np.empty((*draws.shape[1:], len(draws)), draws.dtype)
    for start in range(0, len(draws), 256):
        turned[..., start : start + 256] = np.moveaxis(draws[start : start + 256], 0, -1)
    return turned


def _mean(variable: Any) -> Floats:
    return variable.values.mean(axis=(0, 1), dtype=float)[None]


def _effects(fit: Fit, names: Collection[str]) -> Any:
    for name in names:
        if "effects" not in fit or name not in fit["effects"]:
            raise ValueError(f"This needs the draws of `{name}`, which this fit's `effects` group doesn't hold.")
    return group(fit, "effects")[list(names)]
