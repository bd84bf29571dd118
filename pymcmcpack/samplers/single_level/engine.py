"""Chooses and tunes a kernel for a posterior."""

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.single_level.hamiltonian import Hamiltonian, tune_hamiltonian
from pymcmcpack.samplers.single_level.independence import Independence, fit_proposal
from pymcmcpack.samplers.single_level.posterior import Posterior
from pymcmcpack.samplers.single_level.random_walk import RandomWalk
from pymcmcpack.samplers.single_level.target import TargetKernel

SAMPLERS = ("auto", Independence.name, Hamiltonian.name, RandomWalk.name)

# Beyond these an independent proposal wastes more than a Hamiltonian path costs, or sticks in a tail.
_MOST_AUTOCORRELATION_TIME, _LONGEST_STAY = 5.0, 30.0


def choose_kernel(
    posterior: Posterior,
    mode: Ellipse,
    rng: np.random.Generator,
    sampler: str = "auto",
    tune: Floats | None = None,
    start: Floats | None = None,
) -> TargetKernel:
    if tune is not None or sampler == RandomWalk.name:
        optimal = np.full(mode.size, 2.38 / np.sqrt(mode.size))  # Roberts, Gelman and Gilks (1997)
        return RandomWalk(posterior, mode, optimal if tune is None else tune, start)
    fitted = fit_proposal(posterior, mode, rng)
    mixes = fitted.autocorrelation_time < _MOST_AUTOCORRELATION_TIME and fitted.longest_stay < _LONGEST_STAY
    if sampler == Independence.name or (sampler == "auto" and mixes):
        return Independence(posterior, fitted.proposal, start)
    return tune_hamiltonian(posterior, fitted.proposal.ellipse, rng, start)
