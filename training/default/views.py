"""Endless variations of the training photographs, as other cameras and framings would have seen them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from awb.estimation.models.cells import Cells, Singles, describe
from awb.estimation.models.default_model import MIN_CHANNEL, Settings, pull, setup_of
from awb.estimation.models.shrinking import limited
from firmware_bridge.colour import Floats, log_chroma
from firmware_bridge.frames.sample import Thumbnail
from training.default.alterations import degrade, made_hopeless, paste
from training.default.patch_scenes import SET_NAME as RENDERED
from training.shots import Ints, Mask, Shots

# The share of views that get each treatment, and its strength.
CROPPED, SMALLEST_CROP = 0.7, 0.5
COARSENED, COARSE_SIDES = 0.4, (12, 40)
JOINED, PARTNERS_TRIED = 0.5, 10
CLIPPED = 0.2
NOISY, MOST_NOISE = 0.2, 0.06
HOPELESS = 0.03
TWINNED, TWIN_SIDE = 0.6, 32  # of the finer views
CROSSTALK = 0.06 * np.array([[0, 1, 0.4], [1, 0, 1], [0.4, 1, 0]])

KELVIN_ONLY_WEIGHT, RENDERED_WEIGHT = 0.4, 0.2


class Labels(NamedTuple):
    """Arrays with a row for each photograph, or for each view."""

    lights: Floats  # (n, 2) log-chroma in the common space
    cameras: Ints  # -1 for none
    pulls: Floats  # what the model's answer will go through
    lacks_tint: Mask
    stuck: Floats  # 1 at the warm end of a kelvin scale, so that the light may be warmer; -1 at the cool end

    def rows(self, chosen: Ints) -> Labels:
        return Labels._make(column[chosen] for column in self)


class Views(NamedTuple):
    photographs: Ints  # which one each shows
    twins: Ints  # the finer view that each is a coarse copy of, or else itself
    cells: Iterator[Cells]  # made one at a time, so that they stay in the processor's cache
    labels: Labels
    hopeless: Mask  # nothing in the picture tells of its light


class ViewMaker:
    def __init__(self, shots: Sequence[Shots], settings: Settings, rng: np.random.Generator) -> None:
        sizes = [len(part) for part in shots]
        self._rng = rng
        self._thumbnails = [thumbnail for part in shots for thumbnail in part.thumbnails]
        self._shapes = np.array([thumbnail.shape[:2] for thumbnail in self._thumbnails])
        self._labels = Labels(*map(np.concatenate, zip(*(_labels(p, settings) for p in shots), strict=True)))
        self._colours = np.exp(np.insert(self._labels.lights, 1, 0, axis=1))
        to_common = np.repeat([setup_of(part.sensor, settings).to_common for part in shots], sizes, axis=0)
        self._to_neutral = to_common / self._colours[:, :, None]
        self._from_neutral = np.linalg.inv(self._to_neutral)
        self._odds = np.cumsum(np.repeat(_weights(shots), sizes))
        self._joinable = np.flatnonzero(
            np.repeat([not p.lacks_tint and p.set_name != RENDERED for p in shots], sizes)
        )
        self._normals = rng.standard_normal(1 << 16, f32)

    def __len__(self) -> int:
        return len(self._thumbnails)

    def draw(self, n: int, side: int, with_hopeless: bool) -> Views:
        rng = self._rng
        chosen = np.searchsorted(self._odds, rng.random(n) * self._odds[-1])
        shapes = self._shapes[chosen]
        shares = np.where(rng.random((n, 1)) < CROPPED, rng.uniform(SMALLEST_CROP, 1, (n, 2)), 1)
        crops = np.ceil(shapes * shares).astype(int)
        corners = rng.integers(shapes - crops + 1)
        sides = np.where(rng.random((n, 1)) < COARSENED, rng.integers(*COARSE_SIDES, (n, 1)), side)
        windows = np.column_stack([chosen, corners, corners + crops, sides.clip(max=side)]).tolist()
        pictures = [
            limited(self._thumbnails[index][top:bottom, left:right].copy(), most)
            for index, top, left, bottom, right, most in windows
        ]
        self._join_some(pictures, chosen)
        hopeless = rng.random(n) < HOPELESS * with_hopeless
        for i in np.flatnonzero(hopeless):
            pictures[i] = made_hopeless(pictures[i], rng)
        self._degrade_some(pictures)

        mixing = rng.standard_normal((n, 3, 3)) * CROSSTALK
        mixing += np.eye(3) * (1 - mixing.sum(axis=2, keepdims=True))  # the light keeps its colour
        matrices = (self._colours[chosen, :, None] * mixing @ self._to_neutral[chosen]).astype(f32)
        fine = np.array([max(picture.shape) > 1.3 * TWIN_SIDE for picture in pictures])
        twins = np.concatenate([np.arange(n), np.flatnonzero(fine & (rng.random(n) < TWINNED))])
        pictures += [limited(pictures[i], TWIN_SIDE) for i in twins[n:]]
        cells = map(describe, pictures, matrices[twins])
        return Views(chosen[twins], twins, cells, self._labels.rows(chosen[twins]), hopeless[twins])

    def originals(self, chosen: Ints, side: int) -> Views:
        matrices = (self._colours[chosen, :, None] * self._to_neutral[chosen]).astype(f32)
        cells = map(describe, (limited(self._thumbnails[index], side) for index in chosen), matrices)
        return Views(
            chosen, np.arange(len(chosen)), cells, self._labels.rows(chosen), np.zeros(len(chosen), bool)
        )

    def _join_some(self, pictures: list[Thumbnail], chosen: Ints) -> None:
        """Make new scenes: give one side of a picture to another photograph that had a similar light."""
        rng, lights = self._rng, self._labels.lights
        joined = np.flatnonzero((rng.random(len(chosen)) < JOINED) & np.isin(chosen, self._joinable))
        own, n = chosen[joined], len(joined)
        if not n:
            return
        tried = rng.choice(self._joinable, (n, PARTNERS_TRIED))
        partners = tried[np.arange(n), np.abs(lights[tried] - lights[own, None]).sum(axis=2).argmin(axis=1)]
        relightings = (self._from_neutral[own] @ self._to_neutral[partners]).astype(f32)
        cuts = np.column_stack(
            [rng.uniform(0, 2 * np.pi, n), rng.uniform(0, 0.3, n), rng.lognormal(0, 0.4, n)]
        )
        for i, partner, relighting, cut in zip(joined, partners, relightings, cuts.tolist(), strict=True):
            paste(pictures[i], limited(self._thumbnails[partner], max(pictures[i].shape)), relighting, *cut)

    def _degrade_some(self, pictures: list[Thumbnail]) -> None:
        rng, n = self._rng, len(pictures)
        levels = np.where(rng.random(n) < CLIPPED, rng.uniform(0.3, 1, n), 1)
        noises = np.where(rng.random(n) < NOISY, rng.uniform(0, MOST_NOISE, n), 0)
        starts = rng.integers(len(self._normals) - max(picture.size for picture in pictures), size=n)
        for i in np.flatnonzero((levels < 1) | (noises > 0)):
            degrade(pictures[i], self._normals[starts[i] :], float(noises[i]), float(levels[i]))


def common_chroma(rgb: Floats, to_common: Singles) -> Floats:
    """The (n, 2) log-chroma in the common space of (n, 3) lights in a sensor's RGB."""
    common = rgb @ to_common.T
    return log_chroma(np.maximum(common, MIN_CHANNEL * common.max(axis=1, keepdims=True)))


