"""How every Numba kernel is compiled.

Numba's cache notices changes to a kernel's own file only, so a kernel and the kernels that it
calls belong in one file.
"""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numpy.typing import NDArray

from firmware_bridge.support.kernel_cache import KernelCache

P = ParamSpec("P")
R = TypeVar("R")
Array = TypeVar("Array", bound=NDArray[Any])

# Every liberty that helps loops to vectorise, short of assuming that numbers are finite.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz", "afn"}

KERNELS: list[Any] = []  # every one that has been imported. Each must be reached from awb.precompile.


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk and release the GIL. Array bounds are not checked."""
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=_FASTMATH)(function)
    compiled._cache = KernelCache(function)
    KERNELS.append(compiled)
    return cast(Callable[P, R], compiled)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A part of a kernel, compiled into each caller so that the caller's loops can vectorise."""
    compile_ = numba.njit(forceinline=True, error_model="numpy", fastmath=_FASTMATH)
    return cast(Callable[P, R], compile_(function))


def compilations() -> int:
    """How many times this process has had to compile a kernel, for want of it in the cache."""
    return sum(compiled.stats.cache_misses.total() for compiled in KERNELS)


def read_only(array: Array) -> Array:
    """A view for a kernel's input, so that writable and read-only arrays need only one compilation."""
    view = array.view()
    view.setflags(write=False)
    return view
