"""Estimates of the marginal likelihood, from any target whose density is p(y, parameters) up to a known constant."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse, StudentT
from pymcmcpack.samplers.single_level.target import Target

_DEGREES_OF_FREEDOM = (3.0, 5.0, 8.0, 15.0, 30.0, 100.0)
_FEWEST_PROPOSALS, _MOST_PROPOSALS, _BATCH = 4000, 40_000, 1000
_BATCHES = 10  # a chain, for the error of a mean


@dataclass(frozen=True)
class Evidence:
    log: float
    mcse: float  # of the log; 0 where nothing was simulated
    method: str

    def shifted(self, constant: float) -> "Evidence":
        return replace(self, log=self.log + constant)

    def attrs(self) -> dict[str, Any]:
        return {
            "log_marginal_likelihood": float(self.log),
            "log_marginal_likelihood_mcse": float(self.mcse),
            "marginal_likelihood_method": self.method,
        }


def log_mean(log_values: Floats) -> tuple[float, float]:
    """The log of the mean of exp(log_values), and its error by batch means. They are (chain, draw), or independent."""
    top = log_values.max()
    values = np.exp(log_values - top)
    if values.ndim == 1:
        means = values
    else:
        batches = np.array_split(values, min(_BATCHES, values.shape[1]), axis=1)
        means = np.concatenate([batch.mean(axis=1) for batch in batches])
    error = means.std(ddof=1) / math.sqrt(len(means)) if len(means) > 1 else math.inf
    return float(top + np.log(values.mean())), float(error / values.mean())


def laplace(target: Target, mode: Ellipse) -> Evidence:
    """The mass of the normal approximation at the mode (Tierney and Kadane 1986)."""
    height = target.evaluate(mode.centre[None])[0][0]
    return Evidence(height + mode.log_volume + mode.size / 2 * math.log(2 * math.pi), 0.0, "Laplace")


def importance(target: Target, ellipse: Ellipse, draws: Floats, rng: np.random.Generator) -> Evidence:
    """The mean weight of independent draws from a t. `draws` are the posterior's, (chain, draw, parameter)."""
    at_posterior, at_proposal = _log_weights(target, ellipse, draws, rng)
    log, error = log_mean(at_proposal)
    # The proposals may have missed the largest weights. The posterior's draws visit them, and give the variance too.
    variance = math.expm1(min(log_mean(at_posterior)[0] - log, 100))
    return Evidence(log, max(error, math.sqrt(max(variance, 0) / len(at_proposal))), "importance")


def chib_jeliazkov(target: Target, ellipse: Ellipse, draws: Floats, rng: np.random.Generator) -> Evidence:
    """Chib's (1995) identity, with Chib and Jeliazkov's (2001) ordinate for an independence Metropolis step.

    Any point serves. At one of middling weight, neither of the two acceptance rates is small.
    """
    return from_log_weights(*_log_weights(target, ellipse, draws, rng))


def from_log_weights(at_posterior: Floats, at_proposal: Floats) -> Evidence:
    """`chib_jeliazkov` for any proposal, from log(target / proposal) at posterior draws and at the proposal's."""
    at_point = float(np.median(at_posterior))
    arriving, arriving_error = log_mean(np.minimum(at_point - at_posterior, 0))
    leaving, leaving_error = log_mean(np.minimum(at_proposal - at_point, 0))
    return Evidence(at_point + leaving - arriving, math.hypot(arriving_error, leaving_error), "Chib95")


def _log_weights(target: Target, ellipse: Ellipse, draws: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """log(target / proposal) at posterior draws, and at draws from the proposal.

    The first half of each chain shapes the proposal and the second is weighed: using the same draws for both would
    bias the estimate by about parameters^2 / draws.
    """
    chains, length, size = draws.shape
    if length > 20 * size:
        ellipse = ellipse.refitted(draws[:, : length // 2])
    held = draws[:, length // 2 :: math.ceil(chains * length / _MOST_PROPOSALS)]
    z = ellipse.whitened(held.reshape(-1, size))
    density = _density(target, ellipse, z)
    candidates = [StudentT(ellipse, df) for df in _DEGREES_OF_FREEDOM]
    proposal = min(candidates, key=lambda candidate: log_mean(density - candidate.log_density(z))[0])
    proposed = proposal.draw(rng, min(max(chains * length, _FEWEST_PROPOSALS), _MOST_PROPOSALS))
    return (
        (density - proposal.log_density(z)).reshape(chains, -1),
        _density(target, ellipse, proposed) - proposal.log_density(proposed),
    )


def _density(target: Target, ellipse: Ellipse, z: Floats) -> Floats:
    """Of whitened points, by their own measure."""
    batches = (ellipse.point(z[start : start + _BATCH]) for start in range(0, len(z), _BATCH))
    return np.concatenate([target.evaluate(points)[0] for points in batches]) + ellipse.log_volume
