"""Compiling the live loop's kernels, or loading them from Numba's cache, before a camera is waiting."""

from functools import cache

import numpy as np

from awb.estimator import Estimator
from awb.scenes.views import SHAPE, view_differences
from awb.thumbnail import sample
from awb.tracking.background import Background
from awb.tracking.view import View, median
from firmware_bridge.raw_frame import RawFrame
from firmware_bridge.sensor import Sensor


def noise_frame() -> RawFrame:
    """Just large enough for a thumbnail of full size."""
    pixels = np.random.default_rng(0).integers(60, 120, (192, 1024), dtype=np.uint8)
    return RawFrame(pixels, "SRGGB8", (1024, 192))


@cache
def warm_up() -> None:
    """Each step is called directly, since which of them a tracker takes depends on the picture."""
    sensor = Sensor.named("imx708")
    sampled = sample(noise_frame(), sensor)
    Estimator(sensor).estimate(sampled.cells)
    view = View.of(sampled.cells)
    background = Background(view.blocks)
    background.compare(view)
    background.absorb(view)
    median(view.colours)
    scene = np.zeros(SHAPE, np.float32)
    view_differences(scene, scene[None])
