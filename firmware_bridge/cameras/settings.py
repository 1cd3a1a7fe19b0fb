"""Which camera to open, and how."""

from __future__ import annotations

import math
from typing import Any, Literal

import msgspec

from firmware_bridge.errors import InputError

MIN_SIDE, MAX_SIDE = 64, 16384

StreamerName = Literal["camera-streamer", "mediamtx", "motion", "spyglass"]


class CameraSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    source: str | int = (
        "0"  # a Pi camera's number, "sim", a folder or file to replay, or a streamer's address
    )
    size: tuple[int, int] | None = None  # of pictures and video
    frame_rate: float | None = None
    hflip: bool = False
    vflip: bool = False
    controls: dict[str, Any] = {}  # libcamera's, such as ExposureTime; only a Pi camera has them
    tuning: str | None = None  # the path of a libcamera tuning file
    sensor: str | None = None  # or the name of a tuning, such as "imx219_noir"
    loop: bool = False  # whether a replay starts again at its end
    still: bool = False  # full resolution and long exposures, rather than video
    streamer: StreamerName | None = None  # the program that owns the camera

    def __post_init__(self) -> None:
        if not str(self.source).strip():
            raise InputError("the camera's source is empty: give a number, an address, sim, or a folder")
        if self.size and not all(MIN_SIDE <= side <= MAX_SIDE and side % 2 == 0 for side in self.size):
            raise InputError(
                f"a picture's width and height must be even, from {MIN_SIDE} to {MAX_SIDE}, "
                f"not {self.size[0]}×{self.size[1]}"
            )
        if self.frame_rate is not None and not 0 < self.frame_rate < math.inf:
            raise InputError(f"a frame rate must be above zero, not {self.frame_rate:g}")
