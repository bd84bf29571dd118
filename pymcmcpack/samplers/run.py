"""The settings of a run, and the random streams that follow from its seed."""

import os
import secrets
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from pymcmcpack.checks import whole_number


class RunOptions(TypedDict, total=False):
    """The arguments that every sampler takes."""

    burnin: int
    mcmc: int
    thin: int
    chains: int
    seed: int | None
    verbose: bool | None
    cores: int | None
    executor: Executor | None


@dataclass
class Run:
    burnin: int
    mcmc: int
    thin: int = 1
    chains: int = 4
    seed: Any = None
    verbose: bool | None = None
    cores: Any = None
    executor: Executor | None = None
    done: int = 0  # iterations after burn-in of the fit that this run extends
    bulky_stride: int | None = None  # that suits the extended fit; by default, the least that suits this run

    def __post_init__(self) -> None:
        self.burnin = whole_number("burnin", self.burnin, 0)
        self.mcmc = whole_number("mcmc", self.mcmc, 1)
        self.thin = whole_number("thin", self.thin, 1)
        self.chains = whole_number("chains", self.chains, 1)
        if isinstance(self.seed, str) and self.seed.isdecimal():  # as a fit records it
            self.seed = int(self.seed)
        self.seed = secrets.randbits(63) if self.seed is None else whole_number("seed", self.seed, 0)
        self.cores = _usable_cores() if self.cores is None else whole_number("cores", self.cores, 1)
        if self.thin > self.mcmc:
            raise ValueError(f"`thin={self.thin}` would keep none of `mcmc={self.mcmc}` iterations; lower `thin`.")
        if self.executor is not None and not isinstance(self.executor, Executor):
            raise TypeError(
                f"`executor` must be a concurrent.futures.Executor, not {type(self.executor).__name__}. "
                "For Dask, pass `client.get_executor()`."
            )

    @property
    def draws(self) -> int:
        return self.mcmc // self.thin

    def attrs(self) -> dict[str, Any]:
        lengths = {"burnin": self.burnin, "mcmc": self.draws * self.thin, "thin": self.thin, "chains": self.chains}
        return {**lengths, "seed": str(self.seed)}

    def tuning_rng(self) -> np.random.Generator:
        return self._stream(0)

    def finishing_rng(self) -> np.random.Generator:
        return self._stream(1, self.done)

    def chain_rng(self, chain: int) -> np.random.Generator:
        return self._stream(2, self.done, chain)

    def _stream(self, *key: int) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(np.random.SeedSequence(self.seed, spawn_key=key)))


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
