"""Compiles the inner loops with Numba."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

_Function = TypeVar("_Function", bound=Callable[..., Any])

# In a kernel, this makes a literal or an unsigned index an ordinary signed integer.
if TYPE_CHECKING:
    int64 = int
else:
    int64 = np.int64

# Kernels allocate nothing, so they go without the reference counts that slow every call.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own method first imports the whole compiler, and SciPy with it. Running needs
        # neither, and they take a third of a typical run.
        load: Any = getattr(self, "_load_overload", super().load_overload)
        return load(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        # A full disk costs only another compile.
        with suppress(OSError):
            super().save_overload(sig, data)


def helper(function: _Function) -> _Function:
    """A function that only kernels call."""
    return cast(_Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def inlined(function: _Function) -> _Function:
    """A helper of the innermost loops, where passing a chain's many arrays costs more than it."""
    options = _OPTIONS | {"forceinline": True}
    return cast(_Function, numba.njit(function, no_cpython_wrapper=True, **options))


def pasted(function: _Function) -> _Function:
    """A helper that mostly calls others. Compiled alone, it would have them all optimised again."""
    return cast(_Function, numba.njit(function, inline="always", **_OPTIONS))


def kernel(function: _Function) -> _Function:
    """A function that Python calls, cached on disk where some folder is writable."""
    # Numba checks its cache against the kernel's own file only, so the name covers its helpers.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += f"_{zlib.crc32(sources):x}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)
