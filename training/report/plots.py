"""The plots, as SVG."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from firmware_bridge.colour import Floats

_OURS, _TRUTH = "#1f6feb", "#d9730d"
_OTHERS = ("#57606a", "#2da44e", "#bf3989", "#9a6700", "#8250df", "#cf222e")
_MAX_POINTS = 1500
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#8c959f",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": "#eaeef2",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "svg.hashsalt": "pi-awb",  # the same page from the same results
    "text.parse_math": False,
}


def error_distribution(errors_deg: Mapping[str, Floats]) -> bytes:
    """The share of images within each error, for every method. The first is the one under test."""
    limit = max(1.0, 1.3 * float(np.percentile(next(iter(errors_deg.values())), 98)))
    angles = np.linspace(0, limit, 400)

    def draw(axes: Axes) -> None:
        for index, errors in enumerate(errors_deg.values()):
            shares = 100 * np.searchsorted(np.sort(errors), angles, side="right") / len(errors)
            if index == 0:
                axes.plot(angles, shares, color=_OURS, linewidth=2.6, zorder=3)
            else:
                style = "-" if index <= len(_OTHERS) else "--"
                axes.plot(angles, shares, style, color=_OTHERS[(index - 1) % len(_OTHERS)], linewidth=1.1)
        axes.set(
            xlabel="Error (degrees)", ylabel="Images within that error (%)", xlim=(0, limit), ylim=(0, 101)
        )
        axes.legend(axes.lines, list(errors_deg), loc="lower right")

    return _svg(draw)


def chromaticities(estimates: Floats, truths: Floats) -> bytes:
    """Each label, joined to its estimate."""
    step = -(-len(truths) // _MAX_POINTS)
    estimates, truths = estimates[::step, :2], truths[::step, :2]
    size = float(np.clip(3000 / len(truths), 5, 40))

    def draw(axes: Axes) -> None:
        lines = list(np.stack([truths, estimates], axis=1))
        axes.add_collection(LineCollection(lines, colors="#8c959f", linewidths=0.5, alpha=0.5))
        axes.scatter(truths[:, 0], truths[:, 1], s=size, color=_TRUTH, linewidths=0, label="label", zorder=2)
        axes.scatter(
            estimates[:, 0],
            estimates[:, 1],
            s=size,
            color=_OURS,
            linewidths=0,
            alpha=0.75,
            label="estimate",
            zorder=3,
        )
        axes.set(xlabel="r = R / (R + G + B)", ylabel="g = G / (R + G + B)")
        axes.set_aspect("equal", adjustable="datalim")
        axes.legend(markerscale=(40 / size) ** 0.5)

    return _svg(draw)


def learning_curves(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """The paper's Figure 1, from the rows of Table 2."""

    def draw(axes: Axes) -> None:
        for histogram, colour in (("2D", _TRUTH), ("3D", _OURS)):
            points = [
                (row["Scenes"], row["RMS distance × 100"]) for row in rows if row["Histogram"] == histogram
            ]
            axes.plot(*zip(*points, strict=True), "o-", color=colour, label=histogram)
        scenes = sorted({row["Scenes"] for row in rows})
        axes.set(xscale="log", xlabel="Training scenes, each under every light", ylabel="RMS distance × 100")
        axes.set_xticks(scenes, map(str, scenes))
        axes.minorticks_off()
        axes.legend()

    return _svg(draw)


def _svg(draw: Callable[[Axes], None]) -> bytes:
    data = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(5.6, 4.2), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(data, format="svg", metadata={"Date": None, "Creator": None})
    return data.getvalue()
