"""Holds BLAS to one thread while any fit runs.

Chains are the unit of parallel work, and a threaded BLAS would also make the last bits of the draws depend on the
number of cores. The limit is process-wide, so fits on several threads share it, and the last to end lifts it.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the libraries are listed)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock = threading.Lock()
_limits: list[Any] = []


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    with _lock:
        _limits.append(None if _limits else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if original := _limits.pop():
                original.restore_original_limits()
