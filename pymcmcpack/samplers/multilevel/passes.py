"""One compiled pass over the rows of a multilevel model: the log likelihood and its gradient."""

from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper, span
from pymcmcpack.priors.positive import log_scale_density, log_scale_slope
from pymcmcpack.samplers.multilevel.problem import Problem
from pymcmcpack.samplers.multilevel.vectors import add_multiple, dot
from pymcmcpack.samplers.tiles import Tiles, add_tile_gradient, predict_tile, prefetch, sources, tiled, weighted_sum

_CACHED_TILES = 100  # fewer stay in the cache from one pass to the next


class Rows(NamedTuple):
    tiles: Tiles
    places: Ints  # (tiles, entries, rows): `Structure.entries`
    values: Floats
    values_source: Ints
    channels: Ints
    first_entry: Ints  # of each strip, and the end of the last
    origin: Floats
    to_inputs: Floats
    forms: Floats  # the extras' priors


class Scratch(NamedTuple):
    eta: Floats
    out: Floats
    inputs: Floats
    by_input: Floats


def arrange_rows(problem: Problem) -> Rows:
    index, values, channels, strips = problem.structure.entries
    first_entry = np.searchsorted(strips, np.arange(problem.structure.strips + 1))
    fixed = problem.origin, problem.to_inputs, problem.fixed_part.forms
    values = tiled(values)
    return Rows(problem.basis.tiles, tiled(index), values, sources(values), channels, first_entry, *fixed)


def new_scratch(problem: Problem) -> Scratch:
    eta, out = problem.fixed_part.scratch()
    return Scratch(eta, out, np.empty_like(problem.origin), np.empty_like(problem.origin))


@helper
def set_inputs(rows: Rows, fixed: Floats, scratch: Scratch) -> None:
    for row in range(len(rows.origin)):
        scratch.inputs[row] = rows.origin[row] + dot(rows.to_inputs[row], fixed, 0, len(fixed))
        scratch.by_input[row] = 0.0


@helper
def predict(rows: Rows, tile: int, effects: Floats, scratch: Scratch) -> None:
    tiles, coming = rows.tiles, tile + 1
    far = len(tiles.y) > max(coming, _CACHED_TILES)
    predict_tile(tiles, tile, scratch.inputs, scratch.eta)
    if far:  # in two lots, as the processor can wait for only so many loads at once
        prefetch(tiles.X, coming)
        prefetch(tiles.offset, tiles.offset_source[coming, 0])
    for entry in range(len(rows.channels)):
        eta, index = scratch.eta[rows.channels[entry]], rows.places[tile, entry]
        values = rows.values[rows.values_source[tile, entry], entry]
        for i in span(len(eta)):
            eta[i] += values[i] * effects[index[i]]
    if far:
        prefetch(tiles.y, coming)
        prefetch(tiles.weights, tiles.weights_source[coming])
        if len(rows.channels):
            prefetch(rows.places, coming)
            prefetch(rows.values, rows.values_source[coming, -1])


@helper
def evaluate(family: Any, rows: Rows, tile: int, scratch: Scratch, slopes: bool = True) -> None:
    family(rows.tiles.y[tile], scratch.eta, scratch.inputs[len(rows.origin) - len(rows.forms) :], scratch.out, slopes)


@helper
def gather_slopes(
    rows: Rows, tile: int, low: int, high: int, scratch: Scratch, gradient: Floats, by_level: Floats
) -> float:
    """Add a tile's part of the gradient by strips low to high and by the inputs, and of the log likelihood of each
    level of the first strip. Returns the tile's log likelihood."""
    out, weights = scratch.out, rows.tiles.weights[rows.tiles.weights_source[tile]]
    add_tile_gradient(rows.tiles, tile, out, len(rows.forms), scratch.by_input)
    for entry in range(rows.first_entry[low], rows.first_entry[high]):
        slopes, index = out[1 + rows.channels[entry]], rows.places[tile, entry]
        values = rows.values[rows.values_source[tile, entry], entry]
        if entry == rows.first_entry[low]:
            for i in span(len(weights)):
                gradient[index[i]] += weights[i] * values[i] * slopes[i]
                by_level[index[i]] += weights[i] * out[0, i]
        else:
            for i in span(len(weights)):
                gradient[index[i]] += weights[i] * values[i] * slopes[i]
    return weighted_sum(rows.tiles, tile, out, 0)


@helper
def finish_fixed(rows: Rows, scratch: Scratch, gradient: Floats) -> float:
    """Add the gradient by the fixed parameters, with that of the extras' prior, whose log density is returned."""
    log_prior = 0.0
    for extra in range(len(rows.forms)):
        row = len(rows.origin) - len(rows.forms) + extra
        log_prior += log_scale_density(rows.forms[extra], scratch.inputs[row])
        scratch.by_input[row] += log_scale_slope(rows.forms[extra], scratch.inputs[row])
    for row in range(len(rows.origin)):
        add_multiple(scratch.by_input[row], rows.to_inputs[row], 0, len(gradient), gradient)
    return log_prior
