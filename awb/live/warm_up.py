"""Compiling the live loop's kernels, or loading them from Numba's cache, before a camera is waiting."""

from functools import cache

import numpy as np

from awb.control.tracking.comparison import Comparison
from awb.control.tracking.view import BlockImage
from awb.estimation.estimator import Estimator
from awb.estimation.thumbnail import make_thumbnail
from awb.scenes.views import SHAPE, view_differences
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import Region
from firmware_bridge.sensor import Sensor


@cache
def warm_up() -> None:
    """Each step is called directly, since which of them a tracker takes depends on the picture."""
    sensor = Sensor.named("imx708")
    ramps = np.resize(np.arange(60, 119, dtype=np.uint8), (192, 1024))  # fills a whole thumbnail
    frame = RawFrame(ramps, "SRGGB8", (1024, 192))
    frame.sample(sensor, Region(0, 0, 0.01, 0.1))  # a narrow area is read by other kernels
    cells = make_thumbnail(frame, sensor)
    Estimator(sensor).estimate(cells)
    blocks = BlockImage.of(cells).blocks
    Comparison(blocks, blocks).glance()
    scene = np.zeros(SHAPE, np.float32)
    view_differences(scene, scene[None])
