"""Controls other than colour, laid over the owner's own for a while and then undone."""

from __future__ import annotations

import math
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from firmware_bridge.errors import InputError

_OURS = ("ColourGains", "ColourTemperature", "AwbEnable", "AwbMode")
_AUTOMATIC = {"ExposureTime": 0, "AnalogueGain": 0.0, "AeEnable": True}
_LENGTHS = {"FrameDurationLimits": 2, "ScalerCrop": 4, "ColourCorrectionMatrix": 9}
_DURATIONS = "FrameDurationLimits"


def check_names(controls: Mapping[str, Any], ranges: Mapping[str, Any]) -> None:
    known = [*ranges, "FrameRate"]
    for name, value in controls.items():
        if name in _OURS:
            raise InputError(
                f"the camera control {name} would fight the white balance: choose a mode instead"
            )
        if name not in known:
            nearest = get_close_matches(name, known, 1, 0)[0]
            raise InputError(f"this camera has no control {name!r}: the nearest is {nearest}")
        if isinstance(value, str) or (name == "FrameRate" and not value):
            raise InputError(
                f"the camera control {name} can't be {value!r}: give a number in its range, unquoted"
            )


class OtherControls:
    def __init__(self, picam2: Any) -> None:
        self._picam2 = picam2
        self._ranges = picam2.camera_controls  # a camera that is closed no longer tells
        self._theirs: dict[str, Any] = {}  # what the owner has set since it last configured the camera
        self.in_force: dict[str, Any] = {}  # every control that we have touched, with its present value
        self._laid: dict[str, Any] = {}

    def checked(self, controls: Mapping[str, Any]) -> dict[str, Any]:
        """As libcamera's types. A value of another type would end picamera2's event loop."""
        check_names(controls, self._ranges)
        values = {name: self._typed(name, value) for name, value in controls.items()}
        if "FrameRate" in values:
            values[_DURATIONS] = (round(1e6 / values.pop("FrameRate")),) * 2
        for name in values:
            if self._beneath(name) is None:
                raise InputError(f"{name} has no default to go back to: give it one under [camera.controls]")
        shortest, longest = self._beneath(_DURATIONS)
        if _DURATIONS not in values and values.get("ExposureTime", 0) > longest:  # or it would be cut short
            values[_DURATIONS] = shortest, values["ExposureTime"]
        return values

    def lay(self, controls: Mapping[str, Any]) -> bool:
        """These take the place of the last ones. Returns whether anything changed."""
        values = self.checked(controls) if controls else {}
        news = {name: self._beneath(name) for name in self._laid} | values
        news = {k: v for k, v in news.items() if v != self._laid.get(k, self._beneath(k))}
        self._laid = values
        self._send(news)
        return bool(news)

    def notice(self, controls: Any) -> None:
        """Call with picamera2's pending controls, before it sends them."""
        for name in tuple(controls._controls):
            if name not in _OURS and (value := vars(controls)[name]) != self.in_force.get(name):
                self._theirs[name] = value

    def configured(self) -> None:
        """picamera2 has dropped what was pending, and will send the configuration's own controls."""
        self._ranges = self._picam2.camera_controls
        self._send(self._laid)

    def _send(self, controls: dict[str, Any]) -> None:
        if controls and self._picam2.is_open:
            with self._picam2.request_lock:
                self.in_force = self.in_force | controls
                self._picam2.controls.set_controls(controls)

    def _beneath(self, name: str) -> Any:
        configured = (self._picam2.camera_config or {}).get("controls", {})
        configured = configured if isinstance(configured, dict) else configured.make_dict()
        if name == _DURATIONS and name not in self._theirs and (rate := configured.get("FrameRate")):
            return (round(1e6 / rate),) * 2
        least, most, default = self._ranges[name]
        default = (least, most) if name == _DURATIONS else _AUTOMATIC.get(name, default)
        return self._theirs.get(name, configured.get(name, default))

    def _typed(self, name: str, value: Any) -> Any:
        least = 1.0 if name == "FrameRate" else self._ranges[name][0]
        kind = float if isinstance(least, float) else bool if isinstance(least, bool) else int
        numbers, length = value if isinstance(value, list | tuple) else [value], _LENGTHS.get(name, 1)
        lowest = {"FrameRate": 1e-3, "ExposureTime": 0, "AnalogueGain": 0}.get(name, -math.inf)
        if len(numbers) != length or not all(lowest <= n and abs(n) < 2**31 for n in numbers):
            wanted = f"{length} numbers" if length > 1 else "one number in the camera's range"
            raise InputError(f"the camera control {name} can't be {value}: give {wanted}")
        return tuple(map(kind, numbers)) if length > 1 else kind(numbers[0])
