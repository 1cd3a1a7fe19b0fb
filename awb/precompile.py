"""`python -m awb.precompile`: compile every kernel into the install, so that no user ever waits for one.

Kernels are reached through the functions that call them, so that their argument types are the real ones.
"""

import numpy as np
from PIL import Image

from awb.estimation.models.paper_histograms import HistogramSettings, set_bins
from awb.estimation.thumbnail import make_thumbnail
from awb.live.warm_up import warm_up
from awb.scenes.descriptors import describe
from firmware_bridge.colour import Gains, Illuminant
from firmware_bridge.frames.rendering import raw_bands
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.isp import VirtualIsp
from firmware_bridge.simulator.world import View
from firmware_bridge.support.compiled import compilations


def precompile() -> None:
    warm_up()
    sensor, image = Sensor.named("imx708"), np.random.default_rng(0).uniform(0.1, 0.5, (96, 128, 3))
    for array in (image, image[:48, :64]):
        for floats in (np.float32, np.float64):
            thumbnail = make_thumbnail(array.astype(floats), sensor)
    set_bins(thumbnail, HistogramSettings(3, cells=256))
    describe(Image.fromarray((255 * image).astype(np.uint8)))
    for raw_format in ("SRGGB10_CSI2P", "RGGB_PISP_COMP1"):
        frame = Imager(sensor).expose(View(image, Illuminant(0.3, 0.4, 0.3)), Mode(format=raw_format))
        raw_bands(frame, sensor, Gains(2, 2), 1.0, np.arange(256, dtype=np.uint8)).whole()
        raw_bands(frame, sensor, Gains(2, 2), 1.0, np.arange(256, dtype=np.uint16)).whole()
        VirtualIsp(sensor).process(frame, None)


if __name__ == "__main__":
    precompile()
    print(f"every kernel is compiled ({compilations()} just now)")
