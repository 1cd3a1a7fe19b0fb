"""Compiling the live loop's kernels, or loading them from Numba's cache, before a camera is waiting."""

from functools import cache

import numpy as np

from awb.controller import Controller
from awb.estimator import Estimator
from firmware_bridge.raw_frame import RawFrame
from firmware_bridge.sensor import Sensor


@cache
def warm_up() -> None:
    """Run frames of noise through a controller: a view, the same again, and one with a part changed."""
    controller = Controller(Estimator(Sensor.named("imx708")))
    pixels = np.random.default_rng(0).integers(60, 120, (64, 128), dtype=np.uint8)
    for second in range(3):
        pixels[:8] += 40 * (second == 2)
        controller.update(RawFrame(pixels, "SRGGB8", (128, 64)), time_s=10.0 * second)
