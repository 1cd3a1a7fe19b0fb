"""The control loop on a streamer's pictures, stepped in simulated time."""

import numpy as np

from awb.config import Config
from awb.live.loop import Loop
from awb.validation import convert
from firmware_bridge.cameras.streamers.camera import StreamerCamera
from firmware_bridge.cameras.streamers.programs import Streamer
from firmware_bridge.frames.finished import FinishedPicture
from firmware_bridge.sensor.isp import LINEAR_LEVELS, tone_curve
from firmware_bridge.support.addresses import Address
from tests.photographs import SENSOR
from tests.streamers import LateCamera, jpeg_of

CURVE = tone_curve(SENSOR.tuning.contrast)


def as_jpeg(pixels):
    return FinishedPicture.of_jpeg(jpeg_of(pixels))


def with_saturation(factor):
    """libcamera scales the chroma of linear RGB."""

    def finish(pixels):
        linear = np.interp(np.arange(256), CURVE, LINEAR_LEVELS).astype("f4")[pixels]
        luma = (linear @ np.array([0.299, 0.587, 0.114], "f4"))[..., None]
        levels = (4095 * (luma + factor * (linear - luma)).clip(0, 1)).round().astype(int)
        return as_jpeg(CURVE.round().astype(np.uint8)[levels])

    return finish


def with_contrast(factor):
    """libcamera stretches the tone curve about its middle."""
    table = ((np.arange(256) - 127.5) * factor + 127.5).clip(0, 255).round().astype(np.uint8)
    return lambda pixels: as_jpeg(table[pixels])


class StreamerRig(Streamer):
    """`finish` makes a picture of the ISP's pixels."""

    def __init__(self, view, delay_s=0.1, finish=as_jpeg, size=(256, 192), **config):
        self.time_s, self._finish = 0.0, finish
        self.late = LateCamera(view, delay_s, size, lambda: self.time_s)
        self.camera = StreamerCamera(self, Address.parse("http://rig"), SENSOR)
        self.loop = Loop(
            self.camera, convert({"camera": {"streamer": "spyglass"}} | config, Config), remember=False
        )
        self.loop.start()

    def _send(self, red, blue):
        self.late.write(red, blue)

    def run(self, seconds):
        """Times, and the lights that the camera's real gains cancel at each."""
        times, lights, end_s = [], [], self.time_s + seconds
        while self.time_s < end_s:
            wait_s = self.camera.step(self._finish(self.late.pixels()), self.time_s)
            times.append(self.time_s), lights.append(self.late.gains.illuminant)
            self.time_s += wait_s
        return np.array(times), np.array(lights)
