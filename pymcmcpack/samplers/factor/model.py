"""A factor model as arrays: item j of row i has mean intercept[j] + loadings[j] @ scores[i]."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.families.ordinal import FlatCutpoints
from pymcmcpack.priors import InverseGamma, PositivePrior


@dataclass
class Entries:
    """Independent normal priors on the entries of an array, some of which are fixed or confined to one sign."""

    mean: Floats
    precision: Floats
    fixed: Floats  # NaN where free
    sign: Floats  # 0 where either will do
    power: Floats  # the density of a signed entry has this power of its size as a further factor

    @classmethod
    def normal(cls, shape: tuple[int, ...], mean: Any = 0.0, precision: Any = 1.0) -> Self:
        return cls(*(np.full(shape, value, float) for value in (mean, precision, np.nan, 0, 0)))

    def __getitem__(self, index: Any) -> "Entries":
        return Entries(*(values[index] for values in vars(self).values()))

    @property
    def free(self) -> Any:
        return np.isnan(self.fixed)


@dataclass
class Grouping:
    """A second level: each group adds loadings @ its own scores, and a residual for each item."""

    codes: Ints
    loadings: Entries  # (items, group factors)


@dataclass
class FactorModel:
    y: Floats  # (rows, items), with NaN for a missing cell; an ordinal item holds positions from 0
    categories: Ints  # of each item; 0 for a continuous one
    intercepts: Entries  # (items,)
    loadings: Entries  # (items, factors)
    scores: Entries  # (rows, factors); standard normal wherever an item is continuous
    variances: list[InverseGamma] = field(default_factory=list)  # of the continuous items, at either level
    grouping: Grouping | None = None  # only where every item is continuous
    coupling: float = 0.0  # the prior precision between each intercept and the loading on the first factor
    gaps: PositivePrior = field(default_factory=FlatCutpoints)  # between cutpoints; flat or inverse gamma
    flat_thresholds: bool = False  # ordinal intercepts and cutpoints are flat in sds of the latent response, not of e

    @property
    def continuous(self) -> Any:
        return self.categories == 0

    @property
    def factors(self) -> int:
        return self.loadings.mean.shape[1]

    @property
    def gap_starts(self) -> Ints:
        """Where each item's gaps between cutpoints start among all items', and where the last ones end."""
        return np.r_[0, np.maximum(self.categories - 2, 0).cumsum()]

    @property
    def spread(self) -> Floats:
        """The size of a typical residual or loading of each item."""
        return np.where(self.continuous, np.nanstd(self.y, axis=0), 1.0)
