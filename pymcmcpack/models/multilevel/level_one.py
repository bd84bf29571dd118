"""Refuses a formula for the level-1 variance under which the flat prior on its coefficients is improper."""

from collections.abc import Iterator

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.checks import listing
from pymcmcpack.exceptions import ImproperPosteriorError
from pymcmcpack.formula import Design
from pymcmcpack.formula.design import Matrix
from pymcmcpack.models.designs import response_of
from pymcmcpack.models.multilevel.terms import require_independent
from pymcmcpack.results.fitted import group_matrix

# The groups' effects can fit more rows than this exactly too, but only with a likelihood that is negligible.
_FEW_ROWS = 10


def require_estimable_variances(design: Design) -> None:
    """The likelihood doesn't fall as a variance goes to 0 if the mean can pass through all of its rows."""
    V = design.variance
    assert V is not None
    require_independent(V, "enter `variance`")
    y = response_of(design).values[:, 0] - (0 if design.offset is None else design.offset)
    for term, rows in _rows_with_their_own_variance(V):
        columns = [design.X.values[rows]]
        for group in design.groups if len(rows) <= _FEW_ROWS else ():
            matrix = group_matrix(group, len(group.levels))[rows]
            columns.append(matrix[:, np.unique(matrix.indices)].toarray())
        if _fits_exactly(np.hstack(columns), y[rows]):
            raise ImproperPosteriorError(
                f"`{term}` in `variance` gives a variance of their own to {len(rows)} of the rows "
                f"({listing(design.index[rows], 5)}). They are too few or too alike to estimate it: the mean can fit "
                "them exactly, so the posterior is improper. Merge that level with another, or drop the term."
            )


def _rows_with_their_own_variance(V: Matrix) -> Iterator[tuple[str, Ints]]:
    """Each set of rows alike in a term, or in all, whose variance can change while no other row's does."""
    basis = np.linalg.qr(V.values)[0]
    for term, columns in [*V.terms.items(), (" + ".join(V.terms), slice(None))]:
        values = V.values[:, columns]
        key = np.einsum("ij,j->i", values, np.random.default_rng(0).uniform(1, 2, values.shape[1]) / abs(values).max(0))
        _, cell, counts = np.unique(key, return_inverse=True, return_counts=True)
        in_span = sum(np.bincount(cell, vector) ** 2 for vector in basis.T) > counts - 1e-8
        yield from ((term, np.flatnonzero(cell == each)) for each in np.flatnonzero(in_span))
    for label, column in zip(V.columns, V.values.T, strict=True):
        if not column.all() and column.min() * column.max() == 0:
            yield label, np.flatnonzero(column)


def _fits_exactly(X: Floats, y: Floats) -> bool:
    lengths = np.linalg.norm(X, axis=0)
    X = X[:, lengths > 0] / lengths[lengths > 0]
    return bool(np.linalg.norm(y - X @ np.linalg.lstsq(X, y)[0]) <= 1e-12 * np.linalg.norm(y))
