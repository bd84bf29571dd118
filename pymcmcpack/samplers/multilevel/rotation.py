"""A basis in which a spatial or membership term's levels are independent, both under the prior and in the data.

The kernels can then treat the term as they do an exchangeable one. The basis is dense, so it suits only small terms.
"""

from itertools import takewhile

import numpy as np
from scipy import linalg, sparse

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.multilevel.structure import Placed, Structure

_MOST_PRODUCTS = 50_000  # for one change of basis; beyond it, more of the sparse steps do better


def is_worth_rotating(levels: int, effects: int, exact: bool) -> bool:
    """Least squares needs the basis only to report the effects, which BLAS does for many draws at once."""
    return levels * (effects - (0.95 * levels if exact else 0)) <= _MOST_PRODUCTS


class Rotation:
    def __init__(self, placed: Placed, information: Floats, prior: Floats, centring: Floats) -> None:
        """All three are (levels, levels); `prior` is a precision for a variance of 1."""
        basis = linalg.eigh(centring @ information @ centring, prior)[1]
        self.placed, self.basis, self.inverse, self.to_effects = placed, basis, basis.T @ prior, centring @ basis

    def times(self, matrix: Floats, vectors: Floats) -> Floats:
        """Apply a matrix to each of the term's strips, along the last axis of all the effects."""
        own, result = self.placed.effects, vectors.copy()
        result[..., own] = (vectors[..., own].reshape(-1, len(matrix)) @ matrix.T).reshape(result[..., own].shape)
        return result

    def report(self, structure: Structure, effects: Floats) -> None:
        """Rotate back, in place, draws of the user's effects for a term of one column."""
        first = sum(np.r_[placed.effects].size for placed in takewhile(lambda p: p is not self.placed, structure.terms))
        own = effects[:, first : first + len(self.basis)]
        own[:] = own @ self.to_effects.T

    def among(self, precision: sparse.csr_array) -> sparse.csr_array:
        """The precision among the effects in this basis, less what little still joins the term's levels."""
        own, term = self.placed.effects, self.placed.term
        rows = np.kron(np.eye(term.size), self.to_effects.T) @ precision[own].toarray()
        rows = self.times(self.to_effects.T, rows)
        rows[:, own] *= np.tile(np.eye(term.levels), (term.size, term.size)) / 2
        others = sparse.diags_array(np.r_[np.ones(own.start), np.zeros(len(rows)), np.ones(rows.shape[1] - own.stop)])
        half = sparse.eye_array(*rows.shape[::-1], k=-own.start) @ sparse.csr_array(rows)
        return sparse.csr_array(others @ precision @ others + half + half.T)