def _labels(shots: Shots, settings: Settings) -> Labels:
    setup, n = setup_of(shots.sensor, settings), len(shots)
    lights, stuck = common_chroma(shots.illuminants, setup.to_common), np.zeros(n)
    if shots.label_curve is not None:
        warmest, coolest = common_chroma(shots.label_curve[[0, -1]], setup.to_common) @ [0.5, -0.5]
        warmths = lights @ [0.5, -0.5]
        stuck = 1.0 * (warmths > warmest - 0.01) - (warmths < coolest + 0.01)
    pulls = np.array([pull(shots.lux_at(index)) * setup.pulled for index in range(n)])
    cameras = np.full(n, -1 if setup.camera is None else setup.camera)
    return Labels(lights, cameras, pulls, np.full(n, shots.lacks_tint), stuck)


def _weights(shots: Sequence[Shots]) -> Floats:
    """For a shot of each part. Small sets count for more than their size; a second rendition adds nothing."""
    sizes, renditions = Counter[str](), Counter({part.set_name: part.family for part in shots}.values())
    for part in shots:
        sizes[part.set_name] += len(part)
    weights = np.array([sizes[part.set_name] ** -0.4 / renditions[part.family] for part in shots])
    weights[[part.set_name == RENDERED for part in shots]] *= RENDERED_WEIGHT
    return np.asarray(weights * [KELVIN_ONLY_WEIGHT if part.lacks_tint else 1 for part in shots])
