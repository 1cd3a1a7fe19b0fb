"""Lights, surfaces and sensors as curves over wavelength, and the colours that they make together.

The built-in measurements come from colour-science, which is imported only when they are asked for.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np

from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError, require_extra

WAVELENGTHS_NM = np.arange(380.0, 1001.0, 5.0)  # to where silicon goes blind

_PLANCK_NM_K = 1.4388e7  # the second radiation constant
_CIE_LAMPS = ("FL", "HP", "LED")
# Narrow sources, as (peak in nm, standard deviation in nm, height) of each band.
_BANDS = {
    "low-pressure sodium": [(589, 3, 1.0)],
    "green laser": [(532, 3, 1.0)],
    "grow light": [(450, 10, 0.6), (660, 10, 1.0)],
    "greenish LED": [(450, 10, 0.8), (540, 45, 1.0), (610, 40, 0.25)],
    "infrared": [(850, 15, 1.0)],
}
_EVERYDAY_NAMES = {"fluorescent": "FL2", "warm LED": "LED-B1", "cool LED": "LED-B4", "sodium": "HP1"}


@dataclass(frozen=True, eq=False)
class Spectra:
    """Named curves over the same wavelengths. A sensor is three of them: R, G and B."""

    wavelengths_nm: Floats  # (n,), rising
    names: tuple[str, ...]
    curves: Floats  # (len(names), n)

    def __len__(self) -> int:
        return len(self.names)

    def select(self, *names: str) -> Spectra:
        """The curves of these names, in any letter case."""
        rows = {name.casefold(): row for row, name in enumerate(self.names)}
        for name in names:
            if name.casefold() not in rows:
                choices = get_close_matches(name, self.names) or self.names[:8]
                raise InputError(f"there is no spectrum named {name!r}: try {', '.join(choices)}")
        return Spectra(self.wavelengths_nm, names, self.curves[[rows[name.casefold()] for name in names]])

    def resampled(self, wavelengths_nm: Floats, *, outside: float | None = 0.0) -> Spectra:
        """Interpolate linearly. Beyond the measurements a curve is `outside`, or for None its end value."""
        curves = [np.interp(wavelengths_nm, self.wavelengths_nm, c, outside, outside) for c in self.curves]
        return Spectra(wavelengths_nm, self.names, np.array(curves))


def joined(parts: Iterable[Spectra], *, outside: float | None = 0.0) -> Spectra:
    """All the curves, over every wavelength that any of them has. See `Spectra.resampled` for `outside`."""
    parts = list(parts)
    wavelengths = _all_wavelengths(parts)
    curves = np.vstack([part.resampled(wavelengths, outside=outside).curves for part in parts])
    return Spectra(wavelengths, tuple(name for part in parts for name in part.names), curves)


def render(lights: Spectra, surfaces: Spectra, sensor: Spectra) -> Floats:
    """(lights, surfaces, 3) linear sensor RGB, on the scale of `light_colours`."""
    # Summing over every measured wavelength keeps a lamp's narrow lines from slipping between samples.
    wavelengths = _all_wavelengths([lights, surfaces, sensor])
    seen = sensor.resampled(wavelengths).curves * np.gradient(wavelengths)
    responses = lights.resampled(wavelengths).curves[:, :, None] * seen.T
    return np.asarray(surfaces.resampled(wavelengths, outside=None).curves @ responses)


def light_colours(lights: Spectra, sensor: Spectra) -> Floats:
    """(lights, 3) linear sensor RGB of a perfect white under each light."""
    white = Spectra(sensor.wavelengths_nm, ("white",), np.ones((1, len(sensor.wavelengths_nm))))
    return render(lights, white, sensor)[:, 0]


def black_bodies(temperatures_k: Iterable[float]) -> Spectra:
    """Planck's law, with each curve's peak at 1."""
    kelvins = np.array(list(temperatures_k), dtype=float)
    curves = WAVELENGTHS_NM**-5 / np.expm1(_PLANCK_NM_K / np.outer(kelvins, WAVELENGTHS_NM))
    return Spectra(WAVELENGTHS_NM, tuple(f"{k:g} K" for k in kelvins), _to_peak(curves))


def daylights(temperatures_k: Iterable[float]) -> Spectra:
    """The CIE's daylight series, from 4000 to 25000 K, continued into the infrared as black bodies."""
    colour, kelvins = _colour_science(), list(temperatures_k)
    series = [colour.sd_CIE_illuminant_D_series(colour.temperature.CCT_to_xy_CIE_D(k)) for k in kelvins]
    measured = _converted((f"daylight {k:g} K", sd) for k, sd in zip(kelvins, series, strict=True))
    known = measured.wavelengths_nm[-1] >= WAVELENGTHS_NM
    curves, tails = measured.resampled(WAVELENGTHS_NM).curves, black_bodies(kelvins).curves
    tails = tails * (curves[:, known] / tails[:, known])[:, -1:]
    return Spectra(WAVELENGTHS_NM, measured.names, _to_peak(np.where(known, curves, tails)))


