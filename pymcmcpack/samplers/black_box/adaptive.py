"""Metropolis steps tuned by a pilot run, after which they never change."""

import math
from collections.abc import Sequence

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.black_box.bounds import Unbounded
from pymcmcpack.samplers.black_box.patchwork import fit_patchwork
from pymcmcpack.samplers.black_box.survey import has_heavy_tails
from pymcmcpack.samplers.ellipse import Ellipse, StudentT
from pymcmcpack.samplers.kernel import Arrays, Kernel
from pymcmcpack.samplers.single_level.independence import Independence, Proposal, fit_proposal
from pymcmcpack.samplers.single_level.random_walk import RandomWalk
from pymcmcpack.samplers.single_level.target import Target, TargetKernel

_TURN = 25  # iterations for which one kernel of a mixture runs
_MOST_FOR_PATCHWORK = 8  # parameters; with more, its pilot draws are too few to shape it
_BATCH, _WINDOWS = 50, (1, 1, 2, 4)


class Mixture(TargetKernel):
    """Kernels of one target, which take turns at random."""

    name = "adaptive"

    def __init__(self, target: Target, ellipse: Ellipse, shares: Sequence[tuple[float, Kernel]]) -> None:
        """Chains start about the ellipse."""
        super().__init__(target, ellipse, None)
        weights, self.kernels = zip(*shares, strict=True)
        self.chances, self.cost = np.divide(weights, sum(weights)), target.cost

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        starts = range(0, iterations, _TURN)
        for start, chosen in zip(starts, rng.choice(len(self.kernels), len(starts), p=self.chances), strict=True):
            rest = {name: values[start:] for name, values in out.items()}
            self.kernels[chosen].advance(rng, state, rest, min(_TURN, iterations - start))


class WithinBounds(TargetKernel):
    """Runs a kernel of the unbounded scale. A point outside the bounds, which were only inferred, stays put."""

    def __init__(self, scale: Unbounded, kernel: TargetKernel) -> None:
        super().__init__(scale.bounded, kernel.ellipse, None)
        self.scale, self.kernel = scale, kernel

    def start(self, rng: np.random.Generator) -> Arrays:
        return {"parameters": self.scale.restored(self.kernel.start(rng)["parameters"])}

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        point, draws = state["parameters"], out["parameters"][:iterations]
        if self.scale.contains(point):
            self.kernel.advance(rng, {"parameters": self.scale.freed(point)}, out, iterations)
            draws[:] = self.scale.restored(draws)
            state["parameters"] = draws[-1].copy()
        else:
            draws[:], out["accepted"][:iterations] = point, False
            out["deviance"][:iterations] = self.target.evaluate(point[None])[1]


def tune_mixture(target: Target, ellipse: Ellipse, rng: np.random.Generator) -> Mixture:
    """Independent jumps as far as a t or a mixture of them fits the density, and random walks for the rest."""
    walk, draws = _pilot(target, ellipse, ellipse.centre, rng)
    few = draws[np.linspace(0, len(draws) - 1, 4).astype(int)]
    scale = Unbounded.found_from(target, few, np.linalg.norm(walk.ellipse.root, axis=1))
    free = scale.freed(draws[scale.contains(draws)])
    if np.isfinite([scale.lower, scale.upper]).any() and len(free) > 1 and free.std(axis=0).all():
        rough = Ellipse(free.mean(axis=0), np.diag(free.std(axis=0))).refitted(free[None])
        inner = _shares(scale, _pilot(scale, rough, free[-1], rng)[0], rng)
        shares = [(0.03, walk), *((share, WithinBounds(scale, kernel)) for share, kernel in inner)]
    else:
        shares = _shares(target, _pilot(target, walk.ellipse, draws[-1], rng)[0], rng)
    return Mixture(target, Ellipse(draws[-1], walk.ellipse.root), shares)


def _shares(target: Target, walk: RandomWalk, rng: np.random.Generator) -> list[tuple[float, TargetKernel]]:
    fitted, ellipse = fit_proposal(target, walk.ellipse, rng), walk.ellipse
    proposal: Proposal = fitted.proposal
    slowness = fitted.autocorrelation_time
    if ellipse.size <= _MOST_FOR_PATCHWORK:
        patchwork, effective = fit_patchwork(target, proposal.ellipse if slowness < math.inf else ellipse, rng)
        if effective > 0.05:
            proposal, slowness = patchwork, 0.0
    jumps = 0.75 if slowness < 10 + 5 * ellipse.size else 0.2
    width, df = (10, 2.1) if has_heavy_tails(target, ellipse) else (3, 10.0)
    wide = StudentT(Ellipse(ellipse.centre, width * ellipse.root), df)
    return [
        (jumps, Independence(target, proposal)),
        (0.05, Independence(target, wide)),  # into and out of the tails
        (0.9 - jumps, walk),
        (0.05, walk_on(target, ellipse, 0.15)),  # through narrow parts
    ]


def walk_on(target: Target, ellipse: Ellipse, factor: float = 1.0) -> RandomWalk:
    return RandomWalk(target, ellipse, np.full(ellipse.size, factor * 2.38 / math.sqrt(ellipse.size)))


def _pilot(target: Target, ellipse: Ellipse, start: Floats, rng: np.random.Generator) -> tuple[RandomWalk, Floats]:
    """A walk with the covariance of its own draws (Haario, Saksman and Tamminen 2001), and the last window of them."""
    state, factor = {"parameters": start}, 1.0
    wanted = 0.234 + 0.2 / ellipse.size
    for window in _WINDOWS:
        batches = []
        for batch in range(window * min(4 + 2 * ellipse.size, 40)):
            out = walk_on(target, ellipse, factor).run(rng, state, _BATCH)
            factor *= math.exp(4 * (out["accepted"].mean() - wanted) / math.sqrt(1 + batch))
            batches.append(out["parameters"])
        draws = np.concatenate(batches)
        earlier, ellipse = ellipse, ellipse.refitted(draws[None])
        factor *= math.exp((earlier.log_volume - ellipse.log_volume) / ellipse.size)
    return walk_on(target, ellipse, factor), draws
