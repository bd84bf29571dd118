"""Chooses and tunes a kernel for a posterior."""

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.single_level.chart import Chart, ChartedIndependence
from pymcmcpack.samplers.single_level.hamiltonian import Hamiltonian, tune_hamiltonian
from pymcmcpack.samplers.single_level.independence import Independence, fit_proposal
from pymcmcpack.samplers.single_level.mixture import Judged, improve_proposal
from pymcmcpack.samplers.single_level.posterior import Posterior
from pymcmcpack.samplers.single_level.random_walk import RandomWalk
from pymcmcpack.samplers.single_level.target import Target, TargetKernel

SAMPLERS = ("auto", Independence.name, Hamiltonian.name, RandomWalk.name)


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
    power = posterior.likelihood.family.concave_power if posterior.size > posterior.coefficients else 0
    if power and sampler != Hamiltonian.name:
        chart = Chart(posterior, mode, power, posterior.cost)
        best = _judged_proposal(chart, chart.ellipse, rng)
        if best.mixes:
            return ChartedIndependence(chart, best.proposal, start)
    best = _judged_proposal(posterior, mode, rng, improve=sampler != Hamiltonian.name)
    if sampler == Independence.name or best.mixes:
        return Independence(posterior, best.proposal, start)
    return tune_hamiltonian(posterior, best.proposal.ellipse, rng, start)


def _judged_proposal(target: Target, ellipse: Ellipse, rng: np.random.Generator, improve: bool = True) -> Judged:
    fitted = fit_proposal(target, ellipse, rng)
    if improve and fitted.autocorrelation_time < np.inf:
        return improve_proposal(target, fitted.proposal, rng)
    return Judged(fitted.proposal, np.inf, np.inf)
