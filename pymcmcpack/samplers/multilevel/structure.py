"""How all of a model's group effects lie in one vector.

A *strip* is one column of one term, across its levels. A *nest* is a run of terms each nested in the next, whose
effects can be integrated out together at a cost linear in the levels. Crossed terms fall in different nests.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import linalg, sparse

from pymcmcpack.arrays import Floats, Ints

_RUNS = 16


@dataclass(frozen=True)
class Term:
    """The effects of one classification. Each channel that they act on has its own copy of each column."""

    Z: Floats  # (rows, columns)
    blocks: Sequence[int]  # columns with the same number are correlated, across channels too
    levels: int
    codes: Ints  # (rows, slots)
    shares: Floats | None = None  # (rows, slots), for multiple membership
    channels: int = 1
    neighbours: Any = None  # a sparse adjacency matrix, for spatial effects

    @property
    def linked(self) -> bool:
        """Whether the levels depend on each other, given all else, so that they can't be updated one by one."""
        return self.shares is not None or self.neighbours is not None

    @property
    def size(self) -> int:
        return self.Z.shape[1] * self.channels

    def take(self, rows: Ints) -> "Term":
        shares = None if self.shares is None else self.shares[rows]
        return replace(self, Z=self.Z[rows], codes=self.codes[rows], shares=shares)


@dataclass(frozen=True)
class Placed:
    """A term's place in the vector. Its strips are orthonormal combinations of its columns, a block at a time."""

    term: Term
    strips: slice
    effects: slice
    position: Ints  # of each level within a strip
    to_columns: Floats  # the user's effects are `to_columns @ strips`
    block_sizes: list[int]

    @property
    def blocks(self) -> list[slice]:
        """Of the term's own strips."""
        return [slice(*ends) for ends in pairwise(np.cumsum([0, *self.block_sizes]).tolist())]

    def block_columns(self, block: slice) -> Ints:
        return np.flatnonzero(self.to_columns[:, block].any(axis=1))

    def index(self, levels: Ints) -> Ints:
        """Where the given levels' effects lie, with a leading axis for the strips."""
        first = self.effects.start + self.term.levels * np.arange(self.term.size)
        return first.reshape(-1, *[1] * levels.ndim) + self.position[levels]


class Structure:
    def __init__(self, terms: Sequence[Term], weights: Floats) -> None:
        self.rows = len(weights)
        placed: dict[int, Placed] = {}
        self.nests: list[list[Placed]] = []
        self.strips = self.effects = 0
        for nest in _nests(terms):
            for number, parent in zip(nest, [*nest[1:], None], strict=True):
                term = terms[number]
                parents = np.arange(term.levels) if parent is None else _parents(term, terms[parent])
                strips = slice(self.strips, self.strips + term.size)
                effects = slice(self.effects, self.effects + term.size * term.levels)
                position = np.arange(term.levels) if parent is None else np.argsort(interleaved(parents))
                placed[number] = Placed(term, strips, effects, position, *_orthonormalised(term, weights))
                self.strips, self.effects = strips.stop, effects.stop
            self.nests.append([placed[number] for number in nest])
        self.terms = [placed[number] for number in range(len(terms))]  # in the order given

    @property
    def in_place(self) -> list[Placed]:
        return [placed for nest in self.nests for placed in nest]

    @cached_property
    def entries(self) -> tuple[Ints, Floats, Ints, Ints]:
        """The design of the effects, with an entry for each strip and slot: (entries, rows) indices and values,
        and each entry's channel and strip."""
        indices, values = [np.empty((0, self.rows), np.uint32)], [np.empty((0, self.rows))]
        channels, strips = [], []
        for placed in self.in_place:
            term = placed.term
            for strip, (index, mix) in enumerate(zip(placed.index(term.codes.T), placed.to_columns.T, strict=True)):
                by_channel = mix.reshape(term.channels, -1)
                channel = int(np.flatnonzero(by_channel.any(axis=1))[0])
                indices.append(index.astype(np.uint32))
                values.append(
                    term.Z @ by_channel[channel] * (np.ones((1, 1)) if term.shares is None else term.shares.T)
                )
                channels += [channel] * len(index)
                strips += [placed.strips.start + strip] * len(index)
        return np.concatenate(indices), np.concatenate(values), np.array(channels, int), np.array(strips, int)

    @cached_property
    def designs(self) -> list[Any]:
        """Each channel's sparse (rows, effects) matrix, for as many channels as have effects."""
        indices, values, channels, _ = self.entries
        matrices = []
        for channel in range(channels.max(initial=-1) + 1):
            own = channels == channel
            parts = values[own].T.ravel(), indices[own].T.ravel().astype(np.int32), np.arange(self.rows + 1) * own.sum()
            matrices.append(sparse.csr_array(parts, shape=(self.rows, self.effects)))
        return matrices

    @cached_property
    def strip_of(self) -> Ints:
        counts = [placed.term.levels for placed in self.in_place for _ in range(placed.term.size)]
        return np.repeat(np.arange(self.strips), np.array(counts, int))

    @cached_property
    def ancestors(self) -> Ints:
        """[strip, effect]: that strip's effect for the same level, or for the level that contains it."""
        table = np.zeros((self.strips, self.effects), np.uint32)
        for nest in self.nests:
            for tier, child in enumerate(nest):
                own = child.index(np.arange(child.term.levels))
                for above in nest[tier:]:
                    levels = np.arange(child.term.levels) if above is child else _parents(child.term, above.term)
                    table[above.strips, own] = above.index(levels)[:, None, :]
        return table

    @cached_property
    def report(self) -> Any:
        """The sparse map to the user's effects: term by term as given, each (level, column)."""
        rows, columns, values, start = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)], 0
        for placed in self.terms:
            levels = np.arange(placed.term.levels)
            index = placed.index(levels)
            for column, strip in zip(*np.nonzero(placed.to_columns), strict=True):
                rows.append(start + levels * placed.term.size + column)
                columns.append(index[strip])
                values.append(np.full(len(levels), placed.to_columns[column, strip]))
            start += index.size
        places = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.concatenate(values), places), shape=(self.effects, self.effects))


