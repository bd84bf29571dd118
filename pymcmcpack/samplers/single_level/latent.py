"""Adds to a kernel an exact draw of each row's latent variable, which the likelihood has integrated out."""

from collections.abc import Callable

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.kernel import Arrays, Kernel, Trace
from pymcmcpack.samplers.likelihood import Likelihood
from pymcmcpack.samplers.single_level.target import TargetKernel

DrawLatent = Callable[[np.random.Generator, Floats, Floats, Floats], Floats]  # (rng, eta, phi, y) to (rows, draws)


class WithLatent(Kernel):
    def __init__(self, inner: TargetKernel, rows: Likelihood, draw: DrawLatent) -> None:
        self.inner, self.rows, self.draw = inner, rows, draw
        self.name, self.cost = inner.name, inner.cost + 40 * rows.rows
        self.traces = {**inner.traces, "latent": Trace((rows.rows,), bulky=True)}

    def start(self, rng: np.random.Generator) -> Arrays:
        return self.inner.start(rng)

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        self.inner.advance(rng, state, out, iterations)
        coefficients, phi = np.split(out["parameters"][:iterations], [self.rows.predictor.size], axis=1)
        out["latent"][:iterations] = self.draw(rng, self.rows.predictor(coefficients), phi.T, self.rows.y).T
