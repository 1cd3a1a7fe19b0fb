"""picamera2's requests as Captures, read in place."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from picamera2 import MappedArray

from firmware_bridge.cameras.interface import Capture
from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import WHOLE, Region

NO_RAW_STREAM = "the camera's configuration has no raw stream: remove raw=None from it"
SENSOR_HDR = (
    "the sensor's own HDR mode is on, so its raw frames are not linear: "
    "turn it off with picamera2.devices.imx708.IMX708().set_sensor_hdr_mode(False)"
)

_SENSOR_HDR_SIZE, _SENSOR_HDR_MIN_FRAME_US = (2304, 1296), 1e6 / 32  # as libcamera recognises it

Rectangle = tuple[int, int, int, int]


class FrameReader:
    """Whatever changes only with the configuration or the crop is worked out once."""

    def __init__(self, picam2: Any) -> None:
        self._picam2 = picam2
        self._key: object = None
        self._layout: dict[str, Any] = {}
        self._problem = ""
        self._hdr_channels: deque[int] = deque(maxlen=4)

    def read(self, request: Any, deliver: Callable[[Capture], None]) -> None:
        metadata = request.get_metadata()
        if self._is_longer_exposure(metadata.get("HdrChannel", 0)):
            return None
        if (key := (request.configure_count, metadata.get("ScalerCrop"))) != self._key:
            self._describe(request.config, key[1])
            self._key = key
        timestamp_ns, lux = metadata.get("SensorTimestamp") or time.monotonic_ns(), metadata.get("Lux")
        time_s, gains, problem = timestamp_ns / 1e9, applied_gains(metadata), self._problem
        if not problem:
            with MappedArray(request, "raw", write=False) as mapped:
                try:
                    raw = RawFrame(
                        mapped.array,
                        black_levels=metadata.get("SensorBlackLevels"),
                        temperature_k=metadata.get("ColourTemperature"),
                        **self._layout,
                    )
                except InputError as error:
                    problem = str(error)
                else:
                    try:
                        return deliver(Capture(time_s, raw, gains, lux))
                    finally:
                        del vars(raw)[
                            "buffer"
                        ]  # or a listener that keeps the frame would break a mode switch
        return deliver(Capture(time_s, None, gains, lux, problem))

    def _is_longer_exposure(self, channel: int) -> bool:
        """Multi-exposure HDR alternates exposures. The shortest clips least, and alone it is a steady view."""
        self._hdr_channels.append(channel)
        return channel > min(self._hdr_channels)

    def _describe(self, config: dict[str, Any], scaler_crop: Rectangle | None) -> None:
        raw, properties = config["raw"], self._picam2.camera_properties
        self._problem = NO_RAW_STREAM if raw is None else SENSOR_HDR if self._is_sensor_hdr(raw) else ""
        if self._problem:
            return
        # A transform is relative to the upright picture, and most modules are mounted upside down.
        upside_down, transform = properties.get("Rotation") == 180, config["transform"]
        covered = properties.get("ScalerCropMaximum")
        active = next(iter(properties.get("PixelArrayActiveAreas", ())), None)
        self._layout = {
            "format": raw["format"],
            "size": raw["size"],
            "crop": _fractions(scaler_crop, covered),
            "sensor_area": _fractions(covered, active and (0, 0, *active[2:])),
            "hflip": bool(transform.hflip) != upside_down,
            "vflip": bool(transform.vflip) != upside_down,
        }

    def _is_sensor_hdr(self, raw: dict[str, Any]) -> bool:
        return bool(
            self._picam2.camera_properties["Model"].startswith("imx708")
            and raw["size"] == _SENSOR_HDR_SIZE
            and self._picam2.camera_controls["FrameDurationLimits"][0] > _SENSOR_HDR_MIN_FRAME_US
        )


def applied_gains(metadata: dict[str, Any]) -> Gains | None:
    red, blue = metadata.get("ColourGains", (0, 0))
    return Gains(red, blue) if red > 0 and blue > 0 else None


def _fractions(inner: Rectangle | None, outer: Rectangle | None) -> Region:
    """The part of `outer` that `inner` covers; all of it, if either is unknown or they don't meet."""
    if not inner or not outer or inner == outer or 0 in outer[2:]:
        return WHOLE
    left, top = ((inner[i] - outer[i]) / outer[i + 2] for i in (0, 1))
    right, bottom = min(left + inner[2] / outer[2], 1.0), min(top + inner[3] / outer[3], 1.0)
    left, top = max(left, 0.0), max(top, 0.0)
    return Region(left, top, right - left, bottom - top) if right > left and bottom > top else WHOLE
