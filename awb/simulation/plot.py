"""A scenario as a chart, and as pictures."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from awb.simulation.scenarios import TOUR_LIGHTS
from awb.simulation.trace import Trace
from awb.simulation.twins import OURS, SINGLE, STOCK, Picture
from firmware_bridge.support.storage import write_atomically

_STYLES = {
    SINGLE: ("0.75", "single frames"),
    STOCK: ("tab:orange", "stock (our rendering)"),
    OURS: ("tab:blue", "pi-awb"),
}


def side_by_side(pictures: Sequence[Picture]) -> Picture:
    """A row for each scene of a tour, and a column for each light."""
    columns = min(len(pictures), len(TOUR_LIGHTS))
    return np.vstack(
        [np.hstack(pictures[first : first + columns]) for first in range(0, len(pictures), columns)]
    )


def save_plot(title: str, traces: Mapping[str, Trace], path: Path) -> None:
    figure, ours = Figure(figsize=(8, 6), layout="constrained"), traces[OURS]
    red, blue, error = figure.subplots(3, sharex=True)
    for axes, channel, label in ((red, 0, "red gain"), (blue, 2, "blue gain")):
        axes.plot(
            ours.times_s, ours.truth[:, 1] / ours.truth[:, channel], "k:", label="the true light", zorder=3
        )
        axes.set_ylabel(label)
    for name, (colour, label) in _STYLES.items():
        trace = traces[name]
        for axes, channel in ((red, 0), (blue, 2)):
            axes.plot(trace.times_s, trace.applied[:, 1] / trace.applied[:, channel], colour, label=label)
        error.plot(trace.times_s, trace.errors_deg, colour)
    figure.suptitle(f"Simulated camera: {title}")
    red.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
    error.set(xlabel="time (s)", ylabel="error (°)", ylim=(0, None))
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=100)
    write_atomically(path, data.getvalue())
