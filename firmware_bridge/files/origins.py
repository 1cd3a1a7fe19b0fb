"""Which calibration a stored mosaic needs, and which part of the lens it saw."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from firmware_bridge.errors import InputError
from firmware_bridge.files.options import ReadOptions
from firmware_bridge.frames.interface import Frame
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.sensor import Sensor, lookup, modes

EARLIER_PI = (
    "a DNG of under 16 bits is taken to be from a Pi 4 or earlier: "
    "say so with --platform vc4, or give --platform pisp for a Pi 5"
)


class UnknownSensorError(InputError):
    """A Pi's file names no sensor that we have a tuning for. Its pixels are at hand all the same."""

    def __init__(self, path: Path, name: str | None, frame: Frame | None = None) -> None:
        super().__init__(
            f"{path} is from the sensor {name}, which has no tuning here: add --tuning with libcamera's {name}.json"
            if name
            else f"{path} is a Pi's file that names no sensor: add --sensor, such as --sensor imx708"
        )
        self.path, self.name, self.frame = path, name, frame

    def __reduce__(self) -> tuple[type, tuple[Path, str | None]]:
        return type(self), (self.path, self.name)


class Placed(NamedTuple):
    frame: RawFrame
    notes: tuple[str, ...]


def given_sensor(options: ReadOptions, platform: str | None = None) -> Sensor | None:
    """`platform` is what the file suggests."""
    if isinstance(options.sensor, str):
        return Sensor.named(options.sensor, options.platform or platform)
    return options.sensor


def pi_sensor(path: Path, name: str | None, platform: str, frame: Frame, options: ReadOptions) -> Sensor:
    """The user's, or else the one that the file names."""
    if sensor := given_sensor(options, platform):
        return sensor
    if not name:
        raise UnknownSensorError(path, None, frame)
    try:
        return Sensor.named(name, options.platform or platform)
    except lookup.NoSuchTuningError:
        raise UnknownSensorError(path, name, frame) from None


def placed(frame: RawFrame, sensor: Sensor, name: str | None) -> Placed:
    """With its sensor area and flips. `name` is the camera's, from the user or the file, if either gave one."""
    if sensor.tuning is None:
        return Placed(frame, ())
    # A tuning's contents say more than its file's name, and some sizes belong to one sensor alone.
    candidates = modes.chips_with(frame.size)
    name = name or modes.chip_tuned_by(sensor.tuning, frame.size) or lookup.sensor_in_model(sensor.name)
    name = name or (candidates[0] if len(candidates) == 1 else "")
    area, _, hflip, vflip, _ = modes.framing_of(name, frame.size, frame.layout.order)
    doubt = (
        f"some sensors crop the view at {frame.size[0]}×{frame.size[1]}, and this one is taken not to: "
        "add --sensor beside --tuning to name it"
    )
    notes = (doubt,) if not name and modes.is_cropped_somewhere(frame.size) else ()
    return Placed(replace(frame, sensor_area=area, hflip=hflip, vflip=vflip), notes)
