"""The contract between a sampler and the driver."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

Arrays = dict[str, Any]


@dataclass(frozen=True)
class Trace:
    """One thing that a kernel writes at every iteration."""

    shape: tuple[int, ...] = ()
    dtype: type = np.float64
    bulky: bool = False  # grows with the data, so the driver may keep fewer draws of it


class Kernel(ABC):
    """A fixed Markov transition.

    Any tuning is done when the kernel is made. It is then shared by all chains and never changes, and it pickles.
    """

    name: str
    traces: dict[str, Trace]
    cost: float  # rough nanoseconds an iteration, from the sizes alone: it sets the length of a chunk
    batch = 1  # iterations that it is much quicker to run together than apart

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Arrays:
        """A dispersed state: arrays of the model's own parameters, which mean the same under any tuning."""

    @abstractmethod
    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        """Move `state` on, writing each iteration to the C-contiguous `out[name][iteration]` of every trace."""

    def buffers(self, iterations: int) -> Arrays:
        return {name: np.empty((iterations, *trace.shape), trace.dtype) for name, trace in self.traces.items()}

    def run(self, rng: np.random.Generator, state: Arrays, iterations: int) -> Arrays:
        """`advance` into new arrays, for pilot runs and tests."""
        out = self.buffers(iterations)
        self.advance(rng, state, out, iterations)
        return out
