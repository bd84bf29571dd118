"""A likelihood's predictors in an orthonormal basis, so that their units and centring can't cost precision."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy import linalg

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.likelihood import Likelihood
from pymcmcpack.samplers.tiles import Tiles, tile_rows, tiled


class Basis:
    """The parameters are the coefficients and then the family's extras. `inputs` maps them to each channel's
    coordinates in its own basis, followed by the extras: the numbers that a pass over the rows takes."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        predictor, extras = likelihood.predictor, likelihood.family.extras
        distinct = predictor.matrices[: 1 if predictor.shares_matrix else None]
        self.channels = len(predictor.matrices)
        self.width = max(min(matrix.shape) for matrix in distinct)
        self.vectors = np.zeros((len(distinct), self.width, likelihood.rows))
        self.inputs = np.zeros((self.channels * self.width + extras, predictor.size + extras))
        triangles = []
        for vectors, matrix in zip(self.vectors, distinct, strict=True):
            Q, R = linalg.qr(matrix, mode="economic", check_finite=False)
            vectors[: len(R)] = Q.T
            triangles.append(R)
        for channel, slots in enumerate(predictor.slots):
            R = triangles[channel % len(distinct)]
            self.inputs[channel * self.width : channel * self.width + len(R), slots] = R
        self.inputs[self.channels * self.width :, predictor.size :] = np.eye(extras)

    @property
    def triangle(self) -> Floats:
        """A small matrix whose columns have the same inner products as the predictors."""
        return self.inputs[: self.channels * self.width, : self.likelihood.predictor.size]

    @cached_property
    def tiles(self) -> Tiles:
        return self.tiles_of(tile_rows(1))

    def tiles_of(self, most: int) -> Tiles:
        rows = self.likelihood
        X, y, offset = (tiled(values, most=most) for values in (self.vectors, rows.y, rows.predictor.offset))
        return Tiles.of(X, y, offset, tiled(rows.weights, 0.0, most))

    def columns(self, channel: int) -> Floats:
        """The basis of a channel, (width, rows). An extra counts as a channel with one constant column."""
        if channel >= self.channels:
            return np.ones((1, self.likelihood.rows))
        return self.vectors[channel % len(self.vectors)]

    def eta_and_phi(self, parameters: Floats) -> tuple[Floats, Floats]:
        """(channels, rows, draws) and (extras, draws), from (draws, parameters)."""
        inputs = self.inputs @ parameters.T
        split = self.channels * self.width
        eta = self.vectors.transpose(0, 2, 1) @ inputs[:split].reshape(self.channels, self.width, len(parameters))
        eta += self.likelihood.predictor.offset[:, :, None]
        return eta, inputs[split:]

    def at(self, parameters: Floats) -> tuple[Floats, Floats]:
        eta, phi = self.eta_and_phi(parameters[None])
        return eta[..., 0], phi[:, 0]

    def project(self, by_row: Floats) -> Floats:
        """Derivatives by the inputs, from each row's derivatives by channel and extra."""
        return np.concatenate([self.columns(channel) @ values for channel, values in enumerate(by_row)])

    def cross_products(self, information: Iterable[Floats]) -> Floats:
        """The information about the inputs, from that of `Likelihood.information`."""
        blocks = [
            [_weighted_product(self.columns(a), weights, self.columns(b)) for b, weights in enumerate(by_row)]
            for a, by_row in enumerate(information)
        ]
        matrix = np.concatenate([np.concatenate(row, axis=1) for row in blocks])
        return (matrix + matrix.T) / 2


def _weighted_product(left: Floats, weights: Floats, right: Floats, rows: int = 4096) -> Floats:
    if len(weights) <= rows:
        return (left * weights) @ right.T
    pieces = (slice(start, start + rows) for start in range(0, len(weights), rows))
    return np.sum([(left[:, piece] * weights[piece]) @ right[:, piece].T for piece in pieces], axis=0)
