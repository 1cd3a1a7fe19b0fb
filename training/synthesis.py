"""Training images from spectra: random scenes of matt surfaces, each under every light in turn."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.spectra import (
    Spectra,
    black_bodies,
    cie_lamps,
    daylights,
    joined,
    light_colours,
    render,
)
from training.progress import progress
from training.shots import Shots

MAX_IMAGES = 250_000
MAX_PAIRS = 20_000_000  # of a light and a surface
ROWS, COLUMNS = 16, 24

_SURFACES = (6, 32)  # in a scene: the fewest and the most
_DEEPEST_SHADE = 0.25
_TEXTURE = 0.25  # spread of the logarithm of brightness from cell to cell
_NOISE = 0.02  # and of each channel
_PEAK = 0.9
_FOLDS = 3
_LEAST_SHARE = 0.005  # of any channel in a light


def everyday_lights() -> Spectra:
    """Daylight, filament lamps and the CIE's 41 lamps: 81 in all."""
    return joined(
        [daylights(np.geomspace(4000, 12000, 25)), black_bodies(np.geomspace(2300, 5000, 15)), cie_lamps()]
    )


def synthesize(
    scenes: int, surfaces: Spectra, lights: Spectra, curves: Spectra, sensor: Sensor, seed: int
) -> Shots:
    """`scenes` × lights images, seen through `curves`. All those of one scene share a fold."""
    if scenes * len(lights) > MAX_IMAGES:
        raise InputError(
            f"{scenes:,} scenes under {len(lights)} lights are over the limit of {MAX_IMAGES:,} images: "
            f"ask for at most {MAX_IMAGES // len(lights):,} scenes"
        )
    if len(surfaces) * len(lights) > MAX_PAIRS:
        raise InputError(f"surfaces times lights is over the limit of {MAX_PAIRS:,}: use fewer of either")
    whites = light_colours(lights, curves)
    if (unseen := whites.min(axis=1) <= _LEAST_SHARE * whites.sum(axis=1)).any():
        name = lights.names[unseen.argmax()]
        raise InputError(f"the light {name} leaves a channel dark, so it has no white balance: remove it")
    colours = (render(lights, surfaces, curves) / whites.max(axis=1)[:, None, None]).astype(np.float32)

    random = np.random.default_rng(seed)
    images = np.empty((scenes, len(lights), ROWS * COLUMNS, 3), np.float32)
    for scene in progress(images, "rendering scenes"):
        layout = _layout(random)
        np.matmul(layout, colours[:, random.integers(len(surfaces), size=layout.shape[1])], out=scene)
        scene *= np.exp(_NOISE * random.standard_normal(scene.shape, np.float32))
        scene *= _PEAK / np.maximum(scene.max(axis=(1, 2), keepdims=True), 1e-12)
    return Shots(
        set_name="synthetic",
        sensor=sensor,
        thumbnails=list(images.reshape(-1, ROWS, COLUMNS, 3)),
        illuminants=np.tile(whites / whites.sum(axis=1, keepdims=True), (scenes, 1)),
        folds=np.repeat(np.arange(scenes) % _FOLDS, len(lights)),
        names=np.array(
            [f"{seed}-{scene}-{light}" for scene in range(scenes) for light in range(len(lights))]
        ),
    )


def _layout(random: np.random.Generator) -> NDArray[np.float32]:
    """(cells, patches): how much light each patch sends to each cell.

    Patches are Voronoi cells, each in its own shade. Texture and mixed borders make the histograms
    as full as those of real thumbnails.
    """
    patches = round(np.exp(random.uniform(*np.log(_SURFACES))))
    centres: Floats = random.uniform(0, (2 * ROWS, 2 * COLUMNS), (patches, 2))
    points = np.moveaxis(np.indices((2 * ROWS, 2 * COLUMNS)), 0, -1)
    nearest = ((points[..., None, :] - centres) ** 2).sum(axis=-1).argmin(axis=-1)
    shares = np.eye(patches)[nearest].reshape(ROWS, 2, COLUMNS, 2, patches).mean(axis=(1, 3))
    shades = _DEEPEST_SHADE ** random.random(patches)
    texture = random.lognormal(0, _TEXTURE, (ROWS * COLUMNS, 1))
    return np.asarray(shares.reshape(-1, patches) * shades * texture, np.float32)
