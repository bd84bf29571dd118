"""Priors on a covariance matrix, or on one variance, in the single form that the multilevel sampler takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.priors.normal import by_label, square_matrix
from pymcmcpack.priors.positive import HalfT, InverseGamma, InverseWishart, PositivePrior, UniformVariance


class MatrixForm(NamedTuple):
    """An inverse Wishart density, times (1 + knees[k]^2 P[k, k])^-tail for each k, where P is the precision."""

    df: float
    scale: Floats
    tail: float = 0.0
    knees: Any = 0.0

    @property
    def weight(self) -> float:
        """How many levels' worth of evidence the prior holds against a huge variance."""
        return self.df - len(self.scale) + 1


def restricted(prior: Any, name: str, labels: Sequence[str], block: Sequence[int]) -> PositivePrior:
    """A prior given for all of a term's columns, as it applies to one block of correlated columns."""
    match prior:
        case InverseWishart():
            scale = square_matrix(f"{name}.scale", prior.scale, labels)[np.ix_(block, block)]
            if not np.allclose(scale, scale.T, atol=0) or not _is_positive_definite(scale):
                raise ValueError(f"The scale of `{name}` must be a symmetric, positive definite matrix.")
            if prior.df <= len(block) - 1:
                raise ValueError(
                    f"`{name}` needs df above {len(block) - 1} for a matrix of this size, not {prior.df:g}."
                )
            return InverseWishart(prior.df, scale)
        case HalfT():
            scale = by_label(f"{name}.scale", prior.scale, labels)[block]
            return HalfT(prior.df, scale if len(block) > 1 else scale[0])
        case InverseGamma() if len(block) > 1:
            raise ValueError(
                f"`{name}` is for a single variance, but {listing(labels[i] for i in block)} are correlated. "
                "Give an InverseWishart or a HalfT, or make them independent with `||`."
            )
        case InverseGamma() | UniformVariance():
            return prior
    raise TypeError(f"`{name}` must be an InverseGamma, InverseWishart, UniformVariance or HalfT, not {prior!r}.")


def matrix_form(prior: PositivePrior, size: int) -> MatrixForm:
    match prior:
        case InverseWishart():
            return MatrixForm(prior.df, np.array(prior.scale))
        case InverseGamma():
            return MatrixForm(2 * prior.shape, np.array([[2 * prior.scale]]))
        case HalfT():
            knees = np.sqrt(prior.df) * np.array(prior.scale)
            return MatrixForm(prior.df + size - 1, np.zeros((size, size)), (prior.df + size) / 2, knees)
    return MatrixForm(-size - 1.0, np.zeros((size, size)))


def _is_positive_definite(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True
