"""Rows cut into tiles that fit the processor's nearest cache, and the compiled passes over one tile."""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper, span

_MOST_ROWS, _LANES, _MANY_LANES = 256, 8, 32
_TILE_BYTES = 26_000


class Tiles(NamedTuple):
    X: Floats  # (tiles, one or channels, columns, rows)
    y: Floats  # (tiles, parts, rows)
    offset: Floats  # (tiles, channels, rows)
    weights: Floats  # (tiles, rows); 0 where the last row is repeated to fill the last tile
    offset_source: Ints
    weights_source: Ints

    @classmethod
    def of(cls, X: Floats, y: Floats, offset: Floats, weights: Floats) -> "Tiles":
        return cls(X, y, offset, weights, sources(offset), sources(weights))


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


def sources(values: Floats) -> Ints:
    """The tile from which to read each tile's rows: the first where it is alike, as that one stays in the cache."""
    return (values != values[0]).any(axis=-1) * np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 2))


def aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> Any:
    """An empty array that starts on a cache line. A vector load that straddles two takes twice as long."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def matrix_tiles(matrices: list[Floats]) -> Tiles:
    """Square matrices as tiles, so that `predict_tile` multiplies a vector by any one of them."""
    X = tiled(np.array(matrices).transpose(0, 2, 1), 0.0, len(matrices[0])).swapaxes(0, 1)
    zeros = np.zeros((len(X), 1, X.shape[3]))
    return Tiles.of(X, zeros, zeros, zeros[:, 0])


def tile_rows(columns: int) -> int:
    """The most rows for which a tile's predictors leave room in the nearest cache, within reason."""
    return max(64, min(_MOST_ROWS, 32 * (_TILE_BYTES // (8 * 32 * max(columns, 1)))))


def _combiner(lanes: int) -> Any:
    """Makes `eta[i:i + lanes] = offset[i:i + lanes] + coefficients @ matrix[:, i:i + lanes]`, for C-ordered arrays.

    It is written in vectors so that the sums stay in registers: LLVM vectorises only an innermost loop.
    """
    vector = ir.VectorType(ir.DoubleType(), lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        eta, offset, coefficients, matrix = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], arguments, strict=False)
        )
        columns, rows = cgutils.unpack_tuple(builder, matrix.shape)

        def address(array: Any, *start: Any) -> Any:
            return builder.bitcast(builder.gep(builder.gep(array.data, start), [arguments[4]]), vector.as_pointer())

        total = cgutils.alloca_once_value(builder, builder.load(address(offset, rows.type(0)), align=8))
        with cgutils.for_range(builder, columns) as loop:
            coefficient = builder.load(builder.gep(coefficients.data, [loop.index]))
            first = builder.insert_element(vector(ir.Undefined), coefficient, ir.IntType(32)(0))
            repeated = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))
            column = builder.load(address(matrix, builder.mul(loop.index, rows)), align=8)
            product = builder.fmul(repeated, column, flags=("contract",))
            builder.store(builder.fadd(builder.load(total), product, flags=("contract",)), total)
        builder.store(builder.load(total), address(eta, rows.type(0)), align=8)

    def combine(typing_context: Any, eta: Any, offset: Any, coefficients: Any, matrix: Any, i: Any) -> Any:
        contiguous = all(array.layout == "C" for array in (eta, offset, coefficients, matrix))
        return (types.void(eta, offset, coefficients, matrix, types.intp), generate) if contiguous else None

    return intrinsic(combine)


_combine_many, _combine_few = _combiner(_MANY_LANES), _combiner(_LANES)


@intrinsic
def prefetch(typing_context: Any, values: Any, tile: Any) -> Any:
    """Ask the processor to start loading a tile of a C-ordered array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, word = context.make_array(values)(context, builder, arguments[0]), ir.IntType(32)
        size = builder.extract_value(array.strides, 0)
        start = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [builder.mul(arguments[1], size)])
        kind = ir.FunctionType(ir.VoidType(), [start.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, size.type(0), size, size.type(64)) as (byte, _):
            builder.call(function, [builder.gep(start, [byte]), word(0), word(3), word(1)])  # to read, soon, as data

    return types.void(values, types.intp), generate


@helper
def predict_tile(tiles: Tiles, tile: int, coefficients: Floats, eta: Floats) -> None:
    """Write offset + X c for each channel, whose coefficients lie one after another."""
    X, rows = tiles.X, eta.shape[1]
    for channel in range(eta.shape[0]):
        matrix, own = X[tile, channel if X.shape[1] > 1 else 0], coefficients[channel * X.shape[2] :]
        offset = tiles.offset[tiles.offset_source[tile, channel], channel]
        result, rest = eta[channel], rows - rows % _MANY_LANES
        for i in range(0, rest, _MANY_LANES):
            _combine_many(result, offset, own, matrix, i)
        for i in range(rest, rows, _LANES):
            _combine_few(result, offset, own, matrix, i)


@helper
def add_tile_gradient(tiles: Tiles, tile: int, out: Floats, extras: int, gradient: Floats) -> None:
    """Add the derivatives by the coefficients and then the extras, from a family's slopes in `out`."""
    X, width, channels = tiles.X, tiles.X.shape[2], tiles.offset.shape[1]
    weights, last = tiles.weights[tiles.weights_source[tile]], width - 1
    for channel in range(channels):
        matrix, own = X[tile, channel if X.shape[1] > 1 else 0], gradient[channel * width :]
        for j in range(0, width, 4):  # four columns at once spare three in four loads of the slopes
            k, m, n = min(j + 1, last), min(j + 2, last), min(j + 3, last)
            a, b, c, d = own[j], own[k], own[m], own[n]
            for i in span(len(weights)):
                slope = out[1 + channel, i] * weights[i]
                a += slope * matrix[j, i]
                b += slope * matrix[k, i]
                c += slope * matrix[m, i]
                d += slope * matrix[n, i]
            own[j], own[k], own[m], own[n] = a, b, c, d
    for extra in range(extras):
        gradient[channels * width + extra] += weighted_sum(tiles, tile, out, 1 + channels + extra)


@helper
def weighted_sum(tiles: Tiles, tile: int, out: Floats, row: int) -> float:
    total, weights = 0.0, tiles.weights[tiles.weights_source[tile]]
    for i in span(len(weights)):
        total += weights[i] * out[row, i]
    return total
