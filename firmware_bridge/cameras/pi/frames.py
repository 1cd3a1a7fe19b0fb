"""picamera2's requests as Captures, read in place."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from firmware_bridge.cameras.interface import Capture
from firmware_bridge.cameras.pi.buffers import mapped, picture_cells
from firmware_bridge.cameras.pi.lift import Lift
from firmware_bridge.cameras.pi.versions import libcamera_version
from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.shading import NO_LIFT

NO_RAW_STREAM = "the camera's configuration has no raw stream: remove raw=None from it"
SENSOR_HDR = (
    "the sensor's own HDR mode is on, so its raw frames are not linear: "
    "turn it off with picamera2.devices.imx708.IMX708().set_sensor_hdr_mode(False)"
)

_SENSOR_HDR_SIZE, _SENSOR_HDR_MIN_FRAME_US = (2304, 1296), 1e6 / 32  # as libcamera recognises it
_HAS_TRUE_LUX = (0, 6, 0)  # an earlier libcamera forgets that binning makes some sensors more sensitive

Rectangle = tuple[int, int, int, int]


class FrameReader:
    """Whatever changes only with the configuration or the crop is worked out once."""

    def __init__(self, picam2: Any, sensor: Sensor) -> None:
        self._picam2, self._sensor = picam2, sensor
        self._lift = Lift(sensor.tuning)
        self._lux_is_true, self._lux_excess = libcamera_version(picam2) >= _HAS_TRUE_LUX, 1.0
        self._key: tuple[int, Rectangle | None] | None = None
        self._rows = self._stride = 0
        self._layout: dict[str, Any] = {}
        self._problem = ""
        self._hdr_channels: deque[int] = deque(maxlen=4)

    def read(self, request: Any, deliver: Callable[[Capture], None]) -> None:
        metadata = request.get_metadata()
        if self._is_longer_exposure(metadata.get("HdrChannel", 0)):
            return None
        if (key := (request.configure_count, metadata.get("ScalerCrop"))) != self._key:
            self._describe(request.config, key[1])
            if self._key is None or key[0] != self._key[0]:
                self._lift.restart()
            self._key = key
        timestamp_ns, lux = metadata.get("SensorTimestamp") or time.monotonic_ns(), metadata.get("Lux")
        time_s, gains, lux = timestamp_ns / 1e9, applied_gains(metadata), lux and lux / self._lux_excess
        if self._problem:
            return deliver(Capture(time_s, None, gains, lux, self._problem))
        with mapped(request, "raw") as data:
            try:
                if gains and self._lift.is_due(gains):
                    self._measure_lift(request, self._frame(data, metadata, NO_LIFT), gains, metadata)
                raw = self._frame(data, metadata, self._lift.factors)
            except InputError as error:
                return deliver(Capture(time_s, None, gains, lux, str(error)))
            finally:
                del data
            try:
                return deliver(Capture(time_s, raw, gains, lux))
            finally:
                del vars(raw)["buffer"]  # or a listener that keeps the frame would break a mode switch

    def _frame(self, data: Any, metadata: dict[str, Any], lift: tuple[float, float]) -> RawFrame:
        return RawFrame(
            data[: self._rows * self._stride].reshape(-1, self._stride),
            black_levels=metadata.get("SensorBlackLevels"),
            temperature_k=metadata.get("ColourTemperature"),
            lift=lift,
            **self._layout,
        )

    def _measure_lift(self, request: Any, raw: RawFrame, gains: Gains, metadata: dict[str, Any]) -> None:
        cells, matrix = (
            raw.sample(self._sensor).shaded(self._sensor).cells,
            metadata.get("ColourCorrectionMatrix"),
        )
        self._lift.measure(
            cells, picture_cells(request, cells.shape), gains, np.reshape(matrix, (3, 3)) if matrix else None
        )

    def _is_longer_exposure(self, channel: int) -> bool:
        """Multi-exposure HDR alternates exposures. The shortest clips least, and alone it is a steady view."""
        self._hdr_channels.append(channel)
        return channel > min(self._hdr_channels)

    def _describe(self, config: dict[str, Any], scaler_crop: Rectangle | None) -> None:
        raw, properties = config["raw"], self._picam2.camera_properties
        self._problem = NO_RAW_STREAM if raw is None else SENSOR_HDR if self._is_sensor_hdr(raw) else ""
        if self._problem:
            return
        # libcamera's shading knows the application's transform, but not which way up the module is mounted.
        transform, self._rows, self._stride = config["transform"], raw["size"][1], raw["stride"]
        covered = properties.get("ScalerCropMaximum")
        active = next(iter(properties.get("PixelArrayActiveAreas", ())), None)
        if not self._lux_is_true:
            self._lux_excess = _sensitivity(properties["Model"], raw["size"][0], covered)
        self._layout = {
            "format": raw["format"],
            "size": raw["size"],
            "crop": _fractions(scaler_crop, covered),
            "sensor_area": _fractions(covered, active and (0, 0, *active[2:])),
            "hflip": bool(transform.hflip),
            "vflip": bool(transform.vflip),
        }

    def _is_sensor_hdr(self, raw: dict[str, Any]) -> bool:
        return bool(
            self._picam2.camera_properties["Model"].startswith("imx708")
            and raw["size"] == _SENSOR_HDR_SIZE
            and self._picam2.camera_controls["FrameDurationLimits"][0] > _SENSOR_HDR_MIN_FRAME_US
        )


def _sensitivity(model: str, width: int, covered: Rectangle | None) -> float:
    """Of a sensor mode, beside the full resolution's. These two sensors add up the pixels that they bin."""
    if model.startswith("imx708"):
        return 1.0 if width > 2304 else 2.0
    if model.startswith("ov64a40") and covered:
        return float(min(max(round(covered[2] / width), 1), 4))
    return 1.0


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