@cache
def cie_lamps() -> Spectra:
    """The CIE's 27 fluorescent, 5 high-pressure discharge and 9 LED lamps."""
    illuminants = _colour_science().SDS_ILLUMINANTS
    lamps = _converted((name, illuminants[name]) for name in illuminants if name.startswith(_CIE_LAMPS))
    return Spectra(lamps.wavelengths_nm, lamps.names, _to_peak(lamps.curves))


@cache
def built_in_lights() -> Spectra:
    """Lights by everyday names, narrow sources such as "green laser" and "infrared", and the CIE's lamps."""
    everyday = joined(
        [
            daylights([5500, 6500, 7500]),
            black_bodies([2856, 1900]),
            cie_lamps().select(*_EVERYDAY_NAMES.values()),
        ]
    )
    names = ("daylight", "cloudy", "shade", "tungsten", "candle", *_EVERYDAY_NAMES)
    narrow = [sum(height * _bell(peak, width) for peak, width, height in bands) for bands in _BANDS.values()]
    return joined(
        [
            Spectra(everyday.wavelengths_nm, names, everyday.curves),
            Spectra(WAVELENGTHS_NM, tuple(_BANDS), np.array(narrow)),
            cie_lamps(),
        ]
    )


@cache
def colour_checker() -> Spectra:
    """The chart's 24 reflectances, row by row, as Ohta measured them."""
    return _converted(_colour_science().SDS_COLOURCHECKERS["ColorChecker N Ohta"].items())


@cache
def built_in_surfaces() -> Spectra:
    """313 reflectances: the colour checker, the CIE's 99 samples (2017) and the 190 of RAW to ACES."""
    colour = _colour_science()
    sets = [
        colour.quality.cfi2017.load_TCS_CIE2017(colour.SpectralShape(380, 780, 5)),
        colour.characterisation.read_training_data_rawtoaces_v1(),
    ]
    return joined([colour_checker(), *map(_converted_set, sets)], outside=None)


@cache
def built_in_sensor() -> Spectra:
    """An ordinary Bayer sensor behind an infrared filter: the Nikon D5100, as the NPL measured it."""
    nikon = _converted_set(_colour_science().MSDS_CAMERA_SENSITIVITIES["Nikon 5100 (NPL)"])
    return Spectra(nikon.wavelengths_nm, ("R", "G", "B"), nikon.curves)


def without_ir_filter(sensor: Spectra) -> Spectra:
    """A model of the same sensor as a NoIR module.

    The red dye stays clear beyond 650 nm, the others turn clear near 800 nm, and silicon fades out.
    """
    curves = sensor.resampled(WAVELENGTHS_NM).curves
    silicon = np.interp(WAVELENGTHS_NM, [620, 750, 850, 1000], [1.0, 0.65, 0.35, 0.03]) * curves[0].max()
    dyes = [([600, 650], [0.0, 1.0]), ([640, 700, 810], [0.0, 0.3, 1.0]), ([640, 760, 820], [0.0, 0.15, 1.0])]
    leaks = silicon * np.array([np.interp(WAVELENGTHS_NM, *dye) for dye in dyes])
    return Spectra(WAVELENGTHS_NM, sensor.names, np.maximum(curves, leaks))


def _all_wavelengths(parts: Iterable[Spectra]) -> Floats:
    return np.unique(np.concatenate([part.wavelengths_nm for part in parts]))


def _to_peak(curves: Floats) -> Floats:
    return np.asarray(curves / curves.max(axis=1, keepdims=True))


def _bell(peak_nm: float, width_nm: float) -> Floats:
    return np.asarray(np.exp(-0.5 * ((WAVELENGTHS_NM - peak_nm) / width_nm) ** 2))


def _converted(named: Iterable[tuple[str, Any]]) -> Spectra:
    return joined(Spectra(sd.wavelengths, (name,), sd.values[None]) for name, sd in named)


def _converted_set(distributions: Any) -> Spectra:
    return Spectra(distributions.wavelengths, tuple(distributions.labels), distributions.values.T)


def _colour_science() -> Any:
    require_extra("sim", "colour")
    # Importing it warns of optional packages that we don't use, and changes how NumPy prints.
    with warnings.catch_warnings(action="ignore"), np.printoptions():
        import colour
    return colour
