from dataclasses import replace

import cv2
import numpy as np
import pytest

from firmware_bridge.colour import Gains
from firmware_bridge.frames.rendering import render, to_srgb8
from firmware_bridge.region import Region
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.world import View
from tests.photographs import SENSOR, view


@pytest.mark.parametrize("name", ["SRGGB10_CSI2P", "SGRBG12", "GBRG_PISP_COMP1", "SBGGR16"])
def test_the_kernel_agrees_with_opencvs_demosaicing(name):
    gains, kelvin = view().light.gains, SENSOR.temperature_and_tint(view().light)[0]
    frame = Imager(SENSOR).expose(View(view().image * 0.5, view().light), Mode((320, 240), name, hflip=True))
    mosaic = np.ascontiguousarray(frame.unpacked()) << 16 - frame.layout.bits
    rgb = cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{frame.layout.order}2RGB")).astype(float)
    lens = cv2.resize(frame.shading(SENSOR, kelvin), frame.size)
    reference = to_srgb8((rgb - 4096) / (frame.white - 4096) * lens, gains, SENSOR.to_srgb(kelvin), 0.9)
    crop = Region(0.1, 0.2, 0.7, 0.6)
    ours = render(replace(frame, crop=crop), SENSOR, gains, 0.9).astype(int)
    assert abs(ours - reference[crop.slices(240, 320)]).max() <= 2


def test_what_the_sensor_clipped_stays_white_when_the_picture_is_darkened():
    frame = Imager(SENSOR, noise=0).expose(View(np.full((8, 8, 3), 50.0), view().light), Mode((64, 48)))
    assert render(frame, SENSOR, Gains(2, 1.6), 0.7).min() >= 254
