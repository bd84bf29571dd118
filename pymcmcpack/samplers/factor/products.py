"""Products of small matrices in compiled code. The inner loop runs over columns `low` to `high`."""

from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.jit import helper, span
from pymcmcpack.samplers.linear_algebra import cholesky, solve_lower

FIRST: Any = np.int64(0)  # a literal 0 would compile each callee once more


@helper
def dots(out: Floats, a: Floats, b: Floats, low: int, high: int) -> None:
    """out = a @ b.T"""
    for i in span(len(a)):
        for j in span(len(b)):
            total = 0.0
            for k in range(np.uint64(low), np.uint64(high)):
                total += a[i, k] * b[j, k]
            out[i, j] = total


@helper
def combine(out: Floats, a: Floats, b: Floats, low: int, high: int) -> None:
    """out = a @ b"""
    for i in span(len(a)):
        for k in range(np.uint64(low), np.uint64(high)):
            out[i, k] = 0.0
        for j in span(len(b)):
            weight = a[i, j]
            for k in range(np.uint64(low), np.uint64(high)):
                out[i, k] += weight * b[j, k]


@helper
def invert(matrix: Floats, root: Floats) -> float:
    """Replace `matrix` by its inverse, which is `root @ root.T` with `root` upper triangular. Returns its log det."""
    size = len(matrix)
    log_det = -2 * cholesky(matrix, FIRST, size)
    for i in range(size):
        for j in range(size):
            root[i, j] = i == j
        solve_lower(matrix, i, size, root[i])
    dots(matrix, root, root, FIRST, size)
    return log_det
