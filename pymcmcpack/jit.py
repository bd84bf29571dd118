"""How the package uses Numba: one set of options, and a cache that is never stale.

Compiled functions allocate nothing and take no slices they can avoid. That lets reference counting be switched
off, which would otherwise dominate both the compile time and a microsecond-long iteration.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that NaN never occurs, and a NaN proposal must be rejected.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}, "_nrt": False}
EXACT_OPTIONS = {**_OPTIONS, "fastmath": {"contract"}}


def kernel(function: Function) -> Function:
    """Compile, on first use, a function that Python calls. It releases the GIL."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(_stamped(function))
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return compiled


def helper(function: Function) -> Function:
    """Let compiled code call a function, which stays plain Python for other callers."""
    return register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function)


def inline(function: Function) -> Function:
    """As `helper`, for arithmetic that must be inlined for the calling loop to use vector instructions."""
    return register_jitable(forceinline=True, no_cfunc_wrapper=True, **EXACT_OPTIONS)(function)


@inline
def span(stop: Any) -> range:
    """`range(stop)` with unsigned indices, which spares an inner loop the test for a negative one."""
    return range(np.uint64(stop))


@cache
def pointer(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a function to pass to a kernel, which then needs no version of its own for each such function."""
    options = {**EXACT_OPTIONS, "no_cpython_wrapper": True}
    try:
        return numba.cfunc(signature, cache=True, **options)(_stamped(function))
    except RuntimeError:  # no folder is writable
        return numba.cfunc(signature, **options)(function)


def _stamped(function: Function) -> Function:
    """Name the function's cache files after all the source it may call: Numba watches only its own file."""
    digest = hashlib.sha256()
    for module in sorted(_reachable(sys.modules[function.__module__], set()), key=str):
        digest.update(_source_digest(module))
        for value in vars(module).values():  # a constant is compiled in, and doesn't say which file it came from
            digest.update(_constant_bytes(value))
    function.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:12]}"
    return function


def _reachable(module: ModuleType, found: set[ModuleType]) -> set[ModuleType]:
    found.add(module)
    for value in vars(module).values():
        is_module = inspect.ismodule(value)
        home = value if is_module else sys.modules.get(getattr(value, "__module__", None) or "")
        compilable = is_module or inspect.isfunction(value) or hasattr(value, "py_func") or hasattr(value, "_fields")
        if compilable and home and home not in found and home.__name__.startswith(__package__):
            _reachable(home, found)
    return found


def _constant_bytes(value: Any) -> bytes:
    if isinstance(value, tuple):
        return b",".join(map(_constant_bytes, value))
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return repr(value).encode() if isinstance(value, int | float | np.number) else b""


@cache
def _source_digest(module: ModuleType) -> bytes:
    return hashlib.sha256(Path(inspect.getfile(module)).read_bytes()).digest()


class _CompileNotice(event.Listener):
    """Tells the user why the first fit of a kind is slow."""

    pending = True

    def on_start(self, event: Any) -> None:
        if self.pending and event.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.pending = False
            print("pymcmcpack is compiling a sampler; later runs reuse it.", file=sys.stderr, flush=True)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
