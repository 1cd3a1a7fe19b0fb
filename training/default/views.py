"""Endless variations of the training photographs, as other cameras and framings would have seen them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from awb.estimation.models.cells import Singles
from awb.estimation.models.default_model import MIN_CHANNEL, Settings, setup_of
from awb.estimation.models.shrinking import limited
from firmware_bridge.colour import Floats, log_chroma, log_chroma_to_rgb
from firmware_bridge.frames.sample import Thumbnail, totals
from training.default.alterations import degrade, made_hopeless, paint, paste
from training.default.distractions import KINDS
from training.default.patch_scenes import SET_NAME as RENDERED
from training.shots import Ints, Mask, Shots

# The share of views that get each treatment, and its strength.
CROPPED, SMALLEST_CROP = 0.7, 0.5
COARSENED, COARSE_SIDES = 0.25, (12, 40)
JOINED, PARTNERS_TRIED = 0.35, 10
RELIT = 0.7  # the light moves part of the way to any other, since the photographs are mostly in daylight
RELIT_IF_DISTRACTED = 0.5  # it moves all the way, since windows and LEDs matter most by lamplight
ODDLY_LIT = 0.07  # it then becomes as warm as a flame's or as tinted as a poor LED's
CLIPPED, OVEREXPOSED = 0.2, 0.12
NOISY, MOST_NOISE = 0.2, 0.06
TWIN_SIDE = 32
CROSSTALK = 0.06 * np.array([[0, 1, 0.4], [1, 0, 1], [0.4, 1, 0]])

KELVIN_ONLY_WEIGHT, RENDERED_WEIGHT = 0.4, 0.1
WARMTH = np.array([0.5, -0.5])  # of a log-chroma


class Mix(NamedTuple):
    """The shares of views that get the treatments in which the regressors differ."""

    distracted: float
    twinned: float = 0.0  # of the finer ones
    hopeless: float = 0.0


class Views(NamedTuple):
    """Each field has a row for each view."""

    pictures: list[Thumbnail]
    to_common: Singles
    photographs: Ints  # which one each shows
    twins: Ints  # the finer view that each is a coarse copy of, or else itself
    lights: Floats  # (n, 2) log-chroma in the common space
    others: Floats  # (n, 2): the share of the picture under a second light, and how much warmer that is
    hopeless: Mask  # nothing in the picture tells of its light

    def rows(self, chosen: Ints) -> Views:
        return Views._make([[self.pictures[i] for i in chosen], *(column[chosen] for column in self[1:])])


class Labels(NamedTuple):
    """Each field has a row for each photograph."""

    lights: Floats  # (n, 2) log-chroma in the common space
    to_common: Floats
    cameras: Ints  # -1 for none
    lacks_tint: Mask
    stuck: Floats  # 1 at the warm end of a kelvin scale, so that the light may be warmer; -1 at the cool end

    def rows(self, chosen: Ints) -> Labels:
        return Labels._make(column[chosen] for column in self)


class ViewMaker:
    """A picture stays in its camera's RGB and under its own light. Its matrix does any relighting."""

    def __init__(self, shots: Sequence[Shots], settings: Settings, rng: np.random.Generator) -> None:
        sizes = [len(part) for part in shots]
        self._rng = rng
        self._thumbnails = [thumbnail for part in shots for thumbnail in part.thumbnails]
        self._shapes = np.array([thumbnail.shape[:2] for thumbnail in self._thumbnails])
        self.labels = Labels(*map(np.concatenate, zip(*(_labels(p, settings) for p in shots), strict=True)))
        self._to_sensor = np.linalg.inv(self.labels.to_common)
        self._to_neutral = self.labels.to_common / log_chroma_to_rgb(self.labels.lights)[:, :, None]
        self._from_neutral = np.linalg.inv(self._to_neutral)
        self._odds = np.cumsum(np.repeat(_weights(shots), sizes))
        self._joinable = np.repeat([not p.lacks_tint and p.set_name != RENDERED for p in shots], sizes)
        self._partners = np.flatnonzero(self._joinable if self._joinable.any() else ~self.labels.lacks_tint)
        self._normals = rng.standard_normal(1 << 16, f32)
        self._any_lights = _evened(self.labels.lights[~self.labels.lacks_tint], rng)

    def __len__(self) -> int:
        return len(self._thumbnails)

    def draw(self, n: int, side: int, mix: Mix) -> Views:
        rng = self._rng
        chosen = np.searchsorted(self._odds, rng.random(n) * self._odds[-1])
        pictures = self._framed(chosen, side)
        self._join_some(pictures, chosen)
        distracted = rng.random(n) < mix.distracted
        lights, to_neutral = self._relit(chosen, distracted)
        others = self._distract(pictures, np.flatnonzero(distracted), lights, to_neutral)
        hopeless = rng.random(n) < mix.hopeless
        for i in np.flatnonzero(hopeless):
            pictures[i], others[i] = made_hopeless(pictures[i], rng), 0
        self._degrade_some(pictures)

        mixing = rng.standard_normal((n, 3, 3)) * CROSSTALK
        mixing += np.eye(3) * (1 - mixing.sum(axis=2, keepdims=True))  # the light keeps its colour
        matrices = (log_chroma_to_rgb(lights)[:, :, None] * mixing @ to_neutral).astype(f32)
        fine = np.array([max(picture.shape) > 1.3 * TWIN_SIDE for picture in pictures])
        twins = np.concatenate([np.arange(n), np.flatnonzero(fine & (rng.random(n) < mix.twinned))])
        pictures += [limited(pictures[i], TWIN_SIDE) for i in twins[n:]]
        return Views(
            pictures, matrices[twins], chosen[twins], twins, lights[twins], others[twins], hopeless[twins]
        )

    def originals(self, chosen: Ints) -> Views:
        n, labels = len(chosen), self.labels.rows(chosen)
        pictures, matrices = [self._thumbnails[index] for index in chosen], labels.to_common.astype(f32)
        return Views(
            pictures, matrices, chosen, np.arange(n), labels.lights, np.zeros((n, 2)), np.zeros(n, bool)
        )

    def in_sensor(self, lights: Floats, photographs: Ints) -> Floats:
        """From log-chroma in the common space, to the RGB of the cameras that took the photographs."""
        rgb = np.einsum("nij,nj->ni", self._to_sensor[photographs], log_chroma_to_rgb(lights))
        return np.asarray(np.maximum(rgb, MIN_CHANNEL * rgb.max(axis=1, keepdims=True)))

    def _framed(self, chosen: Ints, side: int) -> list[Thumbnail]:
        rng, n, shapes = self._rng, len(chosen), self._shapes[chosen]
        shares = np.where(rng.random((n, 1)) < CROPPED, rng.uniform(SMALLEST_CROP, 1, (n, 2)), 1)
        crops = np.ceil(shapes * shares).astype(int)
        corners = rng.integers(shapes - crops + 1)
        sides = np.where(rng.random((n, 1)) < COARSENED, rng.integers(*COARSE_SIDES, (n, 1)), side)
        windows = np.column_stack([chosen, corners, corners + crops, sides.clip(max=side)]).tolist()
        return [
            limited(self._thumbnails[index][top:bottom, left:right].copy(), most)
            for index, top, left, bottom, right, most in windows
        ]

    def _relit(self, chosen: Ints, distracted: Mask) -> tuple[Floats, Floats]:
        """Each view's light, and the matrix from its picture to the common space that makes that light white."""
        rng, n, own = self._rng, len(chosen), self.labels.lights[chosen]
        moved = (rng.random(n) < RELIT) * rng.random(n)
        moved[distracted & (rng.random(n) < RELIT_IF_DISTRACTED)] = 1
        lights = own + moved[:, None] * (rng.choice(self._any_lights, n) - own)
        warmer, pinker = rng.integers(2, size=n) * rng.uniform(0, 1.4, n), rng.normal(-0.08, 0.18, n)
        lights += (rng.random((n, 1)) < ODDLY_LIT) * np.column_stack([pinker + warmer, pinker - warmer])
        new, to_common = self.in_sensor(lights, chosen), self.labels.to_common[chosen]
        lights = common_chroma(new, to_common)
        gains = new / self.in_sensor(own, chosen)
        return lights, to_common * gains[:, None] / log_chroma_to_rgb(lights)[:, :, None]

    def _distract(self, pictures: list[Thumbnail], which: Ints, lights: Floats, to_neutral: Floats) -> Floats:
        """Paint something into those pictures. Gives Views.others."""
        rng, others = self._rng, np.zeros((len(pictures), 2))
        kinds = rng.choice(len(KINDS), len(which), p=list(KINDS.values()))
        for number, kind in enumerate(KINDS):
            own = which[kinds == number]
            gaps = rng.choice(self._any_lights, len(own)) + rng.normal(0, 0.03, (len(own), 2)) - lights[own]
            layers = kind(3 * log_chroma_to_rgb(gaps), rng)
            partners = rng.choice(self._partners, len(own))
            beneath = [pictures[i] for i in own]
            textures = beneath if layers.own_texture else [self._thumbnails[i] for i in partners]
            neutral = to_neutral[own] if layers.own_texture else self._to_neutral[partners]
            colourings = np.dstack([layers.mixing @ neutral / _levels(textures, neutral), layers.glow])
            colourings = np.linalg.solve(to_neutral[own], colourings * _levels(beneath, to_neutral[own]))
            for layer in zip(beneath, layers.covers, textures, colourings.astype(f32), strict=True):
                paint(*layer, layers.opaque)
            if layers.shows_a_light:
                others[own] = np.column_stack([[cover.mean() for cover in layers.covers], gaps @ WARMTH])
        return others

    def _join_some(self, pictures: list[Thumbnail], chosen: Ints) -> None:
        """Make new scenes: give one side of a picture to another photograph that had a similar light."""
        rng, lights = self._rng, self.labels.lights
        joined = np.flatnonzero((rng.random(len(chosen)) < JOINED) & self._joinable[chosen])
        own, n = chosen[joined], len(joined)
        if not n:
            return
        tried = rng.choice(self._partners, (n, PARTNERS_TRIED))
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
        leasts = np.full(n, 2.0)
        over = rng.random(n) < OVEREXPOSED
        levels[over], leasts[over] = 0, np.exp(rng.uniform(-0.3, 1.3, over.sum()))
        noises = np.where(rng.random(n) < NOISY, rng.uniform(0, MOST_NOISE, n), 0)
        starts = rng.integers(len(self._normals) - max(picture.size for picture in pictures), size=n)
        for i in np.flatnonzero((levels < 1) | (noises > 0)):
            degrade(
                pictures[i], self._normals[starts[i] :], float(noises[i]), float(levels[i]), float(leasts[i])
            )


