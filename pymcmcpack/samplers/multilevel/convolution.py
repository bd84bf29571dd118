"""A move for spatial and exchangeable effects of the same areas, of which the data see only the sum.

Given that sum, its parts along the Laplacian's eigenvectors are independent. So the two variances can move with the
split between the terms integrated out, and a new split is then drawn. No linear predictor changes.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import laplacian

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.elementary import log
from pymcmcpack.jit import helper, span
from pymcmcpack.samplers.multilevel.covariances import Priors, log_density
from pymcmcpack.samplers.multilevel.structure import Placed, Structure
from pymcmcpack.samplers.tiles import Tiles, matrix_tiles, predict_tile

_MOST_AREAS = 3500  # the eigenvectors of more would take too long
_AREAS_EACH_TIME = 500  # for more, the move costs more than an iteration and is made less often
_STEPS = 8


class Convolution(NamedTuple):
    strips: Ints  # the exchangeable and the spatial
    areas: Ints  # each area's spatial effect
    twins: Ints  # each area's exchangeable effect; areas without rows have none, and come last
    spreads: Floats  # each eigenvector's spatial variance for an Omega of 1; 0 for a region's mean
    scales: Floats  # the typical spread, the spread that a region's unused mean has, and how often to move
    matrices: Tiles  # to the eigenvectors' coordinates, back, and to the spatial term's own


def twin_terms(structure: Structure) -> tuple[Placed, Placed] | None:
    for spatial in structure.terms:
        for plain in structure.terms if spatial.term.neighbours is not None else ():
            one, other = plain.term, spatial.term
            alike = np.array_equal(one.codes, other.codes) and np.allclose(one.Z, other.Z, rtol=1e-9, atol=0)
            if alike and not one.linked and one.size == other.size == 1 and other.levels <= _MOST_AREAS:
                return plain, spatial
    return None


def arrange_convolution(twins: tuple[Placed, Placed] | None, to_own: Floats | None, mean_spread: float) -> Convolution:
    """`to_own` takes the spatial effects to the coordinates in which they are held, if those differ."""
    if twins is None:
        return Convolution._make([*np.zeros((3, 0), int), np.zeros(0), np.zeros(3), matrix_tiles([np.eye(1)])])
    plain, spatial = twins
    values, vectors = np.linalg.eigh(laplacian(spatial.term.neighbours).toarray())
    varies = values > 1e-10
    return Convolution(
        np.array([plain.strips.start, spatial.strips.start]),
        np.r_[spatial.effects],
        plain.index(np.arange(plain.term.levels))[0],
        1 / np.where(varies, values, np.inf),
        np.array([np.exp(-np.log(values[varies]).mean()), mean_spread, (_AREAS_EACH_TIME / len(values)) ** 2]),
        matrix_tiles([vectors.T, vectors, vectors if to_own is None else to_own @ vectors]),
    )


@helper
def _height(
    pair: Convolution, priors: Priors, plain: float, spatial: float, sums: Floats, root: Floats, work: Floats
) -> float:
    """Of the log variances given the sums. It writes them to `root`; `work` is a precision and a matrix of zeros."""
    total = 0.0
    for k in span(len(pair.spreads)):
        variance = plain + spatial * pair.spreads[k]
        total -= 0.5 * (log(variance) + sums[k] * sums[k] / variance)
    for term in range(2):
        strip, levels = pair.strips[term], len(pair.spreads) if term else len(pair.twins)
        work[0, strip, strip] = 1.0 / (spatial if term else plain)
        root[strip, strip] = math.sqrt(work[0, strip, strip])
        total += log_density(priors, strip, strip + 1, root, work[0], work[1]) - levels * math.log(root[strip, strip])
    return total


@helper
def split_anew(
    rng: np.random.Generator,
    pair: Convolution,
    priors: Priors,
    effects: Floats,
    x: Floats,
    root: Floats,
    vectors: Floats,
    work: Floats,
) -> None:
    """`effects` are those of x as they meet the data; `vectors` is three rows of scratch."""
    areas, typical = len(pair.areas), pair.scales[0]
    plain, spatial = root[pair.strips[0], pair.strips[0]] ** -2, root[pair.strips[1], pair.strips[1]] ** -2
    by_area, sums, result = vectors[0], vectors[1], vectors[2]
    for area in range(areas):
        own = x[pair.twins[area]] if area < len(pair.twins) else math.sqrt(plain) * rng.standard_normal()
        by_area[area] = effects[pair.areas[area]] + own
    predict_tile(pair.matrices, 0, by_area, vectors[1:2])

    height = _height(pair, priors, plain, spatial, sums, root, work)
    for _ in range(_STEPS):  # symmetric in the logs of the total and of the ratio, and so in those of the variances
        total = (plain + typical * spatial) * math.exp(2.0 / math.sqrt(areas) * rng.standard_normal())
        ratio = typical * spatial / plain * math.exp(math.exp(3.0 * rng.random() - 1.0) * rng.standard_normal())
        new_plain, new_spatial = total / (1.0 + ratio), total * ratio / (1.0 + ratio) / typical
        new_height = _height(pair, priors, new_plain, new_spatial, sums, root, work)
        if new_height + rng.standard_exponential() > height:
            plain, spatial, height = new_plain, new_spatial, new_height
    _height(pair, priors, plain, spatial, sums, root, work)

    for k in range(areas):
        share = spatial * pair.spreads[k] / (plain + spatial * pair.spreads[k])
        sums[k] = share * sums[k] + math.sqrt(share * plain) * rng.standard_normal()
    predict_tile(pair.matrices, 1, sums, vectors[2:])
    for area in range(len(pair.twins)):
        x[pair.twins[area]] = by_area[area] - result[area]
    for k in range(areas):
        if pair.spreads[k] == 0.0:
            sums[k] = math.sqrt(spatial * pair.scales[1]) * rng.standard_normal()
    predict_tile(pair.matrices, 2, sums, vectors[2:])
    for area in range(areas):
        x[pair.areas[area]] = result[area]
