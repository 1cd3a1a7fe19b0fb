"""The paper's experiments, by its protocols, on data that can be had. docs/background/svr-paper.md discusses them."""

from typing import Any, Literal, NamedTuple

from training.metrics import Summary

Row = dict[str, Any]

DIMENSIONS: tuple[Literal[2, 3], ...] = (2, 3)


class Result(NamedTuple):
    title: str
    rows: list[Row]


def measures(summary: Summary) -> Row:
    """The paper's measures, and the mean angle."""
    return {
        "Mean angle": summary.mean,
        "RMS angle": summary.rms,
        "Max angle": summary.max,
        "Mean distance × 100": 100 * summary.distance_mean,
        "RMS distance × 100": 100 * summary.distance_rms,
        "Max distance × 100": 100 * summary.distance_max,
    }
