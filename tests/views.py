"""Made-up views and estimates, for tests of the tracker's parts that need no photograph and no model."""

import numpy as np

from awb.control.tracking.evidence import Evidence, Reading
from awb.control.tracking.view import DEGREE, BlockImage, light_of
from awb.estimation.estimate import Estimate

DAY, LAMP = -0.75 - 0.5j, -0.3 - 1.2j


def surfaces(seed, shape=(48, 64)):
    """Reflectances: patches of random colour, with a grain of brightness."""
    random = np.random.default_rng(seed)
    patches = np.exp(random.normal(0, 0.25, (shape[0] // 8, shape[1] // 8, 3))).repeat(8, 0).repeat(8, 1)
    return (
        0.25 * patches * random.uniform(0.5, 1, (shape[0] // 2, shape[1] // 2, 1)).repeat(2, 0).repeat(2, 1)
    )


def with_rows(scene, share, other):
    """With that share of its rows, from the bottom, replaced by another scene's or by one colour."""
    return np.where(np.arange(len(scene))[:, None, None] >= (1 - share) * len(scene), other, scene)


def lit(scene, colour=DAY, seed=0, electrons=50_000):
    image = scene * np.array(light_of(colour)) / light_of(colour).g
    noise = np.random.default_rng(seed).standard_normal(image.shape) * np.sqrt(image / electrons)
    return (image + noise).clip(0, 0.99).astype(np.float32)


def blocks(scene, colour=DAY, seed=0, electrons=50_000):
    return BlockImage.of(lit(scene, colour, seed, electrons)).blocks


def reading(colour, confidence=0.8):
    return Reading.of(Estimate(light_of(colour), None, None, confidence))


def evidence(scene, colour=DAY, error_deg=0, confidence=0.8, seed=0):
    """A view, and an estimate of its light that is off by a given (complex) number of degrees."""
    return Evidence(blocks(scene, colour, seed), reading(colour + error_deg * DEGREE, confidence))


def apart_deg(first, second):
    return abs(first - second) / DEGREE
