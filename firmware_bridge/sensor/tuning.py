"""What white balance needs from a libcamera tuning file."""

from __future__ import annotations

from typing import Annotated

import msgspec

COMPACT_GRID = (12, 16)  # rows, columns: the Pi 4's, and our built-in profiles'
ZONES = {"vc4": COMPACT_GRID, "pisp": (32, 32)}  # of each ISP's statistics and shading tables
SHADING_GRIDS = {rows * columns: (rows, columns) for rows, columns in ZONES.values()}
GREY_WORLD_K = 4500.0  # the temperature that libcamera reports when it has no curve to go by

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Finite = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
Level = Annotated[int, msgspec.Meta(ge=0, lt=32768)]


def platform_for(target: object) -> str:
    """libcamera's name for the ISP: "pisp" on a Pi 5, "vc4" before."""
    return "pisp" if target == "pisp" else "vc4"


class _Section(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class Prior(_Section, frozen=True):
    lux: Finite
    prior: tuple[Finite, ...]  # kelvin, log likelihood, kelvin, ...

    def __post_init__(self) -> None:
        if not self.prior or len(self.prior) % 2:
            raise ValueError("a prior needs pairs of kelvin and likelihood")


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
    lo: Finite
    hi: Finite


class Awb(_Section, frozen=True):
    """The section `rpi.awb`, or `rpi.nn.awb` in its place."""

    bayes: int = 1
    ct_curve: tuple[Positive, ...] = ()  # kelvin, R/G, B/G, kelvin, ...
    sensitivity_r: Positive = 1.0
    sensitivity_b: Positive = 1.0
    priors: tuple[Prior, ...] = ()
    modes: dict[str, KelvinRange] = {}
    transverse_pos: Positive = 0.01
    transverse_neg: Positive = 0.01
    enabled: bool = True  # without an enabled section, libcamera takes no colour gains

    @property
    def is_calibrated(self) -> bool:
        """A NoIR tuning may carry a copy of the filtered camera's curve; its grey world gives it away."""
        return bool(self.bayes and len(self.ct_curve) > 3)

    @property
    def uses_curve(self) -> bool:
        """Whether libcamera itself does. Short of any of these, it falls back on the grey world."""
        return bool(self.is_calibrated and self.priors and self.modes)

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
    luminance_strength: Finite = 1.0
    default_ct: Finite = GREY_WORLD_K  # chooses the tables when there is no AWB section
    adaptive: bool = True  # whether libcamera bends the tables to suit the scene

    def __post_init__(self) -> None:
        tables = [entry.table for entry in self.calibrations_Cr + self.calibrations_Cb]
        for table in [*tables, self.luminance_lut] if self.luminance_lut else tables:
            if len(table) not in SHADING_GRIDS:
                raise ValueError(f"a shading table has {len(table)} values instead of 16×12 or 32×32")


class Ccm(_Section, frozen=True):
    ct: Finite
    ccm: Annotated[tuple[Finite, ...], msgspec.Meta(min_length=9, max_length=9)]


class Ccms(_Section, frozen=True):
    """The section `rpi.ccm`: from balanced sensor RGB to linear sRGB."""

    ccms: tuple[Ccm, ...] = ()


class Contrast(_Section, frozen=True):
    """The section `rpi.contrast`. Its curve takes the place of sRGB's in every picture that the ISP makes."""

    gamma_curve: tuple[Finite, ...] = ()  # linear, encoded, linear, ...; on the 16-bit scale

    def __post_init__(self) -> None:
        if len(self.gamma_curve) % 2:
            raise ValueError("gamma_curve needs pairs of numbers")


class BlackLevel(_Section, frozen=True):
    black_level: Level = 4096
    black_level_r: Level | None = None
    black_level_g: Level | None = None
    black_level_b: Level | None = None

    @property
    def levels(self) -> tuple[float, ...]:
        """R, Gr, Gb and B."""
        own = self.black_level_r, self.black_level_g, self.black_level_g, self.black_level_b
        return tuple(float(self.black_level if level is None else level) for level in own)


class Tuning(_Section, frozen=True):
    """The sections that we read, under libcamera's names."""

    awb: Awb = msgspec.field(name="rpi.awb")
    alsc: Alsc = msgspec.field(name="rpi.alsc", default=Alsc(adaptive=False))
    ccm: Ccms = msgspec.field(name="rpi.ccm", default=Ccms())
    black: BlackLevel = msgspec.field(name="rpi.black_level", default=BlackLevel())
    contrast: Contrast = msgspec.field(name="rpi.contrast", default=Contrast())
    target: str = "bcm2835"

    @property
    def platform(self) -> str:
        return platform_for(self.target)

    def shading_k(self, light_k: float) -> float:
        """The temperature by which the ISP chooses its tables, under a light of this one."""
        if self.awb.uses_curve:
            return light_k
        return GREY_WORLD_K if self.awb.enabled else self.alsc.default_ct