def common_chroma(rgb: Floats, to_common: Floats) -> Floats:
    """The (n, 2) log-chroma in the common space of (n, 3) lights, by one matrix or by one each."""
    common = (to_common @ rgb[..., None])[..., 0]
    return log_chroma(np.maximum(common, MIN_CHANNEL * common.max(axis=1, keepdims=True)))


def _levels(pictures: list[Thumbnail], to_neutral: Floats) -> Floats:
    """The (n, 1, 1) mean brightness of the unmasked cells."""
    sums = np.reshape([totals(picture) for picture in pictures], (-1, 4, 1))
    means = (to_neutral @ sums[:, 1:]).mean(axis=1, keepdims=True) / sums[:, :1].clip(1)
    return np.asarray(means.clip(1e-9))


def _evened(lights: Floats, rng: np.random.Generator) -> Floats:
    """A sample in which lamps are nearly as common as daylight."""
    bands = (((lights @ WARMTH).clip(-0.3, 0.85) + 0.3) / 0.08).astype(int)
    odds = np.bincount(bands)[bands] ** -0.8
    return rng.choice(lights, 20_000, p=odds / odds.sum())


def _labels(shots: Shots, settings: Settings) -> Labels:
    setup, n = setup_of(shots.sensor, settings), len(shots)
    lights, stuck = common_chroma(shots.illuminants, setup.to_common), np.zeros(n)
    if shots.label_curve is not None:
        warmest, coolest = common_chroma(shots.label_curve[[0, -1]], setup.to_common) @ WARMTH
        warmths = lights @ WARMTH
        stuck = 1.0 * (warmths > warmest - 0.01) - (warmths < coolest + 0.01)
    cameras = np.full(n, -1 if setup.camera is None else setup.camera)
    return Labels(
        lights,
        np.tile(setup.to_common.astype(float), (n, 1, 1)),
        cameras,
        np.full(n, shots.lacks_tint),
        stuck,
    )


def _weights(shots: Sequence[Shots]) -> Floats:
    """For a shot of each part. Small sets count for more than their size; a second rendition adds nothing."""
    sizes, families = Counter[str](), defaultdict[str, set[str]](set)
    for part in shots:
        sizes[part.family] += len(part)
        families[part.family].update(part.keys.tolist())
    distinct = {family: max(len(keys), 1) for family, keys in families.items()}
    weights = np.array([distinct[part.family] ** 0.6 / sizes[part.family] for part in shots])
    weights[[part.set_name == RENDERED for part in shots]] *= RENDERED_WEIGHT
    return np.asarray(weights * [KELVIN_ONLY_WEIGHT if part.lacks_tint else 1 for part in shots])
