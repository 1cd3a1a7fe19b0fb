"""Real photographs as a fixed camera would see them again: nudged, brighter or darker, and noisy."""

import numpy as np
from PIL import Image

from awb import Sensor
from awb.thumbnail import make_thumbnail

SHIFT = 0.05  # of the width and of the height


def linear_photographs(data, name):
    with np.load(data / "photos" / f"{name}.npz") as pack:
        return (pack["images"] / pack["white_level"]).astype(np.float32)


def framed(photograph, across=0.0, down=0.0):
    """64×48 cells from the middle of a photograph, moved by shares of their own width and height."""
    height, width, _ = photograph.shape
    size = 1 / (1 + 2 * SHIFT + 1e-6)
    left, top = (SHIFT + across) * size, (SHIFT + down) * size
    box = (left * width, top * height, (left + size) * width, (top + size) * height)
    planes = [*photograph.transpose(2, 0, 1), (~photograph.any(axis=2)).astype(np.float32)]
    *rgb, masked = (np.array(Image.fromarray(p).resize((64, 48), Image.BILINEAR, box)) for p in planes)
    return np.stack(rgb, axis=-1) * (masked < 0.01)[..., None]


def thumbnail_of(cells):
    return make_thumbnail(cells, Sensor.uncalibrated())


def seen_again(photograph, rng, visitor=0.0):
    """A whole stop either way and the whole shift along both axes. `visitor` is a share of the area."""
    cells = framed(photograph, *rng.choice([-SHIFT, SHIFT], 2))
    seen, typical = cells.any(axis=2, keepdims=True), cells.mean()
    tall, wide = round(48 * visitor**0.5), round(64 * visitor**0.5)
    top, left = rng.integers(49 - tall), rng.integers(65 - wide)
    cells[top : top + tall, left : left + wide] = typical * rng.uniform(0.2, 2, 3)
    cells *= rng.choice([0.5, 2.0])
    noise = np.hypot(0.05 * cells, 0.005) * rng.standard_normal(cells.shape)
    return thumbnail_of((cells + noise) * seen)
