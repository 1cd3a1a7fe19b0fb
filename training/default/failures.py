"""A picture of the model's worst estimates."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from firmware_bridge.colour import Illuminant
from firmware_bridge.frames.rendering import to_srgb8
from firmware_bridge.support.storage import write_atomically
from training.default.assessment import Trial
from training.metrics import as_scored

OPEN_SETS = ("intel_tau", "raspberry_pi_pisp")  # their licences let us show them
EACH = 4


def draw_failures(trials: Sequence[Trial], path: Path) -> None:
    """Ours above the label. No two come from one camera and fold, where the scenes would repeat."""
    worst = []
    for name in OPEN_SETS:
        own = [
            Trial.of(trial.model, trial.shots.subset(trial.shots.folds == fold))
            for trial in trials
            if trial.shots.set_name == name
            for fold in np.unique(trial.shots.folds)
        ]
        worst += sorted(own, key=lambda trial: -trial.errors.max())[:EACH]
    figure = Figure(figsize=(1.5 * max(len(worst), 1), 3.3), layout="constrained")
    for column, trial in enumerate(worst):
        shots, index = trial.shots, int(np.argmax(trial.errors))
        ours = f"{trial.errors[index]:.0f}° off, confidence {trial.confidences[index]:.2f}"
        versions = (ours, as_scored(trial.lights, shots)), (f"label ({shots.sensor.name})", shots.illuminants)
        for row, (title, lights) in enumerate(versions):
            axes = figure.add_subplot(2, len(worst), row * len(worst) + column + 1)
            gains = Illuminant.from_rgb(lights[index]).gains
            axes.imshow(to_srgb8(shots.thumbnails[index], gains, shots.sensor.to_srgb()))
            axes.set_title(title, fontsize=8)
            axes.set_axis_off()
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    write_atomically(path, picture.getvalue())
