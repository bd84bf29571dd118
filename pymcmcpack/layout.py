"""How a sampler's flat vector of parameters maps to a fit's named, labelled variables."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats


@dataclass(frozen=True)
class Block:
    """One variable of a fit: its name, and each dimension's name and labels."""

    name: str
    axes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(labels) for labels in self.axes.values())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def label(self, entry: int) -> str:
        """One of its numbers, as ArviZ spells it."""
        places = zip(self.axes.values(), np.unravel_index(entry, self.shape), strict=True)
        return f"{self.name}[{', '.join(str(labels[place]) for labels, place in places)}]" if self.axes else self.name

    def holding(self, draws: Any) -> "Variable":
        """This variable with its draws, whose trailing axes may be flattened."""
        return Variable(self, draws.reshape(*draws.shape[:2], *self.shape))


@dataclass(frozen=True)
class Variable:
    block: Block
    draws: Floats  # (chain, draw, *block.shape)


def unpack(blocks: Sequence[Block], draws: Floats) -> list[Variable]:
    """Cut (chain, draw, parameter) into variables."""
    ends = np.cumsum([block.size for block in blocks], dtype=int)
    return [block.holding(draws[:, :, end - block.size : end]) for block, end in zip(blocks, ends, strict=True)]


def pack(blocks: Sequence[Block], posterior: Any) -> Floats:
    """Join a posterior group's variables into (chain, draw, parameter)."""
    lead = posterior.sizes["chain"], posterior.sizes["draw"]
    parts = [posterior[block.name].values.reshape(*lead, block.size) for block in blocks]
    return np.concatenate([np.empty((*lead, 0)), *parts], axis=-1)
