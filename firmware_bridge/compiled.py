"""How every Numba kernel is compiled.

Numba's cache notices changes to a kernel's own file only, so a kernel and the kernels that it
calls belong in one file.
"""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numpy.typing import NDArray

P = ParamSpec("P")
R = TypeVar("R")
Array = TypeVar("Array", bound=NDArray[Any])

# Every liberty that helps loops to vectorise, short of assuming that numbers are finite.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk and release the GIL. Array bounds are not checked."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FASTMATH)
    return cast(Callable[P, R], compile_(function))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A part of a kernel, compiled into each caller so that the caller's loops can vectorise."""
    compile_ = numba.njit(forceinline=True, error_model="numpy", fastmath=_FASTMATH)
    return cast(Callable[P, R], compile_(function))


def read_only(array: Array) -> Array:
    """A view for a kernel's input, so that writable and read-only arrays need only one compilation."""
    view = array.view()
    view.setflags(write=False)
    return view
