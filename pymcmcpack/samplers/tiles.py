"""Rows cut into tiles that fit the processor's nearest cache, and the compiled passes over one tile."""

import math
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.jit import helper, span

_MOST_ROWS, _LANES = 256, 8
UNROLL = 4  # columns taken in one pass, which spares three in four loads and stores of eta


class Tiles(NamedTuple):
    X: Floats  # (tiles, one or channels, columns, rows); columns are padded with zeros to a multiple of UNROLL
    y: Floats  # (tiles, parts, rows)
    offset: Floats  # (tiles, channels, rows)
    weights: Floats  # (tiles, rows); 0 where the last row is repeated to fill the last tile


def tiled(values: Any, fill: float | None = None, most: int = _MOST_ROWS) -> Any:
    """(..., rows) as (tiles, ..., rows in a tile), filled out with `fill` or else with the last row."""
    rows = values.shape[-1]
    count = math.ceil(rows / most)
    length = _LANES * math.ceil(rows / count / _LANES)
    count, whole = math.ceil(rows / length), rows // length
    tiles = aligned((count, *values.shape[:-1], length), values.dtype)
    by_row = np.moveaxis(tiles, 0, -2)
    by_row[..., :whole, :] = values[..., : whole * length].reshape(*values.shape[:-1], whole, length)
    if whole < count:
        tiles[-1] = values[..., -1:] if fill is None else fill
        tiles[-1, ..., : rows - whole * length] = values[..., whole * length :]
    return tiles


def aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> Any:
    """An empty array that starts on a cache line. A vector load that straddles two takes twice as long."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def padded_width(columns: int) -> int:
    return UNROLL * math.ceil(columns / UNROLL)


@helper
def predict_tile(tiles: Tiles, tile: int, coefficients: Floats, eta: Floats) -> None:
    """Write offset + X c for each channel, whose coefficients lie one after another."""
    X, width = tiles.X, tiles.X.shape[2]
    for channel in span(eta.shape[0]):
        matrix = X[tile, channel if X.shape[1] > 1 else np.uint64(0)]
        for i in span(eta.shape[1]):
            eta[channel, i] = tiles.offset[tile, channel, i]
        for j in range(0, width, UNROLL):
            at = np.int64(channel) * width + j
            a, b, c, d = coefficients[at], coefficients[at + 1], coefficients[at + 2], coefficients[at + 3]
            for i in span(eta.shape[1]):
                eta[channel, i] += a * matrix[j, i] + b * matrix[j + 1, i] + c * matrix[j + 2, i] + d * matrix[j + 3, i]


@helper
def add_tile_gradient(tiles: Tiles, tile: int, out: Floats, extras: int, gradient: Floats) -> None:
    """Add the derivatives by the coefficients and then the extras, from a family's slopes in `out`."""
    X, width, channels = tiles.X, tiles.X.shape[2], tiles.offset.shape[1]
    for channel in range(channels):
        matrix = X[tile, channel if X.shape[1] > 1 else 0]
        for j in range(0, width, UNROLL):
            a = b = c = d = 0.0
            for i in span(out.shape[1]):
                slope = out[1 + channel, i] * tiles.weights[tile, i]
                a += slope * matrix[j, i]
                b += slope * matrix[j + 1, i]
                c += slope * matrix[j + 2, i]
                d += slope * matrix[j + 3, i]
            at = channel * width + j
            gradient[at] += a
            gradient[at + 1] += b
            gradient[at + 2] += c
            gradient[at + 3] += d
    for extra in range(extras):
        gradient[channels * width + extra] += weighted_sum(tiles, tile, out, 1 + channels + extra)


@helper
def weighted_sum(tiles: Tiles, tile: int, out: Floats, row: int) -> float:
    total = 0.0
    for i in span(out.shape[1]):
        total += tiles.weights[tile, i] * out[row, i]
    return total
