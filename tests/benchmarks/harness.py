"""Side-by-side timing. Each bench_*.py and slow_*.py has a `run()` that yields Rows."""

import statistics
import time
from typing import NamedTuple


class Row(NamedTuple):
    """One line of the table. `ours` and `theirs` are in `unit`, and less is better."""

    task: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    goal: str = ""  # such as "≥ 20×" or "≤ 15 s"
    unit: str = "s"


def seconds(*functions, budget_s=1.0):
    """The median time of each function. They take turns of 50 ms, so that a busy moment slows them alike."""
    batches = []
    for function in functions:
        function()  # compile, and fill caches
        start = time.perf_counter()
        function()
        batches.append(max(1, int(0.05 / (time.perf_counter() - start))))
    times = [[] for _ in functions]
    end = time.perf_counter() + budget_s
    while len(times[0]) < 3 or time.perf_counter() < end:
        for function, batch, own in zip(functions, batches, times, strict=True):
            start = time.perf_counter()
            for _ in range(batch):
                function()
            own.append((time.perf_counter() - start) / batch)
    return [statistics.median(own) for own in times]


def versus(task, ours, peer, theirs, goal="", budget_s=1.0):
    """Time two functions, and give their Row."""
    our_time, their_time = seconds(ours, theirs, budget_s=budget_s)
    return Row(task, our_time, peer, their_time, goal)
