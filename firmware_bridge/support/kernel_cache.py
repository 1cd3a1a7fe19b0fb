"""Where compiled kernels are kept.

Numba ignores a cache that it can't write to, so every user of a read-only install would compile everything
again; and it refuses to import a kernel when no folder at all is writable.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pickle import UnpicklingError
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache, InTreeCacheLocator, NullCache
from numba.core.runtime import rtsys

_DAMAGED = (EOFError, UnpicklingError)  # as a power cut leaves a file


class _BesideTheSource(InTreeCacheLocator):  # type: ignore[misc]
    def ensure_cache_path(self) -> None:
        """It is only read, so it need not be writable."""


class _Installed(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_BesideTheSource,)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """First what the installer compiled; then Numba's own cache, which serves when that was for another CPU."""

    _impl_class = _Installed

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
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
