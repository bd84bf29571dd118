"""The posterior of a regression without group effects."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.jit import kernel
from pymcmcpack.priors import NormalPrior, PositivePrior
from pymcmcpack.priors.positive import forms, log_scale_density, log_scale_slope
from pymcmcpack.samplers.basis import Basis
from pymcmcpack.samplers.likelihood import Likelihood
from pymcmcpack.samplers.tiles import Tiles, aligned, predict_tile, tile_rows, weighted_sum

_MOST_UNCOMPILED_ROWS = 16  # up to here NumPy takes milliseconds, and compiling would take seconds
_UNCOMPILED_BLOCK = 14_000  # numbers; a larger temporary array leaves the cache and costs page faults


class Posterior:
    """Its parameters are the coefficients and then the family's extras."""

    def __init__(self, likelihood: Likelihood, prior: NormalPrior, extra_priors: Sequence[PositivePrior]) -> None:
        self.likelihood, self.prior, self.forms = likelihood, prior, forms(extra_priors)
        self.basis = Basis(likelihood)
        self.coefficients = likelihood.predictor.size
        self.size = self.coefficients + len(self.forms)
        self.cost = 100 + self.size**2 / 4 + likelihood.rows * self.basis.channels * (2 + self.basis.width / 20)

    @cached_property
    def tiles(self) -> Tiles:
        return self.basis.tiles_of(tile_rows(len(self.basis.vectors) * self.basis.width))

    def evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            log_likelihood = self.log_likelihood(points)
            density = log_likelihood + self.log_prior(points)
            return np.where(np.isfinite(density), density, -np.inf), -2 * log_likelihood

    def log_likelihood(self, points: Floats) -> Floats:
        rows, family = self.likelihood, self.likelihood.family
        if rows.rows <= _MOST_UNCOMPILED_ROWS:
            count = _UNCOMPILED_BLOCK // rows.rows
            blocks = (self.basis.eta_and_phi(points[at : at + count]) for at in range(0, len(points), count))
            return np.concatenate([rows.weights @ family.log_density(rows.y, *b) for b in blocks]) + rows.constant
        totals = np.full(len(points), rows.constant)
        inputs = np.ascontiguousarray(points @ self.basis.inputs.T)
        _add_log_likelihoods(family.compiled, self.tiles, inputs, *self.scratch(self.tiles), totals)
        return totals

    def log_prior(self, points: Floats) -> Floats:
        """Without its constant."""
        flat = len(self.prior.root) == 0
        density = np.zeros(points.shape[:-1]) if flat else self.prior.log_kernel(points[..., : self.coefficients])
        for extra, form in enumerate(self.forms, self.coefficients):
            density += log_scale_density(form, points[..., extra])
        return density

    def prior_derivatives(self, point: Floats) -> tuple[Floats, Floats]:
        """The gradient of the log prior, and a matrix A for which A'A is its information."""
        root, phi, step = self.prior.root, point[self.coefficients :], 1e-4
        below, slope, above = (log_scale_slope(self.forms.T, phi + move) for move in (-step, 0, step))
        factor = np.zeros((len(root) + len(phi), self.size))
        factor[: len(root), : self.coefficients] = root
        factor[len(root) :, self.coefficients :] = np.diag(np.sqrt(np.maximum(below - above, 0) / (2 * step)))
        return np.r_[root.T @ (root @ (self.prior.mean - point[: self.coefficients])), slope], factor

    def scratch(self, tiles: Tiles | None = None) -> tuple[Floats, Floats]:
        """Room for one tile's eta, and for the family's output. By default the tiles are the basis's."""
        length = (tiles or self.basis.tiles).weights.shape[1]
        return aligned((self.basis.channels, length)), aligned((self.likelihood.family.output_rows, length))


@kernel
def _add_log_likelihoods(family: Any, tiles: Tiles, inputs: Floats, eta: Floats, out: Floats, totals: Floats) -> None:
    first_extra = eta.shape[0] * tiles.X.shape[2]
    for tile in range(tiles.X.shape[0]):  # outermost, so that each tile is read from memory once for all the points
        for point in range(len(totals)):
            predict_tile(tiles, tile, inputs[point], eta)
            family(tiles.y[tile], eta, inputs[point, first_extra:], out, False)
            totals[point] += weighted_sum(tiles, tile, out, 0)
