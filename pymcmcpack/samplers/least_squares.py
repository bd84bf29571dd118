"""Reduces a normal regression to a triangle, after which the number of rows no longer matters."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from pymcmcpack.arrays import Floats

_ROUNDING = 1e-13


@dataclass(frozen=True)
class LeastSquares:
    """The residual sum of squares at beta is |triangle @ beta - fitted|^2 + leftover."""

    triangle: Floats
    fitted: Floats
    leftover: float
    observations: float

    @classmethod
    def of(cls, X: Floats, y: Floats, weights: Floats | None = None) -> Self:
        size = X.shape[1]
        length = max(1024, 8 * size)  # a block of rows that stays in cache while it is reduced
        R = np.zeros((size + 1, size + 1))
        for start in range(0, len(y), length):
            rows = slice(start, start + length)
            block = np.empty((size + 1 + len(y[rows]), size + 1), order="F")
            block[: size + 1], block[size + 1 :, :size], block[size + 1 :, size] = R, X[rows], y[rows]
            if weights is not None:
                block[size + 1 :] *= np.sqrt(weights[rows, None])
            R = np.triu(linalg.lapack.dgeqrf(block, overwrite_a=True)[0][: size + 1])
        count = len(y) if weights is None else weights.sum()
        return cls(R[:size, :size], R[:size, size], float(R[size, size] ** 2), float(count))

    def residual_variance(self) -> float | None:
        """The usual estimate, or None where the fit is exact."""
        lengths = np.linalg.norm(self.triangle, axis=0)
        vectors, values, _ = np.linalg.svd(self.triangle / np.where(lengths > 0, lengths, 1))
        rank = np.count_nonzero(values > _ROUNDING)
        squares = self.leftover + np.sum((self.fitted @ vectors[:, rank:]) ** 2)
        if self.observations <= rank or squares <= _ROUNDING**2 * (self.fitted @ self.fitted):
            return None
        return float(squares / (self.observations - rank))
