"""The inverse mass matrix of Hamiltonian Monte Carlo: a scale for each coordinate, and a few stretched directions.

Those directions are the ones in which the scores and the items can move together, such as a shift, a scaling or a
rotation of the factors. A dense matrix would have a row for every score.
"""

from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.jit import helper, span

_DENSE = 64  # up to so many coordinates, every direction is estimated
_CANDIDATES = 12  # otherwise, so many principal components of the draws and as many of the gradients
_WORTHWHILE = 1.6  # the least stretch or shrinkage of a variance that repays its cost


class Metric(NamedTuple):
    """The matrix is S (I + D' diag(stretch - 1) D) S, where S is diag(scale) and D's rows are orthonormal."""

    scale: Floats
    directions: Floats
    stretch: Floats

    @classmethod
    def diagonal(cls, scale: Floats) -> "Metric":
        return cls(scale, np.zeros((0, len(scale))), np.zeros(0))

    @property
    def variances(self) -> Floats:
        return self.scale**2 * (1 + (self.stretch - 1) @ self.directions**2)

    def velocities(self, rng: np.random.Generator, count: int) -> Floats:
        normals = rng.standard_normal((count, len(self.scale)))
        normals += (normals @ self.directions.T * (np.sqrt(self.stretch) - 1)) @ self.directions
        return normals * self.scale

    def learnt(self, positions: Floats, gradients: Floats, directions: bool) -> "Metric":
        """The geometric mean of the draws' covariance and the inverse of the gradients', as in nutpie."""
        free = self.scale > 0
        draws, slopes = (values[:, free] - values[:, free].mean(axis=0) for values in (positions, gradients))
        spread, steepness = draws.std(axis=0), slopes.std(axis=0)
        if not (spread * steepness > 1e-8).all():  # the chain never moved
            return self
        scale = np.zeros(len(free))
        scale[free] = np.sqrt(spread / steepness)
        if not directions:
            return Metric.diagonal(scale)
        draws, slopes = draws / scale[free], slopes * scale[free]
        dense = free.sum() <= _DENSE
        basis = np.eye(free.sum()) if dense else np.linalg.qr(np.c_[_leading(draws), _leading(slopes)])[0]
        wide, steep = (_covariance(values @ basis) for values in (draws, slopes))
        root, inverse_root = _power(steep, 0.5), _power(steep, -0.5)
        stretch, vectors = np.linalg.eigh(inverse_root @ _power(root @ wide @ root, 0.5) @ inverse_root)
        kept = dense | (abs(np.log(stretch)) > np.log(_WORTHWHILE))
        found = np.zeros((kept.sum(), len(free)))
        found[:, free] = (basis @ vectors[:, kept]).T
        return Metric(scale, found, stretch[kept])


def _leading(values: Floats) -> Floats:
    """Principal directions, by subspace iteration."""
    basis = values[:: len(values) // _CANDIDATES][:_CANDIDATES].T
    for _ in range(4):
        basis = np.linalg.qr(values.T @ (values @ basis))[0]
    return basis


def _covariance(values: Floats) -> Floats:
    return (values.T @ values + 0.01 * np.eye(values.shape[1])) / len(values)


def _power(matrix: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 1e-12) ** exponent @ vectors.T


@helper
def accelerate(metric: Metric, gradient: Floats, out: Floats) -> None:
    """Write the matrix times the gradient."""
    for i in span(len(out)):
        out[i] = gradient[i] * metric.scale[i]
    for k in span(len(metric.stretch)):
        along = 0.0
        for i in span(len(out)):
            along += metric.directions[k, i] * out[i]
        along *= metric.stretch[k] - 1.0
        for i in span(len(out)):
            out[i] += along * metric.directions[k, i]
    for i in span(len(out)):
        out[i] *= metric.scale[i]
