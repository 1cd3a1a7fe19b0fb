"""A sensor's calibration: what white looks like to it under each light."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import lookup
from firmware_bridge.sensor.locus import Locus, planckian_xyz
from firmware_bridge.sensor.tuning import Tuning
from firmware_bridge.sensor.tuning_file import as_document, parse_tuning, read_tuning

REFERENCE_K = 5500.0

XYZ_TO_SRGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])
_D65_XYZ = np.linalg.solve(XYZ_TO_SRGB, np.ones(3))
_MAX_CONDITION = 1e3
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])

_D50_BY_D65 = _BRADFORD @ (0.9642, 1, 0.8249) / (_BRADFORD @ _D65_XYZ)
SRGB_TO_D50 = np.linalg.solve(_BRADFORD, _D50_BY_D65[:, None] * _BRADFORD) @ np.linalg.inv(XYZ_TO_SRGB)


@dataclass(frozen=True, eq=False)
class Sensor:
    """Made by `named`, `from_tuning`, `from_colour_matrix` or `from_white`.

    >>> Sensor.named("imx708").illuminant_at(3200).gains  # doctest: +ELLIPSIS
    Gains(red=1.4..., blue=2.7...)
    """

    name: str
    source: str  # where the calibration came from, in words or as a path
    white: Illuminant | None = None  # daylight of REFERENCE_K; None leaves only the grey world
    locus: Locus | None = field(default=None, repr=False)  # None without a calibration
    tuning: Tuning | None = field(default=None, repr=False)
    xyz_to_camera: Floats | None = field(default=None, repr=False)

    @classmethod
    @lru_cache(maxsize=8)
    def named(cls, name: str, platform: str | None = None) -> Sensor:
        """The installed libcamera tuning of that name, or else our built-in profile.

        `platform` is "pisp" (Pi 5) or "vc4" (earlier). It defaults to this Pi's, and to "pisp" elsewhere.
        """
        name, tuning, source = lookup.find(name, platform)
        return cls.tuned(name, tuning, source)

    @classmethod
    def from_tuning(cls, tuning: str | PathLike[str] | Mapping[str, Any]) -> Sensor:
        """From a libcamera tuning file, or from its contents as picamera2 loads them."""
        if isinstance(tuning, Mapping):
            source = "the application's tuning"
            return cls.tuned("custom", parse_tuning(as_document(tuning, source), source), source)
        path = Path(tuning)
        return cls.tuned(path.stem, read_tuning(path), str(path))

    @classmethod
    def from_colour_matrix(cls, xyz_to_camera: ArrayLike, name: str = "camera") -> Sensor:
        """From a 3×3 matrix as a DNG carries it. A Pi DNG's matrix is not a calibration."""
        matrix = np.array(xyz_to_camera, dtype=float)
        if matrix.size == 9:
            matrix = matrix.reshape(3, 3)
        if not (
            matrix.shape == (3, 3)
            and np.isfinite(matrix).all()
            and np.linalg.cond(matrix) < 1e6
            and (matrix @ _D65_XYZ > 0).all()
        ):
            raise InputError("a colour matrix must be 3×3, invertible, and map XYZ to positive camera RGB")
        locus = Locus(lambda _: matrix)
        return cls(name, "a colour matrix", locus.illuminant(REFERENCE_K), locus, xyz_to_camera=matrix)

    @classmethod
    def from_white(cls, rgb: ArrayLike, name: str = "camera") -> Sensor:
        """From the raw colour of a grey card in daylight. Estimates then have no kelvin or tint."""
        return cls(name, "a measured white", Illuminant.from_rgb(rgb))

    @classmethod
    def uncalibrated(cls, name: str = "camera") -> Sensor:
        return cls(name, "no calibration")

    @classmethod
    def tuned(cls, name: str, tuning: Tuning, source: str) -> Sensor:
        if not tuning.awb.is_calibrated:
            return cls(name, source, tuning=tuning)
        locus = Locus(lambda kelvins: _tuned_matrices(tuning, kelvins))
        return cls(name, source, locus.illuminant(REFERENCE_K), locus, tuning)

    def with_white(self, rgb: ArrayLike) -> Sensor:
        """This sensor's shading and black level, with a measured daylight white for its calibration."""
        source = f"{self.source}, with a measured white"
        return replace(self, source=source, white=Illuminant.from_rgb(rgb), locus=None)

    @property
    def platform(self) -> str | None:
        return self.tuning.platform if self.tuning else None

    @cached_property
    def black_levels(self) -> tuple[float, ...]:
        """R, Gr, Gb and B on the 16-bit scale, for frames that state none."""
        return self.tuning.black.levels if self.tuning else (0.0,) * 4

    @property
    def black_level(self) -> float:
        return min(self.black_levels)

    def illuminant_at(self, temperature_k: float, tint: float = 0.0) -> Illuminant:
        """The colour of a light, from its kelvin and its Duv."""
        if self.locus is None:
            raise InputError(f"{self.name} has no kelvin calibration: give gains, or measure a grey card")
        return self.locus.illuminant(temperature_k, tint)

    def temperature_and_tint(self, light: Illuminant) -> tuple[float | None, float | None]:
        return self.locus.temperature_and_tint(light) if self.locus else (None, None)

    def colour_matrix(self, temperature_k: float) -> Floats:
        """From XYZ to sensor RGB under that light, as a DNG carries it."""
        if self.tuning and self.tuning.awb.is_calibrated:
            return np.asarray(_tuned_matrices(self.tuning, np.array([float(temperature_k)]))[0])
        if self.xyz_to_camera is not None:
            return self.xyz_to_camera
        return np.asarray(np.diag(self.white or np.ones(3)) @ np.linalg.pinv(self.to_srgb()) @ XYZ_TO_SRGB)

    def to_srgb(self, temperature_k: float | None = None) -> Floats:
        """The 3×3 matrix from balanced sensor RGB to linear sRGB. It keeps grey grey."""
        if self.tuning:
            return np.asarray(_ccms(self.tuning, np.array([temperature_k or REFERENCE_K]))[0])
        if self.xyz_to_camera is None:
            return np.eye(3)
        from_srgb = self.xyz_to_camera @ np.linalg.inv(XYZ_TO_SRGB)
        return np.linalg.inv(from_srgb / from_srgb.sum(axis=1, keepdims=True))


