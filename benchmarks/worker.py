"""Starts a sampler's process, and asks it for fits."""

import contextlib
import json
import os
import subprocess
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .workers.serve import REPLY

ROOT = Path(__file__).parent.parent
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")}


class FitError(Exception):
    """A sampler gave no usable draws."""


def save_frame(frame: pd.DataFrame, path: Path) -> dict[str, Any]:
    """Write the data as CSV, and return what a worker needs to read them back."""
    frame.to_csv(path, index_label="row")
    factors = {
        name: {"categories": [str(level) for level in column.cat.categories], "ordered": column.cat.ordered}
        for name, column in frame.select_dtypes("category").items()
    }
    return {"data": str(path), "factors": factors}


class Worker:
    """A process that lives from fit to fit, and is started again after a crash or a timeout."""

    def __init__(self, command: list[str], folder: Path, timeout: float, verbose: bool) -> None:
        self.command, self.timeout = command, timeout
        self.draws_file = folder / "draws"
        self.errors = None if verbose else subprocess.DEVNULL
        self.process: Any = None

    def start(self) -> None:
        self.process = subprocess.Popen(
            self.command,
            cwd=ROOT,
            env=os.environ | ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
        )
        self._reply()

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def ask(self, **request: Any) -> dict[str, Any]:
        if not self.process:
            self.start()
        with contextlib.suppress(BrokenPipeError):  # Reported below, as a missing reply.
            print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = self._reply()
        if "error" in reply:
            raise FitError(reply["error"])
        return reply

    def fit(self, iterations: int | None, seed: int = 1) -> dict[str, Any]:
        """Fit the prepared model; `None` asks for the sampler's usual run length."""
        return self.ask(iterations=iterations, seed=seed, draws=str(self.draws_file))

    def last_draws(self, shape: list[int]) -> np.ndarray:
        return np.fromfile(self.draws_file).reshape(shape)

    def _reply(self) -> dict[str, Any]:
        timer = threading.Timer(self.timeout, self.process.kill)
        timer.start()
        try:
            line = next((line for line in self.process.stdout if line.startswith(REPLY)), None)
        finally:
            timer.cancel()
        if line is None:
            self.stop()
            raise FitError(f"the process ended or took over {self.timeout:g} s; --verbose shows its output")
        return json.loads(line.removeprefix(REPLY))
