"""A timelapse's gains and brightness, before and after."""

from __future__ import annotations

import io
from collections.abc import Collection
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from awb.offline.finishing import Shot
from firmware_bridge.support.storage import write_atomically


def save_plot(shots: Collection[Shot], is_jpeg: bool, path: Path) -> None:
    figure = Figure(figsize=(9, 7), layout="constrained")
    before = np.array([(*(shot.before or (np.nan, np.nan)), shot.level) for shot in shots])
    after = np.array([(*shot.after, shot.level + shot.exposure_ev) for shot in shots])
    what = "against the first shot" if is_jpeg else "gain"
    labels = f"red {what}", f"blue {what}", "brightness (stops from white)"
    panels, numbers = figure.subplots(3, sharex=True), np.arange(len(shots)) + 1
    for axes, was, now, label in zip(panels, before.T, after.T, labels, strict=True):
        axes.plot(numbers, was, "0.65", linewidth=1, label="before: each shot alone")
        axes.plot(numbers, now, "tab:blue", label="after")
        axes.set_ylabel(label)
    panels[0].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    panels[-1].set_xlabel("shot")
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=100)
    write_atomically(path, data.getvalue())
