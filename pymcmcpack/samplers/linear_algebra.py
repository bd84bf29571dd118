"""Small dense linear algebra for compiled code, where `np.linalg` would take ten seconds to compile.

Each function works in place on the lower triangle of the block `matrix[low:high, low:high]`. Called from Python,
the first three take many matrices at once, along further axes.
"""

import math

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.jit import helper


@helper
def cholesky(matrix: Floats, low: int, high: int) -> float:
    """Replace the block by L, where L L' is the block, and return log det L.

    A negative pivot is taken as positive, so an indefinite approximation still gives a usable preconditioner.
    """
    log_det = 0.0
    for i in range(low, high):
        for j in range(low, i + 1):
            total = matrix[i, j]
            for k in range(low, j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = total / matrix[j, j] if j < i else np.sqrt(abs(total))
        log_det += np.log(matrix[i, i])
    return log_det


@helper
def solve_lower(factor: Floats, low: int, high: int, vector: Floats) -> None:
    """Replace `vector[low:high]` by inverse(L) times it."""
    for i in range(low, high):
        total = vector[i]
        for k in range(low, i):
            total -= factor[i, k] * vector[k]
        vector[i] = total / factor[i, i]


@helper
def solve_transposed(factor: Floats, low: int, high: int, vector: Floats) -> None:
    """Replace `vector[low:high]` by inverse(L') times it."""
    for i in range(high - 1, low - 1, -1):
        vector[i] /= factor[i, i]
        for k in range(low, i):
            vector[k] -= factor[i, k] * vector[i]


@helper
def draw_inverse_wishart(
    rng: np.random.Generator, df: float, scale: Floats, low: int, high: int, factor: Floats
) -> None:
    """Write a lower triangle M for which inverse(M'M) is inverse Wishart (Bartlett 1933). `scale` is overwritten."""
    cholesky(scale, low, high)
    for i in range(low, high):
        for j in range(low, i):
            factor[i, j] = rng.standard_normal()
        factor[i, i] = math.sqrt(2 * rng.standard_gamma((df - (high - 1 - i)) / 2))
        solve_transposed(scale, low, i + 1, factor[i])
