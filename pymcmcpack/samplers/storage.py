"""Where a run's draws go, within the memory there is."""

import math
from dataclasses import dataclass, field

import numpy as np

from pymcmcpack.samplers.kernel import Arrays, Trace
from pymcmcpack.samplers.run import Run

BULKY_BYTES = 512 * 2**20


def require_memory(size: float, what: str, advice: str) -> None:
    """Refuse at once what would otherwise end with the system killing the process."""
    if size < 2**28:
        return
    import psutil

    if size > (free := psutil.virtual_memory().available):
        raise ValueError(f"{what} would take {size / 2**30:,.1f} GiB, but {free / 2**30:,.1f} GiB are free. {advice}")


def least_stride(size: float) -> int:
    """One in how many draws can be kept of bulky traces that would take so many bytes in full."""
    return max(1, math.ceil(size / BULKY_BYTES))


@dataclass(frozen=True)
class Plan:
    """How often each trace is kept."""

    traces: dict[str, Trace]
    iterations: int
    thin: int
    bulky_stride: int  # bulky traces keep one in so many of the draws

    @classmethod
    def for_run(cls, traces: dict[str, Trace], run: Run) -> "Plan":
        def size(bulky: bool) -> int:
            chosen = [trace for trace in traces.values() if trace.bulky == bulky]
            return run.chains * sum(math.prod(t.shape) * np.dtype(t.dtype).itemsize for t in chosen)

        stride = min(run.draws, run.bulky_stride or least_stride(run.draws * size(True)))
        advice = "Raise `thin`, or lower `mcmc` or `chains`."
        require_memory(run.draws * (size(False) + size(True) / stride), "The draws of this run", advice)
        return cls(traces, run.draws * run.thin, run.thin, stride)

    def step(self, name: str) -> int:
        return self.thin * (self.bulky_stride if self.traces[name].bulky else 1)

    def allocate(self, *lead: int) -> Arrays:
        return {
            name: np.empty((*lead, self.iterations // self.step(name), *trace.shape), trace.dtype)
            for name, trace in self.traces.items()
        }


@dataclass
class RunningMoments:
    """Sums about the first draw, so that a large mean costs no precision."""

    origin: np.ndarray
    count: int = 0
    total: np.ndarray = field(init=False)
    squares: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.total, self.squares = np.zeros_like(self.origin), np.zeros_like(self.origin)

    def add(self, draws: np.ndarray) -> None:
        centred = draws - self.origin
        self.count += len(draws)
        self.total += centred.sum(axis=0)
        self.squares += np.einsum("i...,i...->...", centred, centred)

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.total / self.count

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.squares / self.count - (self.total / self.count) ** 2, 0))


@dataclass
class ChainStore:
    """Takes one chain's iterations, chunk by chunk, and keeps those that the plan asks for."""

    plan: Plan
    kept: Arrays
    moments: dict[str, RunningMoments] = field(default_factory=dict)
    seen: int = 0

    def add(self, chunk: Arrays, iterations: int) -> None:
        for name, values in chunk.items():
            step = self.plan.step(name)
            draws = self._every(step, values[:iterations])
            self.kept[name][self.seen // step : self.seen // step + len(draws)] = draws
            if step > self.plan.thin:
                if name not in self.moments:
                    self.moments[name] = RunningMoments(values[0].astype(float))
                self.moments[name].add(self._every(self.plan.thin, values[:iterations]))
        self.seen += iterations

    def _every(self, step: int, values: np.ndarray) -> np.ndarray:
        return values[(-self.seen - 1) % step :: step]
