"""The highest modes of a normal factor model, from the items' correlations.

With fewer factors than the data hold there is a mode for each choice of them, and no chain crosses between these.
"""

from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats

_STARTS, _STEPS = 24, 40
_MOST_MODES = 4
_TIGHT = 0.2  # the share of an item that the others leave unexplained, below which it may be a factor by itself
_MOST_PAIRED = 300  # items, for the matrix of all their correlations to be cheap


class UniquenessPrior(NamedTuple):
    """InverseGamma(a0 / 2, b0 / 2) above `least`, for each standardised item."""

    least: Floats
    a0: Any = 0.0
    b0: Any = 0.0

    def mode(self, squares: Floats, counts: Any) -> Floats:
        return np.maximum((squares + self.b0) / (counts + self.a0), self.least)

    def log_density(self, uniqueness: Floats) -> Floats:
        return -0.5 * (self.a0 * np.log(uniqueness) + self.b0 / uniqueness).sum(axis=-1)


class Mode(NamedTuple):
    loadings: Floats
    uniqueness: Floats
    height: float


def highest_modes(x: Floats, seen: Any, sds: Floats, factors: int, prior: UniquenessPrior) -> list[Mode]:
    """A few that differ, best first, by the EM algorithm. `x` has mean 0 and `sds`, and is 0 where not `seen`."""
    rows, root = len(x), _correlation_root(x, seen)
    loadings, uniqueness = _starts(root, factors)
    root, loadings = root * sds, loadings * sds[:, None]
    for _ in range(_STEPS):
        _, cross, second = _expect(root, loadings, uniqueness)
        loadings = cross @ np.linalg.inv(second)
        uniqueness = prior.mode(rows * (sds**2 - (loadings * cross).sum(axis=2)), rows)
    heights = rows * _expect(root, loadings, uniqueness)[0] + prior.log_density(uniqueness)
    return distinct([Mode(*each) for each in zip(loadings, uniqueness, heights, strict=True)], seen)


def distinct(modes: list[Mode], seen: Any) -> list[Mode]:
    """The highest of each kind, best first."""
    left = sorted(modes, key=lambda mode: -mode.height)
    found: list[Mode] = []
    rows, shares = len(seen), seen.mean(axis=0)
    while left and len(found) < _MOST_MODES:
        found.append(left[0])
        loadings, uniqueness, _ = map(np.array, zip(*left, strict=True))
        uniqueness += (1 - shares) * (loadings**2).sum(axis=2)  # an item with few answers tells no modes apart
        loadings *= np.sqrt(shares)[:, None]
        # How each mode would fit data from the best. Modes that differ only in the noise they fit lose a few per item.
        fits = rows * _expect(np.r_[loadings[0].T, np.diag(np.sqrt(uniqueness[0]))], loadings, uniqueness)[0]
        left = [mode for mode, fit in zip(left, fits, strict=True) if fit < fits[0] - 20 - 4 * len(shares)]
    return found


def _correlation_root(x: Floats, seen: Any) -> Floats:
    """Orthogonal rows whose cross-products are the correlations."""
    if not seen.all() and x.shape[1] <= _MOST_PAIRED:  # the zeros would weaken those of the items with most gaps
        present = seen.astype(float)
        squares, counts = (x**2).T @ present, present.T @ present
        paired = x.T @ x / np.maximum(np.sqrt(squares * squares.T), 1e-9) * counts / (counts + 1)
        np.fill_diagonal(paired, 1)
        values, vectors = np.linalg.eigh(paired)
        x = (vectors * np.sqrt(np.maximum(values, 0))).T
    _, sizes, axes = np.linalg.svd(x / np.maximum(np.linalg.norm(x, axis=0), 1e-9), full_matrices=False)
    return sizes[:, None] * axes


def _starts(root: Floats, factors: int) -> tuple[Floats, Floats]:
    """The principal components, factors through random items, and factors that all but equal an item."""
    rng, items = np.random.default_rng(0), root.shape[1]
    keys = rng.random((_STARTS, items))
    unexplained = 1 / np.maximum(((root / ((root**2).sum(axis=1, keepdims=True) + 1e-9)) ** 2).sum(axis=0), 1)
    if unexplained.min() < _TIGHT:
        keys = np.r_[keys, rng.random(keys.shape) * unexplained ** np.linspace(0, 1, _STARTS)[:, None]]
    through = keys.argsort(axis=1)[:, :factors]
    loadings = np.r_[[root[:factors].T], 0.7 * (root.T[through] @ root).mT]
    loadings += 0.01 * rng.standard_normal(loadings.shape)  # a factor that starts at 0 would stay there
    uniqueness = np.full(loadings.shape[:2], 0.5)
    pinned = through[_STARTS:]
    np.put_along_axis(uniqueness[1 + _STARTS :], pinned, np.where(unexplained[pinned] < _TIGHT, 0.01, 0.5), axis=1)
    return loadings, uniqueness


def _expect(root: Floats, loadings: Floats, uniqueness: Floats) -> tuple[Floats, Floats, Floats]:
    """For rows of covariance root'root: their mean log likelihood, and moments of items by scores and of scores."""
    weighted = loadings / uniqueness[..., None]
    covariance = np.linalg.inv(np.eye(loadings.shape[2]) + loadings.mT @ weighted)
    gain = weighted @ covariance
    cross = root.T @ (root @ gain)
    misfit = np.log(uniqueness) + (root**2).sum(axis=0) / uniqueness - (weighted * cross).sum(axis=2)
    return (np.linalg.slogdet(covariance)[1] - misfit.sum(axis=1)) / 2, cross, covariance + gain.mT @ cross
