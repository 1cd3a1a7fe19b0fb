"""Real photographs as a fixed camera would see them again: nudged, brighter or darker, and noisy."""

import itertools

import numpy as np
from PIL import Image

from awb.estimation.thumbnail import make_thumbnail
from awb.scenes import Scene, SceneWatcher
from firmware_bridge.sensor import Sensor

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


def seen_again(photograph, rng, visitor=0.0, ceiling=np.inf):
    """A whole stop either way and the whole shift along both axes. `visitor` is a share of the area.

    Raw cells that clip are masked; those of a finished picture stop at a `ceiling` below 1 instead.
    """
    cells = framed(photograph, *rng.choice([-SHIFT, SHIFT], 2))
    seen, typical = cells.any(axis=2, keepdims=True), cells.mean()
    tall, wide = round(48 * visitor**0.5), round(64 * visitor**0.5)
    top, left = rng.integers(49 - tall), rng.integers(65 - wide)
    cells[top : top + tall, left : left + wide] = typical * rng.uniform(0.2, 2, 3)
    cells *= rng.choice([0.5, 2.0])
    noise = np.hypot(0.05 * cells, 0.005) * rng.standard_normal(cells.shape)
    return thumbnail_of(np.minimum(cells + noise, ceiling) * seen)


def made_up_photograph(seed, light=(0.5, 1.0, 0.6)):
    """Smooth patches of colour, for tests that need no real data."""
    rng = np.random.default_rng(seed)
    patches = rng.uniform(0.03, 0.3, (9, 12)) * rng.uniform(0.7, 1.3, (3, 9, 12))
    planes = [
        np.array(Image.fromarray(p.astype(np.float32)).resize((96, 72), Image.BILINEAR)) for p in patches
    ]
    return np.stack(planes, axis=-1) * np.float32(light)


def trial(store, photographs, rng, looks=5, ceiling=np.inf):
    """Teach the first ten of twenty. Gives the shares recognised and wrongly accepted, and the flaps."""
    for index, photograph in enumerate(photographs[:10]):
        store.teach(str(index), thumbnail_of(framed(photograph)))
    right, accepted, flaps = [], [], 0
    watcher, clock = SceneWatcher(store.matches), itertools.count(step=0.2)
    for index in rng.permutation(20):
        thumbnails = [seen_again(photographs[index], rng, ceiling=ceiling) for _ in range(looks)]
        answers = [store.recognise(thumbnail) for thumbnail in thumbnails]
        if index < 10:
            right += [answer == Scene(str(index)) for answer in answers]
        else:
            accepted += [answer is not None for answer in answers]
        shown = [watcher.scene, *(watcher.update(thumbnail, next(clock)) for thumbnail in 4 * thumbnails)]
        visited = [scene for scene, _ in itertools.groupby(shown)]
        flaps += len(visited) - len(set(visited))  # returns to an answer that it had left
    return np.mean(right), np.mean(accepted), flaps
