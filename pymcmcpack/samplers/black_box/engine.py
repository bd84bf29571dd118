"""Chooses a kernel for a user's density: independent jumps if they cover it, or else a mixture with random walks."""

import numpy as np

from pymcmcpack.samplers.black_box.adaptive import Mixture, WithinBounds, tune_mixture, walk_on
from pymcmcpack.samplers.black_box.bounds import Unbounded
from pymcmcpack.samplers.black_box.survey import climb, has_heavy_tails
from pymcmcpack.samplers.ellipse import Ellipse, StudentT
from pymcmcpack.samplers.kernel import Arrays
from pymcmcpack.samplers.single_level.independence import Independence, fit_proposal
from pymcmcpack.samplers.single_level.mixture import Component, MixtureOfT, improve_proposal
from pymcmcpack.samplers.single_level.target import Target, TargetKernel

_TURN, _STIRS = 1000, 10
_SCOUTS = 500


class Stirred(TargetKernel):
    """Long turns of jumps. Between them a short walk, which isn't kept, frees a chain from any spot they overlook."""

    name = Mixture.name

    def __init__(self, target: Target, ellipse: Ellipse, jumps: TargetKernel) -> None:
        super().__init__(target, ellipse, None)
        self.jumps, self.walk, self.cost = jumps, walk_on(target, ellipse), target.cost

    def start(self, rng: np.random.Generator) -> Arrays:
        return self.jumps.start(rng)

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        for start in range(0, iterations, _TURN):
            self.walk.run(rng, state, _STIRS)
            rest = {name: values[start:] for name, values in out.items()}
            self.jumps.advance(rng, state, rest, min(_TURN, iterations - start))


def tune_adaptive(target: Target, ellipse: Ellipse, rng: np.random.Generator) -> TargetKernel:
    fitted = fit_proposal(target, ellipse, rng)
    if fitted.autocorrelation_time < 2 and fitted.longest_stay < 3:  # all but normal, so `fun` needn't go far out
        return Stirred(target, fitted.proposal.ellipse, Independence(target, fitted.proposal))
    jumps = _scouted_jumps(target, ellipse, rng)
    return tune_mixture(target, ellipse, rng) if jumps is None else Stirred(target, ellipse, jumps)


def _scouted_jumps(target: Target, ellipse: Ellipse, rng: np.random.Generator) -> TargetKernel | None:
    """From a mixture of t's within any bounds, unless a test in the tails finds that chains would stick."""
    scouts = ellipse.point(2 * StudentT(ellipse, 3.0).draw(rng, _SCOUTS))
    heights = target.evaluate(scouts)[0]
    supported, scale = scouts[heights > -np.inf], None
    if 4 <= len(supported) < _SCOUTS:
        scale = Unbounded.found_from(target, supported[:4], np.linalg.norm(ellipse.root, axis=1))
        if not scale.contains(supported).all():
            return None
        target, ellipse = scale, climb(scale, scale.freed(scouts[heights.argmax()]))
    fitted = fit_proposal(target, ellipse, rng)
    if fitted.autocorrelation_time > 5:  # a thin or curved part, which the test can miss
        return None
    judged = improve_proposal(target, fitted.proposal, rng)
    if not judged.mixes or judged.longest_stay > 10 + ellipse.size:
        return None
    proposal = judged.proposal
    if has_heavy_tails(target, proposal.ellipse):
        cauchy = Component(0.05, np.zeros(ellipse.size), 3 * np.eye(ellipse.size), 1.0)
        proposal = MixtureOfT.of(proposal).with_component(cauchy)
    jumps = Independence(target, proposal)
    return jumps if scale is None else WithinBounds(scale, jumps)
