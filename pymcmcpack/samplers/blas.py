"""Holds BLAS to one thread while any fit runs.

Chains are the unit of parallel work, and a threaded BLAS would also make the last bits of the draws depend on the
number of cores. The limit is usually process-wide, so fits on several threads share it, and the last to end lifts it.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the libraries are listed)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[Any] = []


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    with _lock:
        _limits.append(_on_a_passing_thread(_limit) if not _limits and _threaded() else None)
    try:
        # What is left is a BLAS whose limit is per thread, or one that the user's own thread controls.
        with _limit() if _threaded() else nullcontext():
            yield
    finally:
        with _lock:
            if shared := _limits.pop():
                _on_a_passing_thread(shared.restore_original_limits)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _threaded() -> bool:
    return any(library.num_threads > 1 for library in _blas().lib_controllers)


def _limit() -> Any:
    return _blas().limit(limits=1)


def _on_a_passing_thread(action: Callable[[], Any]) -> Any:
    """threadpoolctl heeds only the first thread that set OpenBLAS's limit, for as long as that thread lives."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()
