"""The highest mode of a normal factor likelihood.

With fewer factors than the data hold there is a mode for each choice of them, and no chain crosses between these.
"""

from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats

LEAST_UNIQUENESS = 0.05
_STARTS, _STEPS = 24, 40
_CLOSE = 4.0  # in log likelihood, for a lower mode to hold some of the posterior


class Mode(NamedTuple):
    loadings: Floats
    uniqueness: Floats
    rivalled: bool  # whether quite different factors fit about as well


def highest_mode(x: Floats, factors: int) -> Mode:
    """By the EM algorithm, from the principal components and from factors through random items. `x` is centred."""
    (rows, items), rng = x.shape, np.random.default_rng(0)
    _, sizes, axes = np.linalg.svd(x / np.maximum(np.linalg.norm(x, axis=0), 1e-9), full_matrices=False)
    root = sizes[:, None] * axes
    through = rng.random((_STARTS, items)).argsort(axis=1)[:, :factors]
    loadings = np.r_[[root[:factors].T], 0.7 * (root.T[through] @ root).mT]
    loadings += 0.01 * rng.standard_normal(loadings.shape)  # a factor that starts at 0 would stay there
    uniqueness = np.full(loadings.shape[:2], 0.5)
    for _ in range(_STEPS):
        _, cross, second = _expect(root, loadings, uniqueness)
        loadings = cross @ np.linalg.inv(second)
        uniqueness = np.maximum(1 - (loadings * cross).sum(axis=2), LEAST_UNIQUENESS)
    heights = rows * _expect(root, loadings, uniqueness)[0]
    best = heights.argmax()
    # How each mode would fit data from the best. Modes that differ only in the noise they fit lose a few per item.
    apart = rows * _expect(np.r_[loadings[best].T, np.diag(np.sqrt(uniqueness[best]))], loadings, uniqueness)[0]
    rivals = (heights > heights[best] - _CLOSE) & (apart < apart[best] - 20 - 4 * items)
    return Mode(loadings[best], uniqueness[best], bool(rivals.any()))


def _expect(root: Floats, loadings: Floats, uniqueness: Floats) -> tuple[Floats, Floats, Floats]:
    """For rows of covariance root'root: their mean log likelihood, and moments of items by scores and of scores."""
    weighted = loadings / uniqueness[..., None]
    covariance = np.linalg.inv(np.eye(loadings.shape[2]) + loadings.mT @ weighted)
    gain = weighted @ covariance
    cross = root.T @ (root @ gain)
    misfit = np.log(uniqueness) + (root**2).sum(axis=0) / uniqueness - (weighted * cross).sum(axis=2)
    return (np.linalg.slogdet(covariance)[1] - misfit.sum(axis=1)) / 2, cross, covariance + gain.mT @ cross
