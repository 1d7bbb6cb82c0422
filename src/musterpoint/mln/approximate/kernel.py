"""Compiles the inner loops with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they go without the reference counts that slow every call.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def helper(function: _Function) -> _Function:
    """A function that only kernels call."""
    return cast(_Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def kernel(function: _Function) -> _Function:
    """A function that Python calls, cached on disk where some folder is writable."""
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(_Function, numba.njit(**_OPTIONS)(function))
