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
_TOLERABLE_STAY = 150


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
    if sampler == Hamiltonian.name:
        return tune_hamiltonian(posterior, fit_proposal(posterior, mode, rng).proposal.ellipse, rng, start)
    found: list[tuple[Judged, TargetKernel]] = []
    if posterior.likelihood.family.extras and (power := posterior.likelihood.family.concave_power):
        chart = Chart(posterior, mode, power, posterior.cost)
        judged = _judged_proposal(chart, chart.ellipse, rng)
        found.append((judged, ChartedIndependence(chart, judged.proposal, start)))
    if not found or not judged.mixes:
        judged = _judged_proposal(posterior, mode, rng)
        found.append((judged, Independence(posterior, judged.proposal, start)))
    best, independence = min(found, key=lambda pair: (not pair[0].mixes, pair[0].tail_stay))
    if sampler == Independence.name or best.mixes:
        return independence
    hamiltonian = tune_hamiltonian(posterior, judged.proposal.ellipse, rng, start)
    # In the funnel of a tiny sample, paths can be slower still than mediocre proposals.
    if best.longest_stay < _TOLERABLE_STAY and best.tail_stay < 2 * _autocorrelation_time(hamiltonian, rng):
        return independence
    return hamiltonian


def _judged_proposal(target: Target, ellipse: Ellipse, rng: np.random.Generator) -> Judged:
    fitted = fit_proposal(target, ellipse, rng)
    if fitted.autocorrelation_time < np.inf:
        return improve_proposal(target, fitted.proposal, rng)
    return Judged(fitted.proposal, np.inf, np.inf)


def _autocorrelation_time(kernel: TargetKernel, rng: np.random.Generator) -> float:
    """Of the slowest parameter or the deviance in a pilot run, as if that were autoregressive."""
    out = kernel.run(rng, {"parameters": kernel.ellipse.centre}, 1000)
    series = np.column_stack([out["parameters"], out["deviance"]])
    return float(np.max(4 * series.var(axis=0) / np.maximum((np.diff(series, axis=0) ** 2).mean(axis=0), 1e-300) - 1))
