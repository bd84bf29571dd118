"""The covariance matrices of the effects: their priors, their conjugate draw and their Metropolis proposal.

All of them lie on the diagonal of one matrix, by strip, held as a lower triangle `root` whose `root' root` is the
precision. A normal response's residual variance is one more strip, the last, with a level for each row.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper
from pymcmcpack.priors.covariance import MatrixForm
from pymcmcpack.samplers.linear_algebra import draw_inverse_wishart, solve_lower
from pymcmcpack.samplers.multilevel.structure import Structure
from pymcmcpack.samplers.multilevel.vectors import copy_matrix, zeros

PROPOSAL_DF = 12.0
_LONGEST_JUMP = 7.0  # in a coordinate; beyond it, rounding could swamp the difference of two densities


class Priors(NamedTuple):
    """By strip, the parts of `MatrixForm`, in the strips' own basis."""

    first_in_block: Ints
    end_of_block: Ints
    df: Floats  # the prior's, plus the number of levels
    scale: Floats
    tail: Floats
    knees: Floats


class Proposals(NamedTuple):
    """By nest, a multivariate t for the free coordinates of `root`, as `coordinates` gives them.

    Under a diffuse prior a variance has a long, low plateau towards zero, which a pilot run can miss and on which a
    chain would stick. So beyond its knee, a coordinate's distance from the centre gains `flare` times a square.
    """

    sizes: Ints
    places: Ints  # (nests, coordinates, 2), row by row
    centre: Floats
    root: Floats
    knee: Floats
    flare: Floats
    step: Floats  # 1 for a nearly independent proposal, and less for a local one


def arrange_priors(
    structure: Structure, forms: Sequence[Sequence[MatrixForm]], residual: tuple[MatrixForm, float] | None
) -> Priors:
    """`forms` has a prior for each block of each term; `residual` is the residual variance's, and the rows' count."""
    size = structure.strips + (residual is not None)
    priors = Priors._make([*np.zeros((2, size), int), *zeros(size, (size, size), size, (size, size))])
    blocks = [
        (
            placed.strips.start + block.start,
            form,
            placed.to_columns[placed.block_columns(block), block],
            placed.term.levels,
        )
        for placed, own in zip(structure.terms, forms, strict=True)
        for block, form in zip(placed.blocks, own, strict=True)
    ] + ([] if residual is None else [(size - 1, residual[0], np.eye(1), residual[1])])
    for first, form, to_columns, levels in blocks:
        block, to_strips = slice(first, first + len(to_columns)), np.linalg.inv(to_columns)
        priors.first_in_block[block], priors.end_of_block[block] = block.start, block.stop
        priors.df[block], priors.tail[block] = form.df + levels, form.tail
        priors.scale[block, block] = to_strips @ form.scale @ to_strips.T
        priors.knees[block, block] = (to_strips * form.knees).T
    return priors


def free_places(priors: Priors, strips: Sequence[int]) -> Ints:
    return np.array([(i, j) for i in strips for j in range(priors.first_in_block[i], i + 1)], int).reshape(-1, 2)


def coordinates(roots: Floats, places: Ints) -> Floats:
    """Of each of several roots. For a 2 x 2 matrix they are minus the log sds and minus Fisher's z of the correlation,
    whose posterior stays near normal as the matrix nears singularity."""
    stacked = np.moveaxis(roots, 0, -1)
    return np.array([_coordinate(stacked, i, j) for i, j in places]).reshape(len(places), len(roots)).T


@helper
def _coordinate(root: Floats, i: int, j: int) -> Any:
    if j < i:
        return np.arcsinh(root[i, j] / root[j, j])
    return np.log(root[i, i] / _row_stretch(root, i))


@helper
def _row_stretch(root: Floats, i: int) -> Any:
    """The product of the cosh of the row's other coordinates, which is also their Jacobian."""
    square = 1.0
    for j in range(i):
        square *= 1.0 + (root[i, j] / root[j, j]) ** 2
    return np.sqrt(square)


@helper
def set_precision(root: Floats, precision: Floats) -> None:
    for i in range(len(root)):
        for j in range(i + 1):
            total = 0.0
            for k in range(i, len(root)):
                total += root[k, i] * root[k, j]
            precision[i, j] = precision[j, i] = total


@helper
def penalty(priors: Priors, low: int, high: int, precision: Floats, squares: Floats) -> float:
    """The trace of the precision times a symmetric matrix, of which the lower triangle is read."""
    total = 0.0
    for i in range(low, high):
        for j in range(priors.first_in_block[i], i + 1):
            total += (2.0 if j < i else 1.0) * precision[i, j] * squares[i, j]
    return total