def interleaved(codes: Ints) -> Ints:
    """An order that takes turns among a few neighbouring runs of the sorted codes, and then among the next few.

    Adding to the same sum twice running makes the processor wait, and it can't fetch ahead from runs far apart.
    """
    typical_group = np.bincount(codes)[codes].mean()
    length = math.ceil(len(codes) / _RUNS / math.ceil(len(codes) / (2 * typical_group * _RUNS)))
    run, turn = np.divmod(np.arange(len(codes)), length)
    return np.argsort(codes, kind="stable")[np.argsort(run // _RUNS * length + turn, kind="stable")]


def is_nested(child: Term, parent: Term) -> bool:
    if child.linked or parent.linked:
        return False
    return bool((_parents(child, parent)[child.codes[:, 0]] == parent.codes[:, 0]).all())


def _parents(child: Term, parent: Term) -> Ints:
    parents = np.zeros(child.levels, int)
    parents[child.codes[:, 0]] = parent.codes[:, 0]
    return parents


def _nests(terms: Sequence[Term]) -> list[list[int]]:
    """Finest first, each term joins the first nest whose top it contains."""
    nests: list[list[int]] = []
    for number in sorted(range(len(terms)), key=lambda number: -terms[number].levels):
        home = next((nest for nest in nests if is_nested(terms[nest[-1]], terms[number])), None)
        if home is None:
            nests.append([number])
        else:
            home.append(number)
    return nests


def _orthonormalised(term: Term, weights: Floats) -> tuple[Floats, list[int]]:
    """So that neither the units nor the centring of a slope's predictor affects the sampler."""
    width, blocks = term.Z.shape[1], np.array(term.blocks)
    to_columns = np.zeros((term.size, term.size))
    sizes: list[int] = []
    for block in dict.fromkeys(term.blocks):
        columns = np.flatnonzero(blocks == block)
        R: Any = np.linalg.qr(term.Z[:, columns] * np.sqrt(weights / weights.sum())[:, None], mode="r")
        inverse = linalg.solve_triangular(R * np.sign(R.diagonal())[:, None], np.eye(len(columns)))
        for channel in range(term.channels):
            first = sum(sizes) + channel * len(columns)
            to_columns[channel * width + columns, first : first + len(columns)] = inverse
        sizes.append(len(columns) * term.channels)
    return to_columns, sizes
