"""Intrinsic conditional autoregressive effects (Besag, York and Mollie 1991), summing to zero in each region.

The sampler holds them unconstrained, and takes off each region's mean before they meet the data. That mean is then
a parameter of no consequence, whose normal prior makes the whole prior proper.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian

from pymcmcpack.arrays import Floats
from pymcmcpack.jit import helper
from pymcmcpack.samplers.multilevel.structure import Structure
from pymcmcpack.samplers.multilevel.vectors import Sparse, add_product, clear

_MEAN_STIFFNESS = 4.0  # like a typical number of neighbours, so that the mean is as easy to move as an area


class Regions(NamedTuple):
    means: Sparse  # (regions, effects)
    members: Sparse  # (effects, regions)
    excess: Sparse  # the neighbours' Laplacian, less the identity that exchangeable effects have
    last_means: Floats  # scratch, so each run has its own


class Spatial:
    """The identity, for effects that aren't spatial."""

    def __init__(self, structure: Structure) -> None:
        self.stiffness = np.ones(structure.effects)
        self.present = any(placed.term.neighbours is not None for placed in structure.terms)
        if not self.present:
            return
        members, excess = [], []
        for placed in structure.in_place:
            levels, neighbours = placed.term.levels, placed.term.neighbours
            for _ in range(placed.term.size):
                if neighbours is None:
                    members.append(sparse.csr_array((levels, 0)))
                    excess.append(sparse.csr_array((levels, levels)))
                else:
                    region = connected_components(neighbours)[1]
                    members.append(sparse.csr_array((np.ones(levels), (np.arange(levels), region))))
                    excess.append(laplacian(neighbours) - sparse.eye_array(levels))
        self._members, self._excess = sparse.block_diag(members, "csr"), sparse.block_diag(excess, "csr")
        shares = 1 / self._members.sum(axis=0)
        self._means = sparse.csr_array((self._members * shares).T)
        self.stiffness += self._excess.diagonal() + _MEAN_STIFFNESS * (self._members @ shares)

    def regions(self) -> Regions | None:
        if not self.present:
            return None
        return Regions(
            Sparse.of(self._means), Sparse.of(self._members), Sparse.of(self._excess), np.empty(self._means.shape[0])
        )

    def centred(self, effects: Floats) -> Floats:
        return effects - self._members @ (self._means @ effects) if self.present else effects

    def anchor(self, effects: Floats) -> Floats:
        """Each effect's prior mean given the others."""
        if not self.present:
            return np.zeros_like(effects)
        tension = effects + self._excess @ effects + _MEAN_STIFFNESS * (effects - self.centred(effects))
        return effects - tension / self.stiffness


@helper
def centre(regions: Regions, vector: Floats) -> None:
    clear(regions.last_means)
    add_product(regions.means, 0, len(regions.last_means), 1.0, vector, regions.last_means)
    add_product(regions.members, 0, len(regions.members.starts) - 1, -1.0, regions.last_means, vector)


@helper
def add_spatial_tension(regions: Regions, x: Floats, tension: Floats) -> None:
    """Turn a copy of x into the prior's structure matrix times x. It must follow `centre` of the same x."""
    effects = len(regions.members.starts) - 1
    add_product(regions.excess, 0, effects, 1.0, x, tension)
    add_product(regions.members, 0, effects, _MEAN_STIFFNESS, regions.last_means, tension)
