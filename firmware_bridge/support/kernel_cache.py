"""Where compiled kernels are kept.

Numba ignores a cache that it can't write to, so every user of a read-only install would compile everything
again; and it refuses to import a kernel when no folder at all is writable. A locator chooses the folder.
Reading two folders, mending a damaged file and starting quickly take private parts, so pyproject.toml bounds Numba.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pickle import UnpicklingError
from typing import Any

from numba import config
from numba.core.caching import FunctionCache, InTreeCacheLocator, NullCache
from numba.core.runtime import rtsys

_DAMAGED = (EOFError, UnpicklingError)  # as a power cut leaves a file


class BesideTheSource(InTreeCacheLocator):  # type: ignore[misc]
    def ensure_cache_path(self) -> None:
        """It is only read, so it need not be writable."""


class KernelCache(FunctionCache):  # type: ignore[misc]
    """First what the installer compiled; then Numba's own cache, which serves when that was for another CPU."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # The choice of locator is for the whole process, so the application's own kernels must not meet it.
        usual, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, f"{__name__}.BesideTheSource"
        try:
            super().__init__(function)
        finally:
            config.CACHE_LOCATOR_CLASSES = usual
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first imports its whole compiler, and SciPy. Machine code needs only the runtime.
        rtsys.initialize(context)
        for load in (self._load_overload, lambda *key: self._writable.load_overload(*key)):
            with suppress(OSError, *_DAMAGED):
                if compiled := load(signature, context):
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk must not stop the camera
            try:
                self._writable.save_overload(signature, compiled)
            except _DAMAGED:
                self._writable.flush()
                self._writable.save_overload(signature, compiled)

    @cached_property
    def _writable(self) -> Any:
        try:
            return FunctionCache(self._function)
        except RuntimeError:  # nowhere to write
            return NullCache()
