"""Fewer rows with exactly the same likelihood, for normal responses that the least-squares kernel can't take.

Among rows that share a level-1 variance, the likelihood depends only on their number and their cross-products. So
they can give way to a triangular factor: a row for each column that varies in each group, and a few for all the rest.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.samplers.likelihood import Likelihood, identical_rows
from pymcmcpack.samplers.multilevel.structure import Term

_WORTHWHILE = 0.7  # of the rows left
_ROUNDING = 1e-22  # a share of a column's squares


def condensed(likelihood: Likelihood, terms: Sequence[Term]) -> tuple[Likelihood, Sequence[Term]]:
    predictor, means = likelihood.predictor, likelihood.family.group_channels
    variance_parts = [likelihood.y[means:].T, *predictor.matrices[means:]]
    ids = [part for term in terms for part in (term.codes, term.shares) if part is not None]
    patterns, cells = identical_rows(variance_parts), identical_rows([*variance_parts, *ids])
    if patterns is None or cells is None:
        return likelihood, terms
    parts = [*(term.Z for term in terms), predictor.matrices[0], predictor.offset[:means].T, likelihood.y[:means].T]
    ends = np.cumsum([part.shape[1] for part in parts])
    if len(cells[0]) + len(patterns[0]) * ends[-1] > _WORTHWHILE * likelihood.rows:
        return likelihood, terms

    columns = np.vstack([part.T for part in parts]) * np.sqrt(likelihood.weights)
    varying = ends[len(terms) - 1]
    factors, sources = _sweep_cells(columns, varying, *cells)
    for pattern, first in enumerate(patterns[0]):
        rest = np.linalg.qr(columns[varying:, patterns[1] == pattern].T, mode="r")
        factors.append(np.pad(rest, ((0, 0), (varying, 0))))
        sources.append(np.full(len(rest), first))
    like = np.concatenate(sources)  # the old row whose ids and variance each new one has
    if len(like) > _WORTHWHILE * likelihood.rows:
        return likelihood, terms

    pattern_of = patterns[1][like]
    weights = (np.bincount(patterns[1], likelihood.weights) / np.bincount(pattern_of))[pattern_of]
    *slopes, X, offset, responses = np.split(np.vstack(factors) / np.sqrt(weights)[:, None], ends[:-1], axis=1)
    few = likelihood.take(like)
    predictor = replace(
        predictor,
        matrices=(X,) * means + few.predictor.matrices[means:],
        offset=np.vstack([offset.T, few.predictor.offset[means:]]),
    )
    few = replace(few, y=np.vstack([responses.T, few.y[means:]]), weights=weights, predictor=predictor)
    return few, [replace(term.take(like), Z=Z) for term, Z in zip(terms, slopes, strict=True)]


def _sweep_cells(columns: Floats, varying: int, firsts: Ints, cell: Ints) -> tuple[list[Floats], list[Ints]]:
    """Gram-Schmidt in all cells at once. It takes the first `varying` columns out of the rest, in place."""
    negligible = [_ROUNDING * np.bincount(cell, column**2) for column in columns[:varying]]
    factors: list[Floats] = []
    sources = []
    for place in range(varying):
        squares = np.bincount(cell, columns[place] ** 2)
        present = squares > negligible[place]
        direction = columns[place] / np.sqrt(np.where(present, squares, np.inf))[cell]
        factor = np.zeros((len(firsts), len(columns)))
        for later in range(place, len(columns)):
            factor[:, later] = np.bincount(cell, direction * columns[later])
            columns[later] -= direction * factor[cell, later]
        factors.append(factor[present])
        sources.append(firsts[present])
    return factors, sources
