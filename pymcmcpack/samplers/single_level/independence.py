"""Independence Metropolis from a multivariate t (Tierney 1994).

No proposal depends on the state, so a whole chunk of them is evaluated at once.
"""

from dataclasses import dataclass

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse, StudentT
from pymcmcpack.samplers.kernel import Arrays
from pymcmcpack.samplers.single_level.target import Target, TargetKernel

_DEGREES_OF_FREEDOM = (3.0, 4.0, 6.0, 10.0, 16.0, 30.0, 60.0)
_ROUNDS = 6


class Independence(TargetKernel):
    name = "independence"

    def __init__(self, target: Target, proposal: StudentT, start: Floats | None = None) -> None:
        super().__init__(target, proposal.ellipse, start)
        self.proposal, self.cost = proposal, target.cost

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        z = self.proposal.draw(rng, iterations + 1)
        points = self.ellipse.point(z)
        z[0], points[0] = self.ellipse.whitened(state["parameters"]), state["parameters"]
        density, deviance = self.target.evaluate(points)
        weights = density - self.proposal.log_density(z)
        accepted = out["accepted"][:iterations]
        accepted[:] = _acceptances(weights, rng.standard_exponential(iterations))
        visited = np.maximum.accumulate(accepted * np.arange(1, iterations + 1))
        points.take(visited, axis=0, out=out["parameters"][:iterations], mode="clip")
        out["deviance"][:iterations] = deviance[visited]
        state["parameters"] = points[visited[-1]].copy()


def _acceptances(weights: Floats, slack: Floats) -> np.ndarray:
    """Which proposals are taken, given log weights with the current point's first."""
    current = float(weights[0])
    pairs = zip(weights[1:].tolist(), (weights[1:] + slack).tolist(), strict=True)
    return np.frombuffer(bytes([reach > current and (current := weight) == weight for weight, reach in pairs]), bool)


@dataclass(frozen=True)
class Fitted:
    """A proposal, and how a chain would fare with it."""

    proposal: StudentT
    autocorrelation_time: float  # an upper estimate
    longest_stay: float  # expected iterations at the stickiest point found


def fit_proposal(target: Target, ellipse: Ellipse, rng: np.random.Generator) -> Fitted:
    """Match the proposal's moments and tails to the posterior by rounds of importance sampling."""
    count = 2000 if target.cost < 5000 else 1000
    proposal = StudentT(ellipse, 6.0 if target.cost < 5000 else 10.0 + ellipse.size)
    for _ in range(_ROUNDS):
        z = proposal.draw(rng, count)
        density = target.evaluate(proposal.ellipse.point(z))[0]
        weights = _normalised(density - proposal.log_density(z))
        # Clipping the largest weights steadies the moments while the proposal is still poor.
        clipped = np.minimum(weights, np.partition(weights, -10)[-10]) if weights.max() > 0.02 else weights
        effective = clipped.sum() ** 2 / (clipped @ clipped) if clipped.any() else 0.0
        if effective < 2 * ellipse.size + 5:
            return Fitted(proposal, np.inf, np.inf)
        better, change = proposal.ellipse.updated(z, clipped, effective)
        z, seen = better.whitened(proposal.ellipse.point(z)), weights > 0
        candidates = [StudentT(better, df) for df in _DEGREES_OF_FREEDOM]
        log_weights = [density[seen] - candidate.log_density(z[seen]) for candidate in candidates]
        best = int(np.argmin([np.logaddexp.reduce(np.log(weights[seen]) + w) for w in log_weights]))
        proposal = candidates[best]
        if change < 0.1:
            break
    return Fitted(proposal, *_stickiness(weights[seen], log_weights[best]))


def _normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _stickiness(mass: Floats, log_weights: Floats) -> tuple[float, float]:
    """From points with the given posterior mass, whose log weights are those of the proposal being judged."""
    order = np.argsort(log_weights)
    mass, weights = mass[order], np.exp(np.maximum(log_weights[order] - log_weights.max(), -600))
    proposed = mass / weights / (mass / weights).sum()
    leaves = np.cumsum(proposed * weights) / weights + (1 - np.cumsum(proposed))
    return float(mass @ (2 / leaves - 1)), float(1 / leaves[-1])
