"""Computes a value for each row and draw, in blocks of rows that fit the cache."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import whole_number
from pymcmcpack.results.building import savable_labels
from pymcmcpack.results.sample import Sample
from pymcmcpack.samplers.blas import single_threaded_blas
from pymcmcpack.samplers.storage import require_memory

ByRows = Callable[[slice], Floats]  # gives (rows, draws) or (outcomes, rows, draws)

_CACHED_VALUES = 2**17
_MOST_THREADS = 8


def row_blocks(rows: int, draws: int, values: int = _CACHED_VALUES) -> list[slice]:
    step = max(1, values // draws)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def map_blocks(work: Callable[[slice], Any], blocks: Sequence[slice]) -> list[Any]:
    """NumPy releases the GIL, so threads share the blocks. No result depends on their number."""
    with single_threaded_blas(), ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(work, blocks))


def collect(compute: ByRows, rows: int, sample: Sample, what: str, advice: str = "") -> Floats:
    """All the rows' values, if they fit in memory."""
    lead = compute(slice(0, 1)).shape[:-2]
    size = 8 * int(np.prod(lead)) * rows * sample.size
    require_memory(size, f"{what} {rows:,} rows at {sample.size:,} draws", f"Ask for fewer, as in draws=1000{advice}.")
    values = np.empty((*lead, rows, sample.size))
    map_blocks(lambda block: np.copyto(values[..., block, :], compute(block)), row_blocks(rows, sample.size))
    return values


def average(compute: ByRows, weights: Floats, sample: Sample) -> Floats:
    """The weighted mean over the rows, which are never all held."""
    blocks = row_blocks(len(weights), sample.size)

    def total(part: slice) -> Floats:
        return sum(weights[block] @ compute(block) for block in blocks[part])  # type: ignore[return-value]

    parts = [slice(start, None, _MOST_THREADS) for start in range(_MOST_THREADS)]
    return sum(map_blocks(total, parts)) / weights.sum()


def labelled(values: Floats, sample: Sample, index: pd.Index, outcomes: Sequence[str], name: str) -> xr.DataArray:
    """A view of (outcomes, rows, draws) as (chain, draw, row, outcome), or the same without outcomes."""
    coords = {"row": savable_labels(index), **sample.coords}
    if values.ndim == 3:
        coords = {"outcome": savable_labels(outcomes), **coords}
    array = xr.DataArray(values.reshape(*values.shape[:-1], *sample.shape), coords, tuple(coords), name)
    return array.transpose("chain", "draw", "row", ...)


class Streams:
    """Random numbers for each purpose and block, whichever thread takes it."""

    def __init__(self, seed: int | None) -> None:
        self._entropy = np.random.SeedSequence(None if seed is None else whole_number("seed", seed, 0)).entropy

    def for_group(self, place: int) -> np.random.Generator:
        return self._stream(3, place)

    def for_rows(self, rows: slice) -> np.random.Generator:
        return self._stream(4, rows.start)

    def _stream(self, *key: int) -> np.random.Generator:
        # The keys differ from the samplers', so the fit's own seed may be used again.
        return np.random.Generator(np.random.SFC64(np.random.SeedSequence(self._entropy, spawn_key=key)))
