"""Runs a kernel's chains: starts, burn-in, thinning, threads or executors, progress and interruption."""

import math
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pymcmcpack.samplers.blas import single_threaded_blas
from pymcmcpack.samplers.kernel import Arrays, Kernel
from pymcmcpack.samplers.run import Run
from pymcmcpack.samplers.storage import ChainStore, Plan

_CHUNK_NANOSECONDS = 4e7  # short enough for Ctrl-C to feel immediate
_CHUNK_NUMBERS = 2**19  # small enough for a chunk to stay in cache
_WAKE_SECONDS = 0.1


@dataclass(frozen=True)
class Draws:
    traces: Arrays  # each (chain, draw, ...)
    bulky_stride: int
    moments: dict[str, tuple[Any, Any]]  # each chain's mean and sd over all draws, of traces kept by that stride
    states: list[Arrays]  # where each chain stopped

    def __getitem__(self, name: str) -> Any:
        return self.traces[name]


@dataclass(frozen=True)
class _Chain:
    kernel: Kernel
    plan: Plan
    burnin: int
    rng: np.random.Generator
    state: Arrays | None

    def __call__(
        self, kept: Arrays | None = None, tick: Callable[[int], None] | None = None
    ) -> tuple[ChainStore, Arrays]:
        store = ChainStore(self.plan, self.plan.allocate() if kept is None else kept)
        # Fixed by the problem, not by the clock: a batched kernel's draws depend on where chunks end.
        width = sum(math.prod(trace.shape) for trace in self.plan.traces.values())
        length = max(self.kernel.batch, min(int(_CHUNK_NANOSECONDS / self.kernel.cost), _CHUNK_NUMBERS // width))
        chunk = self.kernel.buffers(min(length, max(self.burnin, self.plan.iterations)))
        with single_threaded_blas():
            state = self.kernel.start(self.rng) if self.state is None else self.state
            for total, keep in ((self.burnin, False), (self.plan.iterations, True)):
                for done in range(0, total, length):
                    iterations = min(length, total - done)
                    self.kernel.advance(self.rng, state, chunk, iterations)
                    if keep:
                        store.add(chunk, iterations)
                    if tick:
                        tick(iterations)
        return store, state


def sample(kernel: Kernel, run: Run, states: Sequence[Arrays] | None = None) -> Draws:
    """Run the chains, from dispersed starts or from the given states."""
    plan = Plan.for_run(kernel.traces, run)
    traces = plan.allocate(run.chains)
    homes = [{name: values[chain] for name, values in traces.items()} for chain in range(run.chains)]
    chains = [
        _Chain(kernel, plan, run.burnin, run.chain_rng(chain), states[chain] if states else None)
        for chain in range(run.chains)
    ]
    with _Progress(run, plan) as progress:
        if run.executor is not None:
            ends = _gather([run.executor.submit(_run_copy, chain) for chain in chains], progress.finish_chain)
            for home, (store, _) in zip(homes, ends, strict=True):
                for name, values in home.items():
                    values[:] = store.kept.pop(name)
        elif min(run.cores, run.chains) == 1:
            ends = [chain(home, progress.tick) for chain, home in zip(chains, homes, strict=True)]
        else:
            with ThreadPoolExecutor(run.cores) as pool:
                try:
                    ends = _gather([pool.submit(c, home, progress.tick) for c, home in zip(chains, homes, strict=True)])
                finally:
                    progress.stop()
    stores = [store for store, _ in ends]
    moments = {
        name: (
            np.array([s.moments[name].mean for s in stores]),
            np.array([s.moments[name].sd for s in stores]),
        )
        for name in stores[0].moments
    }
    return Draws(traces, plan.bulky_stride, moments, [state for _, state in ends])


def _run_copy(chain: _Chain) -> tuple[ChainStore, Arrays]:
    """An executor may run a task again after losing a worker, so the task must leave its input as it was."""
    return replace(chain, rng=deepcopy(chain.rng), state=deepcopy(chain.state))()


def _gather(futures: list[Future[Any]], on_result: Callable[[], None] = lambda: None) -> list[Any]:
    try:
        pending = set(futures)
        while pending:  # an endless wait would miss a Ctrl-C that came just before it, and every one on Windows
            done, pending = wait(pending, _WAKE_SECONDS, FIRST_COMPLETED)
            for future in done:
                future.result()
                on_result()
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


class _Progress:
    """Counts iterations from any thread, and ends the chains that are left after a failure or Ctrl-C."""

    def __init__(self, run: Run, plan: Plan) -> None:
        self._lock, self._stopped = threading.Lock(), False
        self._chain_length = run.burnin + plan.iterations
        self._bar: Any = None
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if watched if run.verbose is None else run.verbose:
            from tqdm import tqdm

            delay = 1.0 if run.verbose is None else 0.0
            self._bar = tqdm(total=run.chains * self._chain_length, desc="Sampling", delay=delay, unit_scale=True)

    def __enter__(self) -> "_Progress":
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def tick(self, iterations: int) -> None:
        if self._stopped:
            raise CancelledError
        if self._bar is not None:
            with self._lock:
                self._bar.update(iterations)

    def finish_chain(self) -> None:
        self.tick(self._chain_length)

    def stop(self) -> None:
        self._stopped = True
