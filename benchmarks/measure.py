"""Effective draws per second, and how long each sampler runs to show it."""

import time
from dataclasses import dataclass
from typing import Any

import arviz as az
import numpy as np
import xarray as xr

from .worker import FitError, Worker

QUICK_ITERATIONS = 50
MAX_ITERATIONS = 200_000


@dataclass(frozen=True)
class Speed:
    ess: float
    seconds: float
    draws: int

    @property
    def rate(self) -> float:
        return self.ess / self.seconds


def worst_ess(draws: np.ndarray) -> float:
    """The least bulk or tail ESS of a (chain, draw, parameter) array, constant entries aside."""
    if not np.isfinite(draws).all():
        raise FitError("some draws are not finite")
    moving = np.ptp(draws, axis=(0, 1)) > 0
    if not moving.any():
        raise FitError("the chain never moved")
    posterior = xr.Dataset({"x": (("chain", "draw", "parameter"), draws[..., moving])})
    bulk, tail = az.ess(posterior, method="bulk"), az.ess(posterior, method="tail", prob=(0.05, 0.95))
    return float(min(bulk["x"].min(), tail["x"].min()))


def speed_of(worker: Worker, fit: dict[str, Any], clock: str) -> Speed:
    chains, draws, _ = fit["shape"]
    return Speed(worst_ess(worker.last_draws(fit["shape"])), max(fit[clock], 1e-4), chains * draws)


def usual_run(worker: Worker, clock: str, seconds: float) -> Speed:
    """The median of up to five runs with different seeds, as many as start within `seconds`."""
    speeds: list[Speed] = []
    deadline = time.monotonic() + seconds
    while len(speeds) < 5 and time.monotonic() < deadline:
        speeds.append(speed_of(worker, worker.fit(None, seed=1 + len(speeds)), clock))
    return sorted(speeds, key=lambda speed: speed.rate)[len(speeds) // 2]


def sized_run(worker: Worker, clock: str, seconds: float) -> Speed:
    """One run of about `seconds`, or longer if its set-up would be much of that."""
    iterations = 10
    fit = worker.fit(iterations)
    seconds = max(seconds, 5 * fit[clock])
    while fit[clock] < 0.7 * seconds and iterations < MAX_ITERATIONS:
        growth = min(seconds / max(fit[clock], 1e-3), 20)
        iterations = min(round(iterations * growth), MAX_ITERATIONS)
        fit = worker.fit(iterations)
    return speed_of(worker, fit, clock)


def quick_run(worker: Worker, clock: str, seconds: float) -> Speed:
    """A run too short to mean anything, which shows that the model can be fitted."""
    return speed_of(worker, worker.fit(QUICK_ITERATIONS), clock)
