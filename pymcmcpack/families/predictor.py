"""The linear map from a model's coefficients to its linear predictors."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.formula.design import Design
from pymcmcpack.layout import Block


@dataclass(frozen=True)
class Predictor:
    """Channel k is `offset[k] + matrices[k] @ coefficients[slots[k]]`. Channels may share either."""

    matrices: tuple[Floats, ...]  # each (rows, its columns)
    slots: tuple[Ints, ...]
    offset: Floats  # (channels, rows)
    labels: tuple[str, ...]  # of the coefficients, as priors and messages name them
    blocks: tuple[Block, ...]

    @classmethod
    def single(cls, design: Design) -> Self:
        X = design.X
        offset = np.zeros(len(X.values)) if design.offset is None else design.offset
        beta = Block("beta", {"coef": X.columns})
        return cls((X.values,), (np.arange(len(X.columns)),), offset[None], X.columns, (beta,))

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def beta_labels(self) -> tuple[str, ...]:
        """The first of `labels`, to which `b0`, `B0` and `beta_start` refer. Any others have a flat prior."""
        return self.labels[: sum(block.size for block in self.blocks if block.name.startswith("beta"))]

    @property
    def shares_matrix(self) -> bool:
        return all(matrix is self.matrices[0] for matrix in self.matrices)

    def __call__(self, coefficients: Floats) -> Floats:
        """eta (channels, rows, draws) from coefficients (draws, size)."""
        eta = np.empty((*self.offset.shape, len(coefficients)))
        for channel, matrix, slots in zip(eta, self.matrices, self.slots, strict=True):
            np.matmul(matrix, coefficients[:, slots].T, out=channel)
        eta += self.offset[:, :, None]
        return eta

    def take(self, rows: Any) -> Self:
        taken = {id(matrix): matrix[rows] for matrix in self.matrices[: 1 if self.shares_matrix else None]}
        return replace(self, matrices=tuple(taken[id(m)] for m in self.matrices), offset=self.offset[:, rows])
