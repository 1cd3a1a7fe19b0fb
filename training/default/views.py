"""Endless variations of the training photographs, as other cameras and framings would have seen them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from awb.cells import SIDE, Cells, Singles, describe, shrink
from awb.default_model import view_of
from awb.predictor import Thumbnail
from firmware_bridge.colour import Floats, Illuminant, log_chroma
from firmware_bridge.compiled import kernel
from training.shots import Shots

CROPPED, SMALLEST_CROP = 0.7, 0.5
COARSENED, COARSEST = 0.3, 12
CLIPPED = 0.2
NOISY, MOST_NOISE = 0.15, 0.05
CROSSTALK = 0.06 * np.array([[0, 1, 0.4], [1, 0, 1], [0.4, 1, 0]])
HOPELESS = 0.03
KELVIN_ONLY_WEIGHT = 0.3


class Views(NamedTuple):
    cells: list[Cells]
    lights: Floats  # (n, 2) log-chroma in the common space
    cameras: NDArray[np.int64]  # -1 for none
    lacks_tint: NDArray[np.bool_]
    hopeless: NDArray[np.bool_]  # nothing in the picture tells of its light


class ViewMaker:
    def __init__(self, shots: Sequence[Shots], cameras: tuple[Illuminant, ...], rng: np.random.Generator):
        owners = np.repeat(np.arange(len(shots)), [len(part) for part in shots])
        views = [view_of(part.sensor, cameras) for part in shots]
        self._rng = rng
        self._thumbnails = [thumbnail for part in shots for thumbnail in part.thumbnails]
        self._shapes = np.array([thumbnail.shape[:2] for thumbnail in self._thumbnails])
        self._matrices = np.array([matrix for matrix, _, _ in views])[owners]
        self._cameras = np.array([-1 if camera is None else camera for _, _, camera in views])[owners]
        self._lacks_tint = np.array([part.lacks_tint for part in shots])[owners]
        lights = np.einsum("nij,nj->ni", self._matrices, np.concatenate([part.illuminants for part in shots]))
        self._lights = np.maximum(lights, 0.01 * lights.max(axis=1, keepdims=True))
        self._odds = np.cumsum(_weights(shots)[owners])
        self._noise = rng.standard_normal(1 << 16, f32)

    def draw(self, n: int) -> Views:
        rng = self._rng
        chosen = np.searchsorted(self._odds, rng.random(n) * self._odds[-1])
        shapes, lights = self._shapes[chosen], self._lights[chosen]
        shares = np.where(rng.random((n, 1)) < CROPPED, rng.uniform(SMALLEST_CROP, 1, (n, 2)), 1)
        crops = np.ceil(shapes * shares).astype(int)
        corners = rng.integers(shapes - crops + 1)
        sides = np.where(rng.random((n, 1)) < COARSENED, rng.integers(COARSEST, SIDE, (n, 1)), SIDE)
        windows = np.hstack([corners, corners + crops, np.minimum(crops, sides)]).tolist()
        clip_levels = np.where(rng.random(n) < CLIPPED, rng.uniform(0.3, 1, n), 1).tolist()
        noises = np.where(rng.random(n) < NOISY, rng.uniform(0, MOST_NOISE, n), 0).tolist()
        noise_starts = rng.integers(len(self._noise) - 3 * SIDE * SIDE, size=n).tolist()
        hopeless = rng.random(n) < HOPELESS

        mixing = rng.standard_normal((n, 3, 3)) * CROSSTALK
        mixing += np.eye(3) * (1 - mixing.sum(axis=2, keepdims=True))  # the light keeps its colour
        matrices = ((lights[:, :, None] * mixing / lights[:, None, :]) @ self._matrices[chosen]).astype(f32)

        cells = []
        for i, (top, left, bottom, right, rows, columns) in enumerate(windows):
            picture = shrink(self._thumbnails[chosen[i]][top:bottom, left:right].copy(), rows, columns)
            if hopeless[i]:
                picture = _hopeless(picture, rng)
            if noises[i] or clip_levels[i] < 1:
                _degrade(picture, self._noise[noise_starts[i] :], noises[i], clip_levels[i])
            cells.append(describe(picture, matrices[i]))
        return Views(cells, log_chroma(lights), self._cameras[chosen], self._lacks_tint[chosen], hopeless)


def _weights(shots: Sequence[Shots]) -> Floats:
    """For a shot of each part. A set counts by the square root of its size, however many renditions it has."""
    sizes, renditions = (
        Counter[str](),
        Counter(family for family, _ in {(p.family, p.set_name) for p in shots}),
    )
    for part in shots:
        sizes[part.family] += len(part)
    weights = np.array([sizes[part.family] * renditions[part.family] for part in shots]) ** -0.5
    return np.asarray(weights * [KELVIN_ONLY_WEIGHT if part.lacks_tint else 1 for part in shots])


def _hopeless(picture: Thumbnail, rng: np.random.Generator) -> Thumbnail:
    """One flat colour, pure noise, or the picture under a laser."""
    rows, columns, _ = picture.shape
    colour = picture.mean(axis=(0, 1)) * np.exp(rng.normal(0, 0.5, 3))
    grain = rng.standard_normal(picture.shape) * 10 ** rng.uniform(-4, -1.3)
    match rng.integers(3):
        case 0:
            y, x = np.ogrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]  # type: ignore[misc]
            slopes = rng.normal(0, 0.15, 3) * rng.integers(2)
            shading = np.exp(slopes[0] * x + slopes[1] * y - abs(slopes[2]) * (x * x + y * y))
            made = colour * shading[..., None] * (1 + grain)
        case 1:
            made = colour * (1 + rng.standard_normal(picture.shape) * 10 ** rng.uniform(-1.3, 0.3))
        case _:
            laser = np.where(np.arange(3) == rng.integers(3), 1, 10 ** rng.uniform(-3, -0.7, 3))
            made = picture[..., rng.integers(3), None] * laser * (1 + grain)
    return np.ascontiguousarray(made.clip(0), f32)


@kernel
def _degrade(picture: Thumbnail, normals: Singles, noise: float, clip_level: float) -> None:
    """Add shot noise, of relative size `noise` at the mean level, and mask cells that would have clipped."""
    flat = picture.reshape(-1)
    mean = flat.mean()
    spread, limit = f32(noise * np.sqrt(mean)), max(flat.max() * clip_level, 2 * mean)
    for i in range(len(flat) // 3):
        if max(flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]) > limit:
            flat[3 * i] = flat[3 * i + 1] = flat[3 * i + 2] = 0
    for i in range(len(flat)):
        flat[i] = max(flat[i] + spread * np.sqrt(flat[i]) * normals[i], f32(0))
