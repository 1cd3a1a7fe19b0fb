"""How far estimates of the light are from their labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firmware_bridge.colour import Floats, angle_deg
from training.shots import Shots

COLUMNS = ("Images", "Mean", "Median", "Trimean", "Best 25%", "Worst 25%", "RMS", "Max", "Reproduction")


class Summary(NamedTuple):
    """Angles are in degrees. Distances are in the plane of r = R / (R + G + B) and g."""

    images: int
    mean: float
    median: float
    trimean: float
    best25: float  # the mean of the best quarter
    worst25: float
    rms: float
    max: float
    reproduction_mean: float
    distance_mean: float
    distance_rms: float
    distance_max: float

    def columns(self) -> tuple[float, ...]:
        """The figures under COLUMNS."""
        return self[: len(COLUMNS)]

    def as_json(self) -> dict[str, float]:
        fields = self._asdict()
        return {"count": fields.pop("images"), **fields}


def onto_curve(estimates: Floats, curve: Floats) -> Floats:
    """Move (n, 3) lights to the nearest point, in (R/G, B/G), of the line through `curve`'s corners."""
    points, corners = estimates[:, None] / estimates[:, None, 1:2], curve / curve[:, 1:2]
    starts, steps = corners[:-1], np.diff(corners, axis=0)
    along = ((points - starts) * steps).sum(axis=-1) / np.maximum((steps**2).sum(axis=-1), 1e-30)
    feet = starts + along.clip(0, 1)[..., None] * steps
    nearest = feet[np.arange(len(feet)), ((feet - points) ** 2).sum(axis=-1).argmin(axis=1)]
    return np.asarray(nearest / nearest.sum(axis=1, keepdims=True))


def as_scored(estimates: Floats, shots: Shots) -> Floats:
    """The estimates as they are compared with the labels: without their tint, where the labels have none."""
    return estimates if shots.label_curve is None else onto_curve(estimates, shots.label_curve)


def errors_deg(estimates: Floats, shots: Shots) -> Floats:
    """Each shot's recovery error."""
    return angle_deg(as_scored(estimates, shots), shots.illuminants)


def reproduction_deg(estimates: Floats, truths: Floats) -> Floats:
    """How far from grey a grey surface comes out (Finlayson and Zakizadeh, 2014)."""
    return angle_deg(truths / estimates, np.ones(3))


def chromaticity_distance(estimates: Floats, truths: Floats) -> Floats:
    first, second = (rgb[..., :2] / rgb.sum(axis=-1, keepdims=True) for rgb in (estimates, truths))
    return np.asarray(np.linalg.norm(first - second, axis=-1))


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def summarise(estimates: Floats, truths: Floats) -> Summary:
    angles, distances = np.sort(angle_deg(estimates, truths)), chromaticity_distance(estimates, truths)
    lower, median, upper = np.percentile(angles, [25, 50, 75]).tolist()
    quarter = max(len(angles) // 4, 1)
    return Summary(
        images=len(angles),
        mean=float(angles.mean()),
        median=median,
        trimean=(lower + 2 * median + upper) / 4,
        best25=float(angles[:quarter].mean()),
        worst25=float(angles[-quarter:].mean()),
        rms=rms(angles),
        max=float(angles[-1]),
        reproduction_mean=float(reproduction_deg(estimates, truths).mean()),
        distance_mean=float(distances.mean()),
        distance_rms=rms(distances),
        distance_max=float(distances.max()),
    )


def score(estimates: Sequence[Floats], shots: Sequence[Shots]) -> Summary:
    """One summary of several cameras' (n, 3) estimates."""
    scored = [as_scored(*pair) for pair in zip(estimates, shots, strict=True)]
    return summarise(np.concatenate(scored), np.concatenate([part.illuminants for part in shots]))
