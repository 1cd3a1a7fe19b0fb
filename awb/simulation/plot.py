"""A scenario as a chart."""

from __future__ import annotations

import io
from pathlib import Path

from matplotlib.figure import Figure

from awb.simulation.trace import Trace
from firmware_bridge.support.storage import write_atomically


def save_plot(title: str, ours: Trace, stock: Trace, path: Path) -> None:
    figure = Figure(figsize=(8, 6), layout="constrained")
    red, blue, error = figure.subplots(3, sharex=True)
    for axes, channel, label in ((red, 0, "red gain"), (blue, 2, "blue gain")):
        axes.plot(
            ours.times_s, ours.truth[:, 1] / ours.truth[:, channel], "k:", label="the true light", zorder=3
        )
        axes.set_ylabel(label)
    for trace, colour, label in (
        (stock, "tab:orange", "stock (our rendering)"),
        (ours, "tab:blue", "pi-awb"),
    ):
        for axes, channel in ((red, 0), (blue, 2)):
            axes.plot(trace.times_s, trace.applied[:, 1] / trace.applied[:, channel], colour, label=label)
        error.plot(trace.times_s, trace.errors_deg, colour)
    red.set_title(f"Simulated camera: {title}")
    red.legend(frameon=False)
    error.set(xlabel="time (s)", ylabel="error (°)", ylim=(0, None))
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=100)
    write_atomically(path, data.getvalue())
