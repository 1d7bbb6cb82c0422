"""Compiles the inner loops with Numba."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they go without the reference counts that slow every call.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def helper(function: _Function) -> _Function:
    """A function that only kernels call."""
    return cast(_Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """A helper of the innermost loops, where passing a chain's many arrays costs more than it."""
    return cast(
        _Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    )


def kernel(function: _Function) -> _Function:
    """A function that Python calls, cached on disk where some folder is writable."""
    # Numba checks its cache against the kernel's own file only, so the name covers its helpers.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += f"_{zlib.crc32(sources):x}"
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(_Function, numba.njit(**_OPTIONS)(function))
