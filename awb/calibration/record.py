"""What a tuning file says of how we made it. libcamera ignores this part."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

from firmware_bridge.errors import InputError

KEY = "pi-awb"
FORMAT_VERSION = 1

Part = Literal["shading", "matrix", "white"]
Target = Literal["field", "chart"]


class Step(msgspec.Struct, frozen=True, kw_only=True):
    """One calibration under one lamp."""

    target: Target
    time: str = ""
    version: str = ""  # of pi-awb
    files: tuple[str, ...] = ()
    frames: int
    temperature_k: float  # by which libcamera will choose tables and matrices under that lamp
    gains: tuple[float, float]  # that make the target neutral
    changed: tuple[Part, ...]
    before: dict[str, float]
    after: dict[str, float]
    edition: str | None = None  # of a chart

    def in_words(self) -> str:
        before, after = self.before, self.after
        if self.target == "field":
            return (
                f"the colour strayed by up to {before['colour_deg']:.2f}°, and now by {after['colour_deg']:.2f}°; "
                f"the brightness by {before['brightness_percent']:.1f}%, and now by {after['brightness_percent']:.1f}%"
            )
        if "matrix" not in self.changed:
            return (
                f"the colour error (ΔE2000) is {before['delta_e']:.2f}, and a new matrix would be no better"
            )
        return (
            f"the colour error (ΔE2000 of patches left out of the fit) was {before['delta_e']:.2f}, "
            f"and is now {after['delta_e']:.2f}, with {after['noise_gain'] / before['noise_gain']:.2f} times the noise"
        )


class Record(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    sensor: str
    started_from: str
    lamps: dict[Part, tuple[float, ...]] = {}  # the temperatures at which each part was measured
    steps: tuple[Step, ...] = ()


def record_in(document: dict[str, Any], source: str) -> Record | None:
    if KEY not in document:
        return None
    try:
        record = msgspec.convert(document[KEY], Record, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f'the "{KEY}" part of {source} is damaged ({error}): restore or remove it'
        ) from error
    if record.format_version > FORMAT_VERSION:
        raise InputError(f"{source} was calibrated by a later pi-awb: upgrade to add to it")
    return record
