"""Compiled operations on a stretch `low:high` of a vector."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper, inline


class Sparse(NamedTuple):
    starts: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Sparse":
        return cls(matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data.astype(float))


def zeros(*shapes: Any) -> list[Floats]:
    return [np.zeros(shape) for shape in shapes]


@inline
def between(low: Any, high: Any) -> range:
    """A range of unsigned indices, which spares an inner loop the test for a negative one."""
    return range(np.uint64(low), np.uint64(high))


@helper
def add_product(matrix: Sparse, low: int, high: int, scale: float, x: Floats, result: Floats) -> None:
    for row in between(low, high):
        total = 0.0
        for entry in range(matrix.starts[row], matrix.starts[row + np.uint64(1)]):
            total += matrix.values[entry] * x[matrix.columns[entry]]
        result[row] += scale * total


@helper
def add_multiple(scale: float, source: Floats, low: int, high: int, result: Floats) -> None:
    for i in between(low, high):
        result[i] += scale * source[i]


@helper
def assign(scale: float, source: Floats, low: int, high: int, result: Floats) -> None:
    for i in between(low, high):
        result[i] = scale * source[i]


@helper
def dot(left: Floats, right: Floats, low: int, high: int) -> float:
    total = 0.0
    for i in between(low, high):
        total += left[i] * right[i]
    return total


@helper
def copy_matrix(source: Floats, result: Floats) -> None:
    for i in range(len(source)):
        for j in range(len(source)):
            result[i, j] = source[i, j]


@helper
def clear(vector: Floats) -> None:
    for i in between(0, len(vector)):
        vector[i] = 0.0
