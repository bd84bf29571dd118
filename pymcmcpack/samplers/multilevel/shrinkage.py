"""Solves the mixed-model equations for the effects, at any covariances, even singular ones."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.linear_algebra import cholesky, solve_lower
from pymcmcpack.samplers.multilevel.structure import Placed

_MOST_DENSE_WORK = 1e7  # multiplications, up to which a dense product beats a sparse one
_DENSE_SHARE = 0.05  # of a matrix's cells, from which its factor fills in anyway


class Shrinkage:
    """For the terms' information A and prior covariance L L', it works with M = L'AL + I.

    The largest term with independent levels is eliminated first, all levels at once. What that leaves of the
    others is often nothing, or small.
    """

    def __init__(self, among_effects: sparse.csr_array, terms: list[Placed], strips: int) -> None:
        lead = next((placed for placed in terms if not placed.term.linked), None)
        others = [placed for placed in terms if placed is not lead]
        self._strips: slice = lead.strips if lead else slice(0, 0)
        self._own: slice = lead.effects if lead else slice(0, 0)
        self._rest = np.r_[tuple(placed.effects for placed in others) or slice(0, 0)]
        size, levels = (lead.term.size, lead.term.levels) if lead else (0, 0)
        own, across = among_effects[self._own, self._own].tocoo(), among_effects[self._own][:, self._rest]
        self._blocks = np.zeros((size, size, levels))
        self._blocks[own.row // levels, own.col // levels, own.row % levels] = own.data
        parts = across, among_effects[self._rest][:, self._rest]
        self._dense = (size * levels + len(self._rest)) * len(self._rest) ** 2 < _MOST_DENSE_WORK
        self._across, self._among_rest = (part.toarray() if self._dense else part for part in parts)
        self._spread_cells = by_level(np.tril(1 + np.arange(strips**2).reshape(strips, strips)), others)

    def solve(self, lower: Floats, right: Floats) -> tuple[float, Floats]:
        """log det M, and L inverse(M) L' right. `lower` is L by strip; other terms' rows of the result are 0."""
        log_det, shrink = self._eliminate_lead(lower[self._strips, self._strips])
        solved = np.zeros_like(right)
        solved[self._own] = _times(shrink, right[self._own])
        if len(self._rest):
            reach = _times(shrink, self._across)
            spread = self._spread_cells.copy()
            spread.data = lower.ravel()[spread.data.astype(int) - 1]
            spread = spread.toarray() if self._dense else spread
            left = spread.T @ (self._among_rest - self._across.T @ reach) @ spread
            more, rest = _solve_with_identity(left, spread.T @ (right[self._rest] - reach.T @ right[self._own]))
            solved[self._rest] = spread @ rest
            solved[self._own] -= reach @ solved[self._rest]
            log_det += more
        return log_det, solved

    def _eliminate_lead(self, lower: Floats) -> tuple[float, Floats]:
        size, _, levels = shape = self._blocks.shape
        factor = (np.kron(lower, lower).T @ self._blocks.reshape(size**2, levels)).reshape(shape)
        factor += np.eye(size)[:, :, None]
        log_det = 2 * np.sum(cholesky(factor, 0, size))
        half = np.repeat(lower.T[:, :, None], levels, axis=2)
        solve_lower(factor, 0, size, half)
        return float(log_det), np.einsum("kaj,kbj->abj", half, half)


def by_level(matrix: Floats, terms: list[Placed]) -> sparse.csr_array:
    """The matrix of the terms' effects that repeats, for each level, a term's block of a matrix of strips."""
    blocks = [sparse.kron(matrix[p.strips, p.strips], sparse.eye_array(p.term.levels), "coo") for p in terms]
    return sparse.csr_array(sparse.block_diag(blocks) if blocks else (0, 0))


def _times(blocks: Floats, matrix: Any) -> Any:
    """By a matrix that has a (strip, strip) block for each level."""
    size, _, levels = blocks.shape
    if not sparse.issparse(matrix):
        return np.einsum("abj,bjc->ajc", blocks, matrix.reshape(size, levels, matrix.shape[1])).reshape(matrix.shape)
    columns = np.tile(np.arange(size * levels).reshape(size, levels).T.ravel(), size)
    parts = blocks.transpose(0, 2, 1).ravel(), columns, size * np.arange(size * levels + 1)
    return sparse.csr_array(parts, shape=(size * levels,) * 2) @ matrix


def _solve_with_identity(matrix: Any, right: Floats) -> tuple[float, Floats]:
    """The log determinant of `matrix` + I, and its inverse times `right`."""
    size = len(right)
    if sparse.issparse(matrix) and matrix.nnz < _DENSE_SHARE * size**2:
        whole = sparse.csc_array(matrix + sparse.eye_array(size))
        factors = splu(whole, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return float(np.log(abs(factors.U.diagonal())).sum()), factors.solve(right)
    whole = matrix.toarray() if sparse.issparse(matrix) else matrix
    whole.flat[:: size + 1] += 1
    dense = linalg.lu_factor(whole.T, overwrite_a=True, check_finite=False)  # rounding can defeat Cholesky
    return float(np.log(abs(dense[0].diagonal())).sum()), linalg.lu_solve(dense, right, check_finite=False)
