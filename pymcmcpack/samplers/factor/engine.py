"""The factor engine as a kernel: where chains start, the pilot runs that tune it, and what it reports."""

import math
from dataclasses import replace

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.factor.hamiltonian import Path, Transition
from pymcmcpack.samplers.factor.metric import Metric
from pymcmcpack.samplers.factor.posterior import Posterior
from pymcmcpack.samplers.factor.rough import Rough, thresholds
from pymcmcpack.samplers.kernel import Arrays, Kernel, Trace

_ACCEPTANCE = 0.87
_CAUTIOUS_ACCEPTANCE = 0.95  # where steps are cheap: a uniqueness near 0 can make a stiffer second mode
_BATCHES = 8  # in a window of the pilot run; the step changes after each
_PILOT_NANOSECONDS = 3e6  # for one leap in each iteration of the last window: a cheap model gets a longer pilot
_PILOT_NUMBERS = 2e7
_DURATION = 2.0  # of a path, in units of the widest coordinate's sd


class FactorKernel(Kernel):
    name = "hmc"

    def __init__(self, transition: Transition, first: Transition, centre: Floats, scores: str | None) -> None:
        """Chains start about `centre` and settle by `first`. `scores` is "posterior", "effects" or None."""
        self.transition, self.first, self.centre = transition, first, centre
        self.posterior, model = transition.posterior, transition.posterior.model
        self.cost = self.posterior.cost * (transition.leaps + 2)
        self.traces = {
            "parameters": Trace((self.posterior.coordinates.item_size,)),
            "deviance": Trace(),
            "acceptance": Trace(),
        }
        if scores:
            self.traces["scores"] = Trace(model.scores.mean.shape, bulky=scores == "effects")
        if scores and model.grouping:
            groups, (items, factors) = int(model.grouping.codes.max()) + 1, model.grouping.loadings.mean.shape
            self.traces["group_scores"] = Trace((groups, factors), bulky=True)
            self.traces["group_residuals"] = Trace((groups, items), bulky=True)

    def start(self, rng: np.random.Generator) -> Arrays:
        state = _dispersed(rng, self.first, self.centre)
        _window(rng, self.first, state, 40)
        _window(rng, self.transition, state, 16)
        return state

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        path = self.transition.run(rng, state, iterations, "scores" in self.traces)
        found = path._asdict()
        if "scores" in self.traces:
            found |= self.posterior.scores(rng, path.parameters, path.scores)
        for name in self.traces:
            out[name][:iterations] = found[name]


def tune(posterior: Posterior, levels: list[Rough], rng: np.random.Generator, scores: str | None) -> FactorKernel:
    centre, scale = _first_guess(posterior, levels)
    first = transition = Transition(posterior, Metric.diagonal(scale), 0.1, 1.5)
    state = _dispersed(rng, first, centre)
    longest = min(max(320, min(2400, _PILOT_NANOSECONDS / posterior.cost)), _PILOT_NUMBERS / len(scale))
    for window, share in enumerate((1 / 8, 1 / 8, 1 / 2, 1)):
        transition, path = _window(rng, transition, state, max(40, int(share * longest)))
        settled = slice(len(path.positions) // (2 if window == 0 else 8), None)
        metric = transition.metric.learnt(path.positions[settled], path.gradients[settled], directions=window > 1)
        duration = _DURATION * _reach(path.positions[settled], metric) if window else transition.duration
        transition = replace(transition, metric=metric, duration=duration)
    for _ in range(2):
        transition = _window(rng, transition, state, int(max(40, longest / 6)))[0]
    return FactorKernel(transition, first, centre, scores)


def _reach(positions: Floats, metric: Metric) -> float:
    """How many of the metric's sds the widest coordinates spread over."""
    free = metric.scale > 0
    return max(1.0, float(np.sqrt(positions[:, free].var(axis=0) / metric.variances[free]).max()))


def _window(
    rng: np.random.Generator, transition: Transition, state: Arrays, iterations: int
) -> tuple[Transition, Path]:
    """Run on while the step adapts."""
    paths, wanted = [], _ACCEPTANCE if transition.posterior.answers else _CAUTIOUS_ACCEPTANCE
    for batch in range(_BATCHES):
        paths.append(transition.run(rng, state, iterations // _BATCHES, scores=False, pilot=True))
        surplus = paths[-1].acceptance.mean() - wanted
        change = math.exp(max(-1.2, 0.3 * surplus / (1 - wanted) / math.sqrt(1 + batch)))
        transition = replace(transition, step=min(1.2, transition.step * change))
    return transition, Path(*map(np.concatenate, zip(*paths, strict=True)))


def _dispersed(rng: np.random.Generator, transition: Transition, centre: Floats) -> Arrays:
    position = centre + transition.metric.velocities(rng, 1)[0]
    return {"position": position, "directions": np.ones(transition.posterior.coordinates.factors)}


def _first_guess(posterior: Posterior, levels: list[Rough]) -> tuple[Floats, Floats]:
    """A position near the posterior's, and roughly each coordinate's sd."""
    model, coordinates, rough = posterior.model, posterior.coordinates, levels[0]
    vector, spread = np.zeros(coordinates.size), np.ones(coordinates.size)
    values, spreads, continuous = coordinates.parts(vector), coordinates.parts(spread), model.continuous
    size = np.where(continuous, rough.spread, 1 / np.sqrt(np.maximum(rough.uniqueness, 0.2)))
    score_mean, score_sd = model.scores.mean[0], model.scores.precision[0] ** -0.5
    values.loadings[:], values.intercepts[:] = (rough.loadings * size[:, None] / score_sd).T, levels[-1].means
    for item in np.flatnonzero(~continuous).tolist():
        cutpoints = thresholds(model, item) * size[item]
        values.intercepts[item] = -cutpoints[0] - values.loadings[:, item] @ score_mean
        values.log_gaps[model.gap_starts[item] : model.gap_starts[item + 1]] = np.log(np.diff(cutpoints))
    spread[: coordinates.item_size] = 1.5 / np.sqrt(len(model.y) + 4)
    if continuous.any():
        values.log_psi[:] = np.log(rough.uniqueness * size**2)
    else:
        values.scores[:], spreads.scores[:] = (score_mean + score_sd * rough.scores).T, rough.score_spread.T
    for upper in levels[1:]:
        values.group_loadings[:] = upper.loadings.T * upper.spread
        values.group_log_psi[:] = np.log(upper.uniqueness * upper.spread**2)
        spreads.group_log_psi[:] = 1.5 / np.sqrt(len(upper.scores) + 4)
        spreads.group_loadings[:] = spreads.intercepts[:] = spreads.group_log_psi * upper.spread / model.spread
    precision = coordinates.table.precision * coordinates.unit**2
    spread[: coordinates.item_size] = (spread**-2 + precision)[: coordinates.item_size] ** -0.5
    return coordinates.position(vector), spread * coordinates.free
