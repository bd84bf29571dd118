"""The map from the effects as a kernel holds them to the effects that meet the data, and a spatial term's prior.

Intrinsic conditional autoregressive effects (Besag, York and Mollie 1991) sum to zero in each region. They are held
unconstrained, and lose each region's mean before they meet the data. That mean is then a parameter of no consequence,
whose normal prior makes the whole prior proper. One term, spatial or of membership, may be held in a rotated basis.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper
from pymcmcpack.samplers.multilevel.convolution import Convolution, arrange_convolution, split_anew, twin_terms
from pymcmcpack.samplers.multilevel.covariances import Priors
from pymcmcpack.samplers.multilevel.rotation import Rotation
from pymcmcpack.samplers.multilevel.structure import Placed, Structure, Term
from pymcmcpack.samplers.multilevel.vectors import Sparse, add_product, assign, between, clear
from pymcmcpack.samplers.tiles import Tiles, aligned, matrix_tiles, predict_tile

_MEAN_STIFFNESS = 4.0  # like a typical number of neighbours, so that the mean is as easy to move as an area


class Regions(NamedTuple):
    runs: Ints  # the start, end and region of each stretch of effects that lie in one region
    shares: Floats  # by region, 1 over its areas
    excess: Sparse  # the neighbours' Laplacian, less the identity that exchangeable effects have
    rotated: Ints  # the first effect of each rotated strip
    rotation: Tiles  # to the effects, and its transpose
    convolution: Convolution
    last_means: Floats  # these four are scratch, so each run has its own
    strip: Floats
    vectors: Floats
    matrices: Floats


def _regions_of(term: Term) -> Any:
    """The sparse (levels, regions) indicator; an exchangeable term has no regions."""
    if term.neighbours is None:
        return sparse.csr_array((term.levels, 0))
    region = connected_components(term.neighbours)[1]
    return sparse.csr_array((np.ones(term.levels), (np.arange(term.levels), region)))


def rotation_of(placed: Placed, information: Floats) -> Rotation:
    term, members = placed.term, _regions_of(placed.term).toarray()
    identity, means = np.eye(term.levels), members / members.sum(axis=0) @ members.T
    prior = identity if term.neighbours is None else laplacian(term.neighbours).toarray() + _MEAN_STIFFNESS * means
    return Rotation(placed, information, prior, identity - means)


class Spatial:
    """The identity, for effects that are neither spatial nor rotated."""

    def __init__(self, structure: Structure, rotation: Rotation | None = None) -> None:
        self._structure, self.rotation, self.stiffness = structure, rotation, np.ones(structure.effects)
        self.present = rotation is not None or any(placed.term.neighbours is not None for placed in structure.terms)
        if not self.present:
            return
        members, excess = [], []
        for placed in structure.in_place:
            term = placed.term
            if term.neighbours is None or (rotation and rotation.placed is placed):
                members += [sparse.csr_array((term.levels, 0))] * term.size
                excess += [sparse.csr_array((term.levels, term.levels))] * term.size
            else:
                members += [_regions_of(term)] * term.size
                excess += [laplacian(term.neighbours) - sparse.eye_array(term.levels)] * term.size
        self._members, self._excess = sparse.block_diag(members, "csr"), sparse.block_diag(excess, "csr")
        self._shares = 1 / self._members.sum(axis=0)
        self.stiffness += self._excess.diagonal() + _MEAN_STIFFNESS * (self._members @ self._shares)

    @cached_property
    def _arranged(self) -> tuple[Ints, Floats, Sparse, Ints, Tiles, Convolution]:
        region = (self._members @ np.arange(1, len(self._shares) + 1)).astype(int) - 1
        starts = np.flatnonzero(np.diff(region, prepend=-2))
        runs = np.column_stack([starts, np.r_[starts[1:], len(region)], region[starts]])[region[starts] >= 0]
        rotation, twins = self.rotation, twin_terms(self._structure)
        matrix = rotation.to_effects if rotation else np.eye(1)
        rotated = np.r_[rotation.placed.effects][:: len(matrix)].copy() if rotation else np.zeros(0, int)
        to_own = rotation.inverse if rotation and twins and rotation.placed is twins[1] else None
        convolution = arrange_convolution(twins, to_own, 1 / _MEAN_STIFFNESS)
        return runs, self._shares, Sparse.of(self._excess), rotated, matrix_tiles([matrix, matrix.T]), convolution

    def regions(self) -> Regions | None:
        if not self.present:
            return None
        *_, rotation, convolution = self._arranged
        vectors = aligned((1, rotation.X.shape[3])), aligned((3, convolution.matrices.X.shape[3]))
        matrices = np.zeros((2, self._structure.strips, self._structure.strips))
        return Regions(*self._arranged, np.empty_like(self._shares), *vectors, matrices)

    def _centred(self, effects: Floats) -> Floats:
        return effects - self._members @ (self._shares * (effects @ self._members)) if self.present else effects

    def effects(self, held: Floats) -> Floats:
        """As they meet the data."""
        return self._centred(self.rotation.times(self.rotation.to_effects, held) if self.rotation else held)

    def by_held(self, gradient: Floats) -> Floats:
        """From a gradient by the effects that meet the data."""
        return self._centred(self.rotation.times(self.rotation.to_effects.T, gradient) if self.rotation else gradient)

    def rotated(self, effects: Floats) -> Floats:
        return self.rotation.times(self.rotation.inverse, effects) if self.rotation else effects

    def unrotated(self, held: Floats) -> Floats:
        return self.rotation.times(self.rotation.basis, held) if self.rotation else held

    def anchor(self, held: Floats) -> Floats:
        """Each effect's prior mean given the others."""
        if not self.present:
            return np.zeros_like(held)
        tension = held + self._excess @ held + _MEAN_STIFFNESS * (held - self._centred(held))
        return held - tension / self.stiffness