@helper
def _bend(priors: Priors, strip: int, precision: Floats) -> float:
    total = 1.0
    for i in range(priors.first_in_block[strip], priors.end_of_block[strip]):
        for j in range(priors.first_in_block[strip], priors.end_of_block[strip]):
            total += priors.knees[strip, i] * precision[i, j] * priors.knees[strip, j]
    return total


@helper
def log_density(priors: Priors, low: int, high: int, root: Floats, precision: Floats, squares: Floats) -> float:
    """Of the free coordinates and of effects with these sums of squares, less its constant."""
    total = -0.5 * (
        penalty(priors, low, high, precision, squares) + penalty(priors, low, high, precision, priors.scale)
    )
    for i in range(low, high):
        total += priors.df[i] * math.log(root[i, i])
        if priors.tail[i] > 0.0:
            total -= priors.tail[i] * math.log(_bend(priors, i, precision))
    return total


@helper
def draw_given_effects(
    rng: np.random.Generator,
    priors: Priors,
    low: int,
    high: int,
    squares: Floats,
    root: Floats,
    precision: Floats,
    work: Floats,
) -> None:
    """Gibbs. A half-t prior is inverse Wishart given a gamma variate for each column, which is drawn first."""
    while low < high:
        end = priors.end_of_block[low]
        for i in range(low, end):
            for j in range(low, i + 1):
                work[i, j] = priors.scale[i, j] + squares[i, j]
        for k in range(low, end if priors.tail[low] > 0.0 else low):
            weight = 2.0 * rng.standard_gamma(priors.tail[k]) / _bend(priors, k, precision)
            for i in range(low, end):
                for j in range(low, i + 1):
                    work[i, j] += weight * priors.knees[k, i] * priors.knees[k, j]
        draw_inverse_wishart(rng, priors.df[low], work, low, end, root)
        low = end
    set_precision(root, precision)


@helper
def unflared(distance: Any, knee: Any, flare: Any) -> tuple[Any, Any]:
    """The t's own distance from its centre, and the derivative of the flared one by it."""
    beyond = np.maximum(distance - knee, 0.0)
    slope = np.sqrt(1.0 + 4.0 * flare * beyond)
    return distance - beyond + 2.0 * beyond / (1.0 + slope), slope


@helper
def propose(
    rng: np.random.Generator, proposals: Proposals, nest: int, root: Floats, new_root: Floats, z: Floats
) -> float:
    """Take an autoregressive step that leaves the t unchanged, and return the log of its density, old over new.

    `z` is room for twice the coordinates.
    """
    size, places, step = proposals.sizes[nest], proposals.places[nest], proposals.step[nest]
    copy_matrix(root, new_root)
    jacobian = 1.0
    for k in range(size):
        z[size + k] = _coordinate(root, places[k, 0], places[k, 1]) - proposals.centre[nest, k]
        z[k], slope = unflared(z[size + k], proposals.knee[nest, k], proposals.flare[nest, k])
        jacobian /= slope
    solve_lower(proposals.root[nest], 0, size, z)
    before = after = PROPOSAL_DF - 2.0
    for k in range(size):
        before += z[k] * z[k]
    power = (PROPOSAL_DF + size) / 2
    spread = step * math.sqrt(before / (2.0 * rng.standard_gamma(power)))
    for k in range(size):
        z[k] = math.sqrt(1.0 - step * step) * z[k] + spread * rng.standard_normal()
        after += z[k] * z[k]
        value = 0.0
        for earlier in range(k + 1):
            value += proposals.root[nest, k, earlier] * z[earlier]
        beyond = max(value - proposals.knee[nest, k], 0.0)
        value += proposals.flare[nest, k] * beyond * beyond
        jacobian *= 1.0 + 2.0 * proposals.flare[nest, k] * beyond
        if abs(value - z[size + k]) > _LONGEST_JUMP:
            return -math.inf
        i, j, value = places[k, 0], places[k, 1], value + proposals.centre[nest, k]
        if j < i:
            new_root[i, j] = math.sinh(value) * new_root[j, j]
        else:
            stretch = _row_stretch(new_root, i)
            new_root[i, i] = math.exp(value) * stretch
            jacobian *= stretch / _row_stretch(root, i)
    return power * math.log(after / before) + math.log(jacobian)
