"""Random outlines for the things that are painted into training views."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from awb.estimation.models.cells import Singles
from firmware_bridge.colour import Floats

SIDE, COUNT = 64, 1000

_Y, _X = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)


class Shapes(NamedTuple):
    """Each is (COUNT, SIDE, SIDE): how far, from 0 to 1, a shape covers each cell."""

    sharp: Singles  # the one at index i covers about i / COUNT of the picture
    soft: Singles  # likewise, and fades out
    small: Singles  # spots and strips


@cache
def shapes() -> Shapes:
    rng, shares = np.random.default_rng(0), np.arange(COUNT) / COUNT
    return Shapes(
        np.array([_area(share, rng.choice([0.002, 0.03]), rng) for share in shares], np.float32),
        np.array([_area(share, rng.uniform(0.1, 1), rng) for share in shares], np.float32),
        np.array([_small(rng) for _ in shares], np.float32),
    )


def _axes(rng: np.random.Generator, reach: float) -> tuple[Floats, Floats]:
    """Coordinates about a random point. Half of them are upright, as rooms and machines are."""
    angle = rng.integers(4) * np.pi / 2 + rng.integers(2) * rng.uniform(0, np.pi / 2)
    x, y = _X - rng.uniform(-reach, reach), _Y - rng.uniform(-reach, reach)
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def _distances(rng: np.random.Generator) -> Floats:
    """Their contours are boxes, ovals, straight lines or blobs."""
    (a, b), stretch = _axes(rng, 1.1), rng.lognormal(0, 0.4)
    a, b = a * stretch, b / stretch
    match rng.choice(4, p=[0.45, 0.2, 0.15, 0.2]):
        case 0:
            distances = np.maximum(abs(a), abs(b))
        case 1:
            distances = np.hypot(a, b)
        case 2:
            distances = a
        case _:
            distances = np.hypot(a, b) + 0.2 * (np.sin(a * rng.uniform(2, 7)) + np.sin(b * rng.uniform(2, 7)))
    return np.asarray(distances - distances.min())


def _area(share: float, softness: float, rng: np.random.Generator) -> Floats:
    distances = np.min([_distances(rng) for _ in range(rng.choice([1, 1, 1, 2]))], axis=0)
    return np.asarray(((np.quantile(distances, share) - distances) / softness + 0.5).clip(0, 1))


def _small(rng: np.random.Generator) -> Floats:
    """A straight, curved or dotted strip, or a few spots. Some have a halo."""
    if rng.random() < 0.5:
        along, across = _axes(rng, 0.95)
        across = across + rng.integers(2) * rng.normal(0, 0.3) * along**2
        distances = np.maximum(abs(across) - rng.uniform(0.005, 0.05), abs(along) - rng.uniform(0.3, 1.5))
        if rng.random() < 0.3:
            distances = np.maximum(distances, 0.04 * np.sin(along * rng.uniform(20, 60)))
    else:
        spots = [np.hypot(*_axes(rng, 1)) - np.exp(rng.uniform(-4, -1.9)) for _ in range(rng.integers(1, 5))]
        distances = np.min(spots, axis=0)
    halo = (
        (rng.random() < 0.35) * rng.uniform(0.01, 0.12) * np.exp(-distances.clip(0) / rng.uniform(0.03, 0.2))
    )
    cover = np.maximum((0.5 - distances / rng.uniform(0.005, 0.04)).clip(0, 1), halo)
    return np.where(cover > 0.002, cover, 0)