@helper
def _add_means(regions: Regions, scale: float, vector: Floats) -> None:
    for run in range(len(regions.runs)):
        shift = scale * regions.last_means[regions.runs[run, 2]]
        for e in between(regions.runs[run, 0], regions.runs[run, 1]):
            vector[e] += shift


@helper
def map_effects(regions: Regions, transposed: int, vector: Floats) -> None:
    """`Spatial.effects` in place, or `Spatial.by_held` if `transposed` is 1."""
    for first in regions.rotated:
        predict_tile(regions.rotation, transposed, vector[first:], regions.strip)
        assign(1.0, regions.strip[0], 0, regions.rotation.X.shape[2], vector[first:])
    clear(regions.last_means)
    for run in range(len(regions.runs)):
        total = 0.0
        for e in between(regions.runs[run, 0], regions.runs[run, 1]):
            total += vector[e]
        regions.last_means[regions.runs[run, 2]] += total * regions.shares[regions.runs[run, 2]]
    _add_means(regions, -1.0, vector)


@helper
def add_spatial_tension(regions: Regions, x: Floats, tension: Floats) -> None:
    """Turn a copy of x into the prior's structure matrix times x. It must follow `map_effects` of the same x."""
    for run in range(len(regions.runs)):
        add_product(regions.excess, regions.runs[run, 0], regions.runs[run, 1], 1.0, x, tension)
    _add_means(regions, _MEAN_STIFFNESS, tension)


@helper
def trade_with_exchangeable(
    rng: np.random.Generator, regions: Regions, priors: Priors, x: Floats, effects: Floats, root: Floats
) -> None:
    """Where the areas have both kinds of effect. `effects` is scratch, and the precision must then be set anew."""
    if rng.random() < regions.convolution.scales[2]:
        assign(1.0, x, 0, len(effects), effects)
        map_effects(regions, 0, effects)
        split_anew(rng, regions.convolution, priors, effects, x, root, regions.vectors, regions.matrices)
