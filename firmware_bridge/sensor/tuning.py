"""What white balance needs from a libcamera tuning file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from firmware_bridge.errors import InputError
from firmware_bridge.support.storage import read_limited

MAX_TUNING_BYTES = 8 << 20
COMPACT_GRID = (12, 16)  # rows, columns: the Pi 4's, and our built-in profiles'
SHADING_GRIDS = {192: COMPACT_GRID, 1024: (32, 32)}

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


class _Section(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class Prior(_Section, frozen=True):
    lux: float
    prior: tuple[float, ...]  # kelvin, log likelihood, kelvin, ...


# libcamera's AwbMode, with the kelvin that Raspberry Pi's tunings give each.
_AWB_MODES = {
    1: ("incandescent", (2500, 3000)),
    2: ("tungsten", (3000, 3500)),
    3: ("fluorescent", (4000, 4700)),
    4: ("indoor", (3000, 5000)),
    5: ("daylight", (5500, 6500)),
    6: ("cloudy", (7000, 8000)),
    7: ("custom", None),
}


class KelvinRange(_Section, frozen=True):
    lo: float
    hi: float


class Awb(_Section, frozen=True):
    """The section `rpi.awb`."""

    bayes: int = 1
    ct_curve: tuple[Positive, ...] = ()  # kelvin, R/G, B/G, kelvin, ...
    sensitivity_r: Positive = 1.0
    sensitivity_b: Positive = 1.0
    priors: tuple[Prior, ...] = ()
    modes: dict[str, KelvinRange] = {}
    transverse_pos: float = 0.01
    transverse_neg: float = 0.01

    def __post_init__(self) -> None:
        kelvins = self.ct_curve[::3]
        if len(self.ct_curve) % 3 or len(kelvins) == 1 or any(a >= b for a, b in pairwise(kelvins)):
            raise ValueError("ct_curve needs two or more triples of kelvin, R/G and B/G, in rising kelvin")

    def kelvin_range(self, awb_mode: int) -> tuple[float, float] | None:
        """The lights that a value of libcamera's AwbMode allows; None for Auto, and for one that has no range."""
        name, usual = _AWB_MODES.get(awb_mode, ("", None))
        return (own.lo, own.hi) if (own := self.modes.get(name)) else usual


class ShadingTable(_Section, frozen=True):
    ct: Positive
    table: tuple[Positive, ...]


class Alsc(_Section, frozen=True):
    """The section `rpi.alsc`: lens shading."""

    calibrations_Cr: tuple[ShadingTable, ...] = ()
    calibrations_Cb: tuple[ShadingTable, ...] = ()
    luminance_lut: tuple[Positive, ...] = ()
    luminance_strength: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0

    def __post_init__(self) -> None:
        tables = [entry.table for entry in self.calibrations_Cr + self.calibrations_Cb]
        for table in [*tables, self.luminance_lut] if self.luminance_lut else tables:
            if len(table) not in SHADING_GRIDS:
                raise ValueError(f"a shading table has {len(table)} values instead of 16×12 or 32×32")


class Ccm(_Section, frozen=True):
    ct: Positive
    ccm: Annotated[tuple[float, ...], msgspec.Meta(min_length=9, max_length=9)]

    def __post_init__(self) -> None:
        if not abs(np.linalg.det(np.reshape(self.ccm, (3, 3)))) > 1e-6:
            raise ValueError("a colour matrix is singular")


class Ccms(_Section, frozen=True):
    """The section `rpi.ccm`: from balanced sensor RGB to linear sRGB."""

    ccms: tuple[Ccm, ...] = ()


class BlackLevel(_Section, frozen=True):
    black_level: Annotated[float, msgspec.Meta(ge=0, lt=32768)] = 4096


class Tuning(_Section, frozen=True):
    """The sections that we read, under libcamera's names."""

    awb: Awb = msgspec.field(name="rpi.awb")
    alsc: Alsc = msgspec.field(name="rpi.alsc", default=Alsc())
    ccm: Ccms = msgspec.field(name="rpi.ccm", default=Ccms())
    black: BlackLevel = msgspec.field(name="rpi.black_level", default=BlackLevel())
    target: str = "bcm2835"

    @property
    def platform(self) -> str:
        """libcamera's name for the ISP: "pisp" on a Pi 5, "vc4" before."""
        return "pisp" if self.target == "pisp" else "vc4"


def read_tuning(path: Path) -> Tuning:
    data = read_limited(path, MAX_TUNING_BYTES, "tuning file")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}): give a libcamera tuning file") from error
    return parse_tuning(document, str(path))


def parse_tuning(document: object, source: str) -> Tuning:
    """Read either schema: version 1 keeps its sections at the top, version 2 in a list."""
    if not isinstance(document, Mapping):
        raise InputError(f"{source} is not a JSON object: give a libcamera tuning file")
    sections: dict[str, Any] = dict(document)
    try:
        for algorithm in msgspec.convert(sections.get("algorithms", []), list[dict[str, Any]]):
            sections.update(algorithm)
        if "rpi.awb" not in sections and "rpi.nn.awb" in sections:
            sections["rpi.awb"] = sections["rpi.nn.awb"]
        if "rpi.awb" not in sections:
            raise InputError(f"{source} has no rpi.awb section: give the tuning file of a colour camera")
        return msgspec.convert(sections, Tuning, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{source} is a broken tuning file ({error}): correct or replace it") from error
