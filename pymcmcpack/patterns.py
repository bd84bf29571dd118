"""Rows grouped by which of their cells are present."""

from typing import Any

import numpy as np

from pymcmcpack.arrays import Ints


def patterns_of(seen: Any) -> tuple[Any, Ints]:
    """The distinct rows of a boolean matrix, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(seen, axis=1))
    _, first, kind = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return seen[first], kind
