"""A family applied to rows of data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.families import Family, Predictor


@dataclass(frozen=True)
class Likelihood:
    family: Family
    y: Floats  # (parts, rows)
    weights: Floats  # how many observations each row stands for
    predictor: Predictor
    constant: float  # of the whole log likelihood
    row_labels: Any  # for messages

    @classmethod
    def of(cls, family: Family, y: Floats, predictor: Predictor, weights: Floats | None, row_labels: Any) -> Self:
        weights = np.ones(y.shape[1]) if weights is None else weights
        return cls(family, y, weights, predictor, float(weights @ family.constant(y)), row_labels)

    @property
    def rows(self) -> int:
        return len(self.weights)

    def take(self, rows: Any) -> Self:
        changes = {"predictor": self.predictor.take(rows), "row_labels": self.row_labels[rows]}
        return replace(self, y=self.y.take(rows, axis=1), weights=self.weights[rows], **changes)

    def merged(self, also_alike: Sequence[Any] = ()) -> tuple[Self, Any]:
        """The same likelihood with one row for each set that can stand as one, and which rows those are.

        `also_alike` holds further (rows, columns) arrays in which merged rows must agree.
        """
        predictor = self.predictor
        alike = [
            *predictor.matrices[: 1 if predictor.shares_matrix else None],
            predictor.offset.T,
            *also_alike,
        ]
        found = identical_rows(alike if self.family.averages else [*alike, self.y.T])
        if found is None:
            return self, slice(None)
        kept, home = found
        weights = np.bincount(home, self.weights).astype(float)
        if self.family.averages:
            y = np.array([np.bincount(home, self.weights * part) / weights for part in self.y])
        else:
            y = np.ascontiguousarray(self.y[:, kept])
        changes = {"predictor": predictor.take(kept), "row_labels": self.row_labels[kept]}
        return replace(self, y=y, weights=weights, **changes), kept

    def total(self, eta: Floats, phi: Floats) -> float:
        """The log likelihood at one eta (channels, rows) and one phi."""
        return float(self.weights @ self.family.log_density(self.y, eta[..., None], phi[:, None])[:, 0]) + self.constant

    def slopes(self, eta: Floats, phi: Floats) -> Floats:
        """Each row's weighted derivatives, by each channel and then each extra."""
        return self.family.log_density(self.y, eta[..., None], phi[:, None], slopes=True)[1:, :, 0] * self.weights

    def information(self, eta: Floats, phi: Floats) -> Iterator[Floats]:
        """Minus the derivative of `slopes` by each channel and extra in turn, from central differences."""
        channels, units = len(eta), self.family.channel_units
        for moved, direction in enumerate(np.eye(channels + len(phi))):
            step = self.family.difference_step(phi, self.rows) * units[moved] if moved < channels else 1e-4
            by_eta, by_phi = step * direction[:channels, None], step * direction[channels:]
            yield (self.slopes(eta - by_eta, phi - by_phi) - self.slopes(eta + by_eta, phi + by_phi)) / (2 * step)


def identical_rows(arrays: Sequence[Any]) -> tuple[Ints, Ints] | None:
    """One row of each kind and each row's kind, or None where too few repeat to be worth merging."""
    rows = len(arrays[0])
    key, rng = np.zeros(rows), np.random.default_rng(0)
    for array in arrays:
        size = abs(array[:: max(1, rows // 1000)]).max(axis=0, initial=0)
        key += np.einsum("ij,j->i", array, rng.uniform(1, 2, len(size)) / np.where(size > 0, size, 1))
    ordered = np.sort(key)
    if np.count_nonzero(ordered[1:] == ordered[:-1]) <= 0.05 * rows:
        return None
    _, first, kind = np.unique(key, return_index=True, return_inverse=True)
    twin = first[kind]
    for array in arrays:  # equal keys only suggest equal rows
        for column in array.T:
            twin = np.where(column == column[twin], twin, np.arange(rows))
    return np.unique(twin, return_inverse=True)