def _ccms(tuning: Tuning, kelvins: Floats) -> Floats:
    entries = sorted(tuning.ccm.ccms, key=lambda entry: entry.ct)
    if not entries:
        return np.tile(np.eye(3), (len(kelvins), 1, 1))
    known = [entry.ct for entry in entries]
    terms = [np.interp(kelvins, known, term) for term in zip(*(entry.ccm for entry in entries), strict=True)]
    return np.stack(terms, axis=-1).reshape(-1, 3, 3)


def _tuned_whites(tuning: Tuning, kelvins: Floats) -> Floats:
    """ct_curve as libcamera reads it, continued past its ends in a straight line of log-chroma by mired."""
    awb = tuning.awb
    known, red, blue = np.reshape(awb.ct_curve, (-1, 3)).T
    beyond = (1 / kelvins - 1 / kelvins.clip(known[0], known[-1])) / (1 / known[-1] - 1 / known[0])
    red, blue = (np.interp(kelvins, known, c) * (c[-1] / c[0]) ** beyond for c in (red, blue))
    return np.stack([red / awb.sensitivity_r, np.ones_like(red), blue / awb.sensitivity_b], axis=-1)


def _tuned_matrices(tuning: Tuning, kelvins: Floats) -> Floats:
    """XYZ to sensor RGB, scaled at each temperature so that a black body lands on the tuning's curve.

    It adapts the reference light to D65, and undoes the ISP's matrix for that light. The tuning's other
    matrices are too noisy to give smooth lines of tint.
    """
    reference = np.array([REFERENCE_K])
    cones = _BRADFORD @ _D65_XYZ / (_BRADFORD @ planckian_xyz(reference)[0])
    to_d65 = np.linalg.solve(_BRADFORD, cones[:, None] * _BRADFORD)
    ccm = _ccms(tuning, reference)[0]
    if not (np.linalg.cond(ccm) < _MAX_CONDITION and np.linalg.solve(ccm, np.ones(3)).min() > 0):
        ccm = np.eye(3)  # it makes an effect, such as monochrome, and says nothing of the sensor
    matrix = np.linalg.solve(ccm, XYZ_TO_SRGB @ to_d65)
    return np.asarray(
        (_tuned_whites(tuning, kelvins) / (planckian_xyz(kelvins) @ matrix.T))[..., None] * matrix
    )
