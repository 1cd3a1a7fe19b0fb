"""Which camera to open, and how. Importing this is quick: cameras are imported when one is opened."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from firmware_bridge.errors import CameraError, InputError

if TYPE_CHECKING:
    from firmware_bridge.image_files import ReadOptions
    from firmware_bridge.video import VideoCamera

MIN_SIDE, MAX_SIDE = 64, 16384


class CameraSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    source: str | int = "0"  # a Pi camera's number, "sim", or a folder or file to replay
    size: tuple[int, int] | None = None  # of pictures and video
    frame_rate: float | None = None
    hflip: bool = False
    vflip: bool = False
    controls: dict[str, Any] = {}  # libcamera's, such as ExposureTime; only a Pi camera has them
    tuning: str | None = None  # the path of a libcamera tuning file
    sensor: str | None = None  # or the name of a tuning, such as "imx219_noir"
    loop: bool = False  # whether a replay starts again at its end
    still: bool = False  # full resolution and long exposures, rather than video

    def __post_init__(self) -> None:
        if self.size and not all(MIN_SIDE <= side <= MAX_SIDE and side % 2 == 0 for side in self.size):
            raise InputError(
                f"a picture's width and height must be even, from {MIN_SIDE} to {MAX_SIDE}, "
                f"not {self.size[0]}×{self.size[1]}"
            )
        if self.frame_rate is not None and not 0 < self.frame_rate < math.inf:
            raise InputError(f"a frame rate must be above zero, not {self.frame_rate:g}")


def open_camera(settings: CameraSettings, read_options: ReadOptions | None = None) -> VideoCamera:
    """The camera, ready to start. `read_options` describe replayed files that don't describe themselves."""
    source = str(settings.source).strip()
    if source.isdecimal():
        try:
            from firmware_bridge.pi.owned import PiCamera
        except (ImportError, ValueError) as error:  # ValueError: it was built for another NumPy
            raise CameraError(
                f"picamera2 can't be imported ({error}): on a Pi, install python3-picamera2 with apt and "
                "use a venv with --system-site-packages; elsewhere, use --camera sim"
            ) from error
        return PiCamera(int(source), settings)

    from firmware_bridge.sensor import Sensor

    sensor = Sensor.from_tuning(settings.tuning) if settings.tuning else settings.sensor
    if source.lower() == "sim":
        from firmware_bridge.simulator.camera import showroom

        return showroom(sensor if isinstance(sensor, Sensor) else Sensor.named(sensor or "imx708"), settings)
    if not (path := Path(source).expanduser()).exists():
        raise InputError(f"there is no camera {source!r}: give a number, sim, or a folder of raw files")

    from dataclasses import replace

    from firmware_bridge.image_files import ReadOptions
    from firmware_bridge.replay import FRAME_RATE, ReplayCamera

    options = read_options or ReadOptions()
    return ReplayCamera(
        path,
        replace(options, sensor=sensor or options.sensor),
        loop=settings.loop,
        frame_rate=settings.frame_rate or FRAME_RATE,
        picture_size=settings.size,
    )
