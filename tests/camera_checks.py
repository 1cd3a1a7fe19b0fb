"""What the tests of cameras share: a listener that remembers, and ways to judge colour."""

import subprocess
from shutil import which
from typing import NamedTuple

import numpy as np
import pytest

from awb.estimation.thumbnail import make_thumbnail
from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.region import Region
from firmware_bridge.simulator.scenes import GREY_CARD
from tests.libcamera_stand_in.fixtures import wait_until

CARD = GREY_CARD.part(Region(0.2, 0.2, 0.6, 0.6))


class Seen(NamedTuple):
    capture: object
    thumbnail: object


class Watcher:
    def __init__(self, camera):
        self.sensor, self.frames, self.overrides = camera.sensor, [], []
        camera.watch(self)

    def on_frame(self, capture):
        self.frames.append(Seen(capture, capture.raw and make_thumbnail(capture.raw, self.sensor)))

    def on_override(self, gains):
        self.overrides.append(gains)

    def next(self, count=1):
        """The last of the next `count` frames."""
        wanted = len(self.frames) + count
        wait_until(lambda: len(self.frames) >= wanted)
        return self.frames[wanted - 1]


def mean_colour(image, region=CARD):
    return image[region.slices(*image.shape[:2])][..., :3].mean(axis=(0, 1))


def cast_deg(picture, region=CARD):
    """How far from grey a part of a picture is."""
    return float(angle_deg(mean_colour(np.asarray(picture), region), (1, 1, 1)))


def gap_deg(gains, light):
    """The angle between the light that `gains` cancel and another."""
    return float(angle_deg(Gains(*gains).illuminant, light))


def require_ffmpeg():
    if not which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")


def decoded(path):
    """Every frame of a video as 160×120 RGB, by way of the ffmpeg program."""
    require_ffmpeg()
    options = ["-fps_mode", "passthrough", "-s", "160x120", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    done = subprocess.run(["ffmpeg", "-v", "error", "-i", f"file:{path}", *options], capture_output=True)
    assert done.returncode == 0, done.stderr
    return np.frombuffer(done.stdout, np.uint8).reshape(-1, 120, 160, 3)
