"""Side-by-side timing. Each bench_*.py and slow_*.py has a `run()` that yields Rows."""

import statistics
import time
from itertools import cycle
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
    """The median time of each. They take turns call by call, so each finds the caches as the others left them."""
    for function in functions:
        function()  # compile
    times = [[] for _ in functions]
    end = time.perf_counter() + budget_s
    while len(times[0]) < 3 or time.perf_counter() < end:
        for function, own in zip(functions, times, strict=True):
            start = time.perf_counter()
            function()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def over(items, function):
    """Each call takes the next item."""
    items = cycle(items)
    return lambda: function(next(items))


def versus(task, ours, peer, theirs, goal="", budget_s=1.0):
    """Time two functions, and give their Row."""
    our_time, their_time = seconds(ours, theirs, budget_s=budget_s)
    return Row(task, our_time, peer, their_time, goal)
