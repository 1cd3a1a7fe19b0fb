"""Long work: shown on standard error, and spread over every core."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")

_LOG_INTERVAL_S = 10


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """A bar, once the work has proved slow. A log file gets one only now and then."""
    if sys.stderr.isatty():
        return tqdm(items, label, total, leave=False, delay=0.5)
    return tqdm(items, label, total, mininterval=_LOG_INTERVAL_S, delay=_LOG_INTERVAL_S, position=0)


def in_parallel(function: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """In order. Threads suffice, since libsvm, LibRaw, SciPy and our kernels release the GIL."""
    pool = Parallel(n_jobs=-1 if len(items) > 1 else 1, prefer="threads", return_as="generator")
    return list(progress(pool(map(delayed(function), items)), label, len(items)))
