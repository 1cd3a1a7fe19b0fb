"""Raw frames to gains, and the live loop's share of that."""

import os
from dataclasses import replace
from functools import cache
from itertools import count, cycle, islice
from pathlib import Path

import cv2
import numpy as np

import awb
from awb.estimation.thumbnail import make_thumbnail
from firmware_bridge.cameras.interface import Capture
from firmware_bridge.simulator.camera import SimulatedCamera
from firmware_bridge.simulator.imager import Imager, Mode
from tests.benchmarks.harness import Row, over, seconds, versus
from tests.libcamera_stand_in import plug_in
from tests.photographs import SENSOR, real_scenes, studio, view

FORMATS = ("SRGGB10_CSI2P", "SRGGB12_CSI2P", "SRGGB10", "SRGGB16", "SRGGB8", "RGGB_PISP_COMP1")
BINNED, FULL = (2304, 1296), (4608, 2592)
COLD_BYTES = 128 << 20  # of buffers in rotation, so that none is left in any cache, as a camera's never is


@cache
def varied_views():
    """Twelve photographs under three lights, or without AWB_DATA the simulator's scenes."""
    data = os.environ.get("AWB_DATA")
    scenes = real_scenes(Path(data), 12) if data else ("temple", "flower", "chart", "patches") * 3
    return [studio().view(*each) for each in zip(scenes, cycle(("tungsten", "fluorescent", "daylight")))]


def frames(name, size=BINNED, views=None):
    imager = Imager(SENSOR)
    shots = cycle([imager.expose(each, Mode(size, name)) for each in views or [view("tungsten")] * 3])
    return [
        replace(shot, buffer=shot.buffer.copy())
        for shot in islice(shots, COLD_BYTES // next(shots).buffer.size)
    ]


def numpy_grey_world(frame):
    """Unpack, then take the channel means: the usual recipe. For COMP1, picamera2 does the unpacking."""
    (width, height), data = frame.size, frame.buffer[:, : frame.layout.row_bytes(frame.size[0])]
    if frame.format.endswith("COMP1"):
        pixels = picamera2_helpers().decompress(frame.buffer).view(np.uint16)
    elif frame.format.endswith("10_CSI2P"):
        groups = data.reshape(height, -1, 5).astype(np.uint16)
        pixels = np.empty((height, width), np.uint16)
        for i in range(4):
            pixels[:, i::4] = groups[..., i] << 2 | groups[..., 4] >> 2 * i & 3
    elif frame.format.endswith("12_CSI2P"):
        groups = data.reshape(height, -1, 3).astype(np.uint16)
        pixels = np.empty((height, width), np.uint16)
        for i in range(2):
            pixels[:, i::2] = groups[..., i] << 4 | groups[..., 2] >> 4 * i & 15
    else:
        pixels = data if frame.layout.bits == 8 else data.view(np.uint16)
    black = frame.black_levels[0] / 2 ** (16 - frame.layout.bits)
    r, gr, gb, b = (pixels[y::2, x::2].mean() - black for y in (0, 1) for x in (0, 1))
    return (gr + gb) / 2 / r, (gr + gb) / 2 / b


@cache
def picamera2_helpers():
    return plug_in("pisp").request.Helpers(None)


def opencv(rgb, dtype=np.uint16):
    balancer, white = cv2.xphoto.createLearningBasedWB(), np.iinfo(dtype).max
    balancer.setRangeMaxVal(white)
    balancer.setHistBinNum(64)
    bgr = np.ascontiguousarray(rgb[..., ::-1] * white, dtype)
    return lambda: balancer.extractSimpleFeatures(bgr)


def run():
    cv2.setNumThreads(1)
    estimator, half = awb.Estimator(SENSOR), cv2.resize(view("tungsten").image, (1152, 648))
    for name in FORMATS:
        raw = frames(name, views=varied_views())
        estimate = over(raw, estimator.estimate)
        (ours, learned), (grey,) = (
            seconds(estimate, opencv(half), budget_s=2),
            seconds(over(raw, numpy_grey_world)),
        )
        yield Row(f"2304×1296 {name} to gains", ours, "OpenCV, 1152×648 uint16", learned, "≥ 20×")
        yield Row(f"2304×1296 {name} to gains", ours, "NumPy grey world", grey)

    raw = frames(FORMATS[0])
    estimate = over(raw, estimator.estimate)
    yield versus(
        f"2304×1296 {FORMATS[0]} to gains", estimate, "OpenCV, 1152×648 uint8", opencv(half, np.uint8)
    )
    full = over(frames(FORMATS[0], FULL), estimator.estimate)
    yield versus(f"4608×2592 {FORMATS[0]} to gains", full, "ours at 2304×1296", estimate, "≥ 0.67×")
    yield versus(
        "1152×648 float array to gains", lambda: estimator.estimate(half), "OpenCV, uint16", opencv(half)
    )

    thumbnails = [make_thumbnail(frame, SENSOR) for frame in raw]
    for what, images in (("64×48 thumbnails", thumbnails), ("2304×1296 raw frames", raw)):
        controller, clock = awb.Controller(estimator), count()
        update = over(images, lambda image, c=controller, t=clock: c.update(image, next(t) / 30))
        yield versus(
            f"`Controller.update`, steady {what}",
            update,
            "a full estimate",
            over(images, estimator.estimate),
            "≥ 2×",
        )

    with awb.Balance(SimulatedCamera(view(), SENSOR)) as balance:
        balance._arrived.set = lambda: None  # the worker would compete for the core
        for name, size in (
            (FORMATS[0], BINNED),
            (FORMATS[-1], BINNED),
            (FORMATS[0], (1536, 864)),
            (FORMATS[-1], (1536, 864)),
            (FORMATS[0], FULL),
        ):
            captures = [Capture(0.0, frame) for frame in frames(name, size)]
            spare = np.empty_like(captures[0].raw.buffer)
            copy = over(captures[::-1], lambda capture, spare=spare: np.copyto(spare, capture.raw.buffer))
            task = f"Gathering in the camera's callback, {size[0]}×{size[1]} {name}"
            yield versus(task, over(captures, balance.on_frame), "one copy of the buffer", copy, "≥ 1×")
