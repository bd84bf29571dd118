"""What the two multilevel kernels share: their traces, their starts and the tuning of the covariance proposals."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.kernel import Arrays, Kernel, Trace
from pymcmcpack.samplers.linear_algebra import solve_lower
from pymcmcpack.samplers.multilevel.covariances import Priors, Proposals, coordinates, free_places, unflared
from pymcmcpack.samplers.multilevel.problem import Problem
from pymcmcpack.samplers.multilevel.vectors import Sparse, add_product, assign, clear, copy_matrix, zeros

_SNAPSHOTS = 8
_MOST_REPEATS = 6
_ACCEPTANCE = 0.3  # below this a local step does better than an independent one


class Record(NamedTuple):
    """What a compiled sweep writes for each iteration."""

    fixed: Floats
    roots: Floats
    effects: Floats  # the user's; it has no rows in a pilot run
    deviance: Floats
    accepted: Floats  # (iterations, nests, 2): the move of the covariances, and that of the fixed parameters


class MultilevelKernel(Kernel):
    batch = 16  # each chunk makes its work arrays anew

    def __init__(self, problem: Problem, priors: Priors, root: Floats) -> None:
        structure = problem.structure
        self.problem, self.priors = problem, priors
        bounds = [(nest[0].strips.start, nest[-1].strips.stop) for nest in structure.nests]
        self.nests: Ints = np.array(bounds or [(0, 0)])
        self._report = Sparse.of(structure.report)
        residual = range(structure.strips, len(root))
        self._places = [free_places(priors, [*range(low, high), *residual]) for low, high in self.nests]
        self._steps, self._widening = np.ones(len(self.nests)), 1.0
        self._set_proposals(
            [
                Ellipse(
                    coordinates(root[None], places)[0], np.diag(1.2 / np.sqrt(np.maximum(priors.df[places[:, 0]], 1)))
                )
                for places in self._places
            ]
        )
        self._snapshots: list[Arrays] = []
        self.chosen_start = np.full(problem.fixed, np.nan)  # of the parameters, but where it is NaN
        self.traces = {
            "parameters": Trace((problem.fixed_part.size,)),
            "effects": Trace((problem.effects,), bulky=True),
            "deviance": Trace(),
            "accepted": Trace(),
        } | {f"Omega_{number}": Trace((placed.term.size,) * 2) for number, placed in enumerate(structure.terms)}

    @abstractmethod
    def _sweep(self, rng: np.random.Generator, state: Arrays, record: Record, out: Arrays | None) -> None:
        """Run the compiled iterations, moving the state's `x` and `root` in place. A pilot run has no `out`."""

    def start(self, rng: np.random.Generator) -> Arrays:
        # A random combination of pilot draws respects every correlation, and here has up to twice their spread.
        weights = rng.standard_normal(len(self._snapshots))
        weights = (weights - weights.mean()) * rng.uniform(1, 2) / np.linalg.norm(weights) + 1 / len(weights)
        x = weights @ np.array([snapshot["x"] for snapshot in self._snapshots])
        state = self.state_at(x, self._snapshots[rng.integers(len(weights))]["root"].copy())
        return state | {"parameters": np.where(np.isnan(self.chosen_start), state["parameters"], self.chosen_start)}

    def state_at(self, x: Floats, root: Floats) -> Arrays:
        effects, fixed = np.split(self.problem.spatial.unrotated(x), [self.problem.effects])
        return {"parameters": self.problem.ellipse.point(fixed), "effects": effects, "root": root}

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        problem = self.problem
        x = np.concatenate([problem.spatial.rotated(state["effects"]), problem.ellipse.whitened(state["parameters"])])
        record = self._run(rng, state | {"x": x}, iterations, out)
        state.update(self.state_at(x, state["root"]))
        spread = _inverses(record.roots)
        out["parameters"][:iterations, : problem.fixed] = problem.ellipse.point(record.fixed)
        if problem.exact:
            out["parameters"][:iterations, -1] = 2 * np.log(spread[-1, -1])
        for number, placed in enumerate(problem.structure.terms):
            factor = np.tensordot(placed.to_columns, spread[placed.strips, placed.strips], 1)
            out[f"Omega_{number}"][:iterations] = np.einsum("aki,bki->abi", factor, factor).transpose(2, 0, 1)
        out["deviance"][:iterations] = record.deviance - 2 * problem.likelihood.constant
        out["accepted"][:iterations] = record.accepted[:, :, : 1 if problem.exact else 2].mean(axis=(1, 2))

    def _run(self, rng: np.random.Generator, state: Arrays, iterations: int, out: Arrays | None) -> Record:
        fixed, roots = np.empty((iterations, self.problem.fixed)), np.empty((iterations, *state["root"].shape))
        effects = np.empty((0, self.problem.effects)) if out is None else out["effects"]
        record = Record(fixed, roots, effects, np.empty(iterations), np.zeros((iterations, len(self.nests), 2)))
        self._sweep(rng, state, record, out)
        return record

    def _pilot_stage(
        self, rng: np.random.Generator, state: Arrays, batches: int, length: int, refit: bool = True
    ) -> Iterator[Record]:
        """Yield after each batch, having adapted the steps; at the end, refit the proposals to the later batches."""
        roots = []
        for batch in range(batches):
            record = self._run(rng, state, length, None)
            gap = record.accepted[:, :, 0].mean(axis=0) - _ACCEPTANCE
            self._steps[:] = np.minimum(1, self._steps * np.exp(2 * gap / math.sqrt(1 + batch)))
            self._snapshots = [*self._snapshots[1 - _SNAPSHOTS :], {name: state[name].copy() for name in ("x", "root")}]
            roots.append(record.roots)
            yield record
        if refit:
            later, before = np.concatenate(roots[batches // 4 :]), self._widths
            self._set_proposals([self._refitted(nest, later) for nest in range(len(self.nests))])
            self._widening = float((self._widths / np.where(before > 0, before, 1)).max(initial=0))

    def _refitted(self, nest: int, roots: Floats) -> Ellipse:
        old, knee, flare = self._ellipses[nest], self.proposals.knee[nest], self.proposals.flare[nest]
        if not old.size:
            return old
        flared = coordinates(roots, self._places[nest]) - old.centre
        distances, _ = unflared(flared, knee[: old.size], flare[: old.size])
        return old.updated(old.whitened(old.centre + distances), None, len(roots) / 3)[0]

    @property
    def _widths(self) -> Floats:
        return np.linalg.norm(self.proposals.root, axis=2)

    def _while_widening(self, factor: float) -> Iterator[None]:
        """Repeats a stage until it widens no proposal by `factor`. They start as if the effects were known, which for
        many levels and a variance near zero is far too narrow, and one stage can widen them only so much."""
        for _ in range(_MOST_REPEATS):
            yield
            if self._widening < factor:
                return

    def _set_proposals(self, ellipses: list[Ellipse]) -> None:
        self._ellipses, sizes = ellipses, np.array([ellipse.size for ellipse in ellipses])
        lead = len(sizes), sizes.max()
        arrays = zeros(lead, (*lead, lead[1]), lead, lead)
        self.proposals = Proposals._make([sizes, np.zeros((*lead, 2), int), *arrays, self._steps])
        for nest, (size, places, ellipse) in enumerate(zip(sizes, self._places, ellipses, strict=True)):
            self.proposals.places[nest, :size], self.proposals.centre[nest, :size] = places, ellipse.centre
            self.proposals.root[nest, :size, :size] = np.linalg.cholesky(ellipse.root @ ellipse.root.T)
            lone = (self.priors.end_of_block - self.priors.first_in_block)[places[:, 0]] == 1
            widths = self._widths[nest, :size]
            self.proposals.knee[nest, :size] = widths / 2
            # A well-determined variance has no plateau, and a loose one's t covers most of it already.
            self.proposals.flare[nest, :size] = lone * np.minimum(20 * widths, 0.8 / widths**2)


def _inverses(roots: Floats) -> Floats:
    """(row, column, iteration), by substitution over all the iterations at once."""
    size = roots.shape[1]
    inverse = np.repeat(np.eye(size)[:, :, None], len(roots), axis=2)
    solve_lower(np.moveaxis(roots, 0, -1).copy(), 0, size, inverse)
    return inverse


@helper
def keep(record: Record, iteration: int, report: Sparse, x: Floats, effects: Floats, root: Floats) -> None:
    count = record.effects.shape[1]
    assign(1.0, x[count:], 0, record.fixed.shape[1], record.fixed[iteration])
    copy_matrix(root, record.roots[iteration])
    if len(record.effects):
        clear(record.effects[iteration])
        add_product(report, 0, count, 1.0, effects, record.effects[iteration])
