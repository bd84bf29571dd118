"""The normal prior on coefficients, which may be flat in some directions or in all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import finite_array, listing, suggestion
from pymcmcpack.exceptions import warn

_ROUNDING = 1e-10


@dataclass(frozen=True)
class NormalPrior:
    labels: tuple[str, ...]
    mean: Floats
    root: Floats  # (rank, coefficients); root.T @ root is the precision
    flat: Floats  # (coefficients, coefficients - rank): the directions in which the prior says nothing
    argument: str = "B0"  # that the user gives the precision by

    def example(self, precision: float) -> str:
        """How the user would ask for this precision."""
        variance = self.argument.removeprefix("1 / ")
        return f"{self.argument}={precision:g}" if variance == self.argument else f"{variance}={1 / precision:g}"

    @property
    def precision(self) -> Floats:
        return self.root.T @ self.root

    @property
    def is_proper(self) -> bool:
        return self.flat.shape[1] == 0

    @property
    def flat_labels(self) -> list[str]:
        reach = abs(self.flat).max(axis=1, initial=0)
        return np.array(self.labels)[reach > 1e-8 * reach.max()].tolist()

    @property
    def log_constant(self) -> float:
        """The log density at the mean, for a proper prior."""
        return float(np.linalg.slogdet(self.root)[1] - 0.5 * len(self.mean) * np.log(2 * np.pi))

    def log_kernel(self, coefficients: Floats) -> Floats:
        distance = (coefficients - self.mean) @ self.root.T
        return -0.5 * np.einsum("...i,...i->...", distance, distance)

    def describe(self) -> dict[str, Any]:
        if len(self.root) == 0:
            return {"distribution": "flat"}
        precision = self.precision
        diagonal = np.count_nonzero(precision) == np.count_nonzero(precision.diagonal())
        return {
            "distribution": "normal",
            "labels": list(self.labels),
            "mean": self.mean.tolist(),
            "precision": (precision.diagonal() if diagonal else precision).tolist(),
        }


def normal_prior(b0: Any, B0: Any, labels: Sequence[str], names: tuple[str, str] = ("b0", "B0")) -> NormalPrior:
    """The prior with mean `b0` and precision `B0`, which messages call by `names`."""
    mean, precision = by_label(names[0], b0, labels), square_matrix(names[1], B0, labels)
    informed = precision.diagonal() > 0
    scale = np.sqrt(np.where(informed, precision.diagonal(), 1.0))  # so that units don't decide the rank
    unit = precision / np.outer(scale, scale)
    if np.count_nonzero(unit) == informed.sum():
        values, vectors = informed.astype(float), np.eye(len(labels))
    else:
        values, vectors = np.linalg.eigh(unit)
    if (values < -_ROUNDING).any() or precision[~informed].any() or abs(unit - unit.T).max(initial=0) > 1e-8:
        raise ValueError(
            f"`{names[1]}` is a prior precision (an inverse variance), so it must be symmetric and positive "
            "semi-definite. Give 0 for a flat prior, or 1 / sd**2 for each coefficient."
        )
    if idle := [label for label, unused in zip(labels, (mean != 0) & ~informed, strict=True) if unused]:
        warn(f"`{names[0]}` does nothing for {listing(idle)} while the precision `{names[1]}` is 0 there.")
    proper = values > _ROUNDING
    root = np.sqrt(values[proper, None]) * vectors[:, proper].T * scale
    return NormalPrior(tuple(labels), mean, root, vectors[:, ~proper] / scale[:, None], names[1])


def by_label(name: str, value: Any, labels: Sequence[str], default: float = 0.0, what: str = "coefficients") -> Floats:
    """One number for each label, from a scalar, a sequence in order, or a dict or Series that names some."""
    if isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex):
        value = value.to_dict()
    if isinstance(value, Mapping):
        vector = np.full(len(labels), default)
        vector[_positions(name, list(value), labels)] = finite_array(name, list(value.values()))
        return vector
    array = finite_array(name, value)
    if array.ndim == 0:
        return np.full(len(labels), array)
    if array.size != len(labels) or array.size != max(array.shape):
        raise _wrong_shape(name, array, labels, what)
    return array.ravel()


def square_matrix(name: str, value: Any, labels: Sequence[str]) -> Floats:
    """A matrix over the labels, given whole or by its diagonal."""
    if isinstance(value, pd.DataFrame) and not isinstance(value.columns, pd.RangeIndex):
        matrix: Floats = np.zeros((len(labels), len(labels)))
        places = np.ix_(_positions(name, value.index, labels), _positions(name, value.columns, labels))
        matrix[places] = finite_array(name, value)
        return matrix
    if isinstance(value, Mapping) or finite_array(name, value).ndim < 2:
        return np.diag(by_label(name, value, labels))
    matrix = finite_array(name, value)
    if matrix.shape != (len(labels), len(labels)):
        raise _wrong_shape(name, matrix, labels)
    return matrix


def _positions(name: str, keys: Sequence[Any], labels: Sequence[str]) -> list[int]:
    for key in keys:
        if key not in labels:
            raise ValueError(f"`{name}` names {key!r}, which is none of {listing(labels)}.{suggestion(key, labels)}")
    return [labels.index(key) for key in keys]


def _wrong_shape(name: str, array: Floats, labels: Sequence[str], what: str = "coefficients") -> ValueError:
    shape = " x ".join(map(str, array.shape))
    return ValueError(
        f"`{name}` has {shape} entries, but there are {len(labels)} {what}. In order, they are: "
        f"{listing(labels, 40)}. Give one number for all, one for each, or a dict by name."
    )
