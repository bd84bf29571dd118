"""Independence Metropolis from a multivariate t (Tierney 1994).

No proposal depends on the state, so a whole chunk of them is evaluated at once.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.samplers.ellipse import Ellipse, StudentT
from pymcmcpack.samplers.kernel import Arrays
from pymcmcpack.samplers.single_level.target import Target, TargetKernel

_DEGREES_OF_FREEDOM = (3.0, 4.0, 6.0, 10.0, 16.0, 30.0, 60.0)
_ROUNDS, _CORRECTIONS = 6, 8


class Proposal(Protocol):
    """A distribution of points (count, size) whitened by its ellipse."""

    @property
    def ellipse(self) -> Ellipse: ...

    def draw(self, rng: np.random.Generator, count: int) -> Floats: ...

    def log_density(self, z: Floats) -> Floats: ...


class Independence(TargetKernel):
    name = "independence"
    batch = 100  # each chunk reads all the rows from memory, and evaluates the current point again

    def __init__(self, target: Target, proposal: Proposal, start: Floats | None = None) -> None:
        super().__init__(target, proposal.ellipse, start)
        self.proposal, self.cost = proposal, target.cost

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        z = self.proposal.draw(rng, iterations + 1)
        points = self.ellipse.point_columns(z)
        z[0], points[0] = self.ellipse.whitened(state["parameters"]), state["parameters"]
        density, deviance = self.target.evaluate(points)
        weights = density - self.proposal.log_density(z)
        visited = _visits(weights, rng.standard_exponential(iterations + 1))
        out["accepted"][:iterations] = visited[1:] != visited[:-1]
        out["parameters"][:iterations] = points.T.take(visited[1:], axis=1).T
        out["deviance"][:iterations] = deviance[visited[1:]]
        state["parameters"] = points[visited[-1]].copy()


def _visits(weights: Floats, slack: Floats) -> Ints:
    """The point at which each step ends, given log weights with the current point's first.

    Suppose that every proposal is taken, correct the steps where that is wrong, then the steps after those, and so on.
    """
    reach, visited = weights + slack, np.arange(len(weights))
    steps = 1 + np.flatnonzero(~(reach[1:] > weights[:-1]))
    for _ in range(_CORRECTIONS):
        if len(steps) == 0:
            return visited
        before = visited[steps - 1]
        after = np.where(reach[steps] > weights[before], steps, before)
        changed = after != visited[steps]
        visited[steps] = after
        steps = steps[changed & (steps < len(weights) - 1)] + 1
    done = 0
    for step in steps.tolist():  # the few long stays are quicker one step at a time
        while done < step < len(weights):
            end = step if reach[step] > weights[visited[step - 1]] else visited[step - 1]
            if end == visited[step]:
                break
            visited[step], done, step = end, step, step + 1
    return visited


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
        density = target.evaluate(points := proposal.ellipse.point_columns(z))[0]
        if density.max() == -np.inf:
            return Fitted(proposal, np.inf, np.inf)
        weights = normalised(density - proposal.log_density(z))
        steady = clipped(weights)
        effective = 1 / float(steady @ steady)
        if not effective >= 2 * ellipse.size + 5:
            return Fitted(proposal, np.inf, np.inf)
        better, change = proposal.ellipse.updated(z, steady, effective)
        z, seen = better.whitened(points), weights > 0
        candidates = [StudentT(better, df) for df in _DEGREES_OF_FREEDOM]
        radii = np.einsum("ij,ij->i", z, z)[seen]
        log_weights = density[seen] - np.array([candidate.log_density_at(radii) for candidate in candidates])
        best = int(np.argmin(np.exp(log_weights - log_weights.max()) @ weights[seen]))
        proposal = candidates[best]
        if change < 0.1:
            break
    mass, lengths = stays(weights[seen], log_weights[best])
    return Fitted(proposal, float(mass @ (2 * lengths - 1)), float(lengths[-1]))


def normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def clipped(weights: Floats) -> Floats:
    """Cutting down the largest weights steadies the moments while a proposal is still poor."""
    if weights.max() < 0.02:
        return weights
    weights = np.minimum(weights, np.sort(weights[weights > 1e-200])[-10:][0])
    return weights / weights.sum()


def stays(mass: Floats, log_weights: Floats) -> tuple[Floats, Floats]:
    """The posterior mass of some points and a chain's expected stay at each, longest last, under given weights."""
    order = np.argsort(log_weights)
    mass, weights = mass[order], np.exp(np.maximum(log_weights[order] - log_weights.max(), -600))
    proposed = mass / weights / (mass / weights).sum()
    heavier = np.append(proposed[:0:-1].cumsum()[::-1], 0)
    return mass, 1 / (np.cumsum(proposed * weights) / weights + heavier)
