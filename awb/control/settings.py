"""How to balance. The same names serve in Python, on the command line, in the configuration and in profiles."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, get_type_hints

import msgspec
from msgspec import Meta

from awb.estimation.area import CHART, Grey, Metering
from awb.validation import convert
from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError
from firmware_bridge.region import Region

if TYPE_CHECKING:
    from firmware_bridge.sensor import Sensor

# Kelvin and Duv of CIE D55, D65, a household bulb (CIE A) and a cool white tube (CIE F2).
PRESETS = {
    "daylight": (5500, 0.003),
    "cloudy": (6500, 0.003),
    "tungsten": (2856, 0.0),
    "fluorescent": (4230, 0.002),
}
TIMELAPSE_S = 300.0
FIXED_LIGHTS = ("gains", "temperature_k", "preset")

Mode = Literal["auto", "timelapse", "once", "lock"]
Preset = Literal["daylight", "cloudy", "tungsten", "fluorescent"]
Kelvin = Annotated[float, Meta(ge=1500, le=20000)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """
    >>> Settings(mode="timelapse", kelvin_range=(4000, 7000)).smoothing_s
    300.0
    """

    mode: Mode = "auto"

    # A fixed light, in one of three ways.
    gains: Gains | None = None
    temperature_k: Kelvin | None = None
    tint: Annotated[float, Meta(ge=-0.05, le=0.05)] = 0.0
    preset: Preset | None = None

    # Limits on an estimated light.
    kelvin_range: tuple[Kelvin, Kelvin] | None = None
    warmth: Annotated[float, Meta(ge=0, le=1)] = 0.0  # the share of a warm light's cast to leave in
    time_constant_s: Annotated[float, Meta(gt=0, le=86400)] | None = None
    infrared: bool = False  # no infrared filter is in place: use the grey world

    # Where to look, in fractions of the visible picture.
    region: Region | None = None
    mask: Annotated[tuple[Region, ...], Meta(max_length=64)] = ()
    grey: Grey | None = None

    # libcamera's, such as ExposureTime, over the camera's own.
    controls: dict[str, bool | int | float | tuple[int | float, ...]] = {}

    def __post_init__(self) -> None:
        sources = [name for name in (*FIXED_LIGHTS, "grey") if getattr(self, name) is not None]
        if len(sources) > 1:
            raise InputError(f"{' and '.join(sources)} each say what the light is: give only one")
        if self.gains is not None:
            Gains.checked(self.gains)
        if self.tint and self.temperature_k is None:
            raise InputError("tint goes with temperature_k: give both")
        if self.kelvin_range and not self.kelvin_range[0] <= self.kelvin_range[1] < math.inf:
            raise InputError(f"kelvin_range must go from low to high, not {list(self.kelvin_range)}")
        if self.grey == CHART:
            from awb.calibration.finding import detector_library

            detector_library()
        for region in (self.region, self.grey, *self.mask):
            if region is not None and region != CHART:
                Region.checked(region)

    @property
    def smoothing_s(self) -> float | None:
        """The time constant that overrides the tracker's own pace, if any."""
        return self.time_constant_s or (TIMELAPSE_S if self.mode == "timelapse" else None)

    @property
    def metering(self) -> Metering:
        return Metering(self.region, self.grey, self.mask, self.infrared)

    @property
    def changes(self) -> Changes:
        """Those that differ from the defaults."""
        return checked_changes(self)

    def fixed_gains(self, sensor: Sensor) -> Gains | None:
        """The gains that these settings dictate, if they do. Refuses kelvin for a sensor that has none."""
        if self.kelvin_range or self.warmth:
            sensor.illuminant_at(5500)
        if self.preset:
            return sensor.illuminant_at(*PRESETS[self.preset]).gains
        if self.temperature_k:
            return sensor.illuminant_at(self.temperature_k, self.tint).gains
        return self.gains


# Some of the settings. Unlike in Settings, one that is given its default differs from one that is left out.
if TYPE_CHECKING:
    Changes = dict[str, Any]
else:
    Changes = TypedDict("Changes", get_type_hints(Settings, include_extras=True), total=False)


def checked_changes(values: Settings | Mapping[str, Any]) -> Changes:
    return convert(values, Changes)
