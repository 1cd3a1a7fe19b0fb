"""Scenes under any light, as one sensor sees them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps

from firmware_bridge.colour import SRGB8_TO_LINEAR, Floats, Illuminant, log_chroma
from firmware_bridge.errors import InputError, require_extra
from firmware_bridge.files.images import read_image
from firmware_bridge.region import Region
from firmware_bridge.sensor import REFERENCE_K, Sensor, lookup
from firmware_bridge.sensor.locus import MAX_KELVIN, MIN_KELVIN
from firmware_bridge.simulator import spectra
from firmware_bridge.simulator.spectra import Spectra
from firmware_bridge.simulator.world import View

SCENES = ("temple", "flower", "chart", "patches", "blank")
GREY_CARD = Region(0.72, 0.72, 0.2, 0.2)

# The name of a built-in light, the kelvin of a black body, one spectrum, or a colour in the sensor's RGB.
Light = str | float | Spectra | Illuminant

_WHITE_LEVEL = 0.7  # where the strongest channel of a perfect white lands
_CARD_REFLECTANCE = 0.3
_MAX_PICTURE_SIZE = (1280, 960)
_KELVINS = 1e6 / np.linspace(1e6 / MAX_KELVIN, 1e6 / MIN_KELVIN, 120)
_NIKON_XYZ_TO_CAMERA = [[0.8198, -0.2239, -0.0724], [-0.4871, 1.2389, 0.2798], [-0.1043, 0.2050, 0.7181]]


@dataclass(frozen=True, eq=False)
class Patches:
    """A scene of measured surfaces."""

    surfaces: Spectra
    layout: NDArray[np.int64]  # (height, width): which surface lies where

    @classmethod
    def random(cls, seed: int = 0, surfaces: Spectra | None = None) -> Patches:
        """Overlapping rectangles, of the built-in surfaces unless others are given."""
        surfaces, random = surfaces or spectra.built_in_surfaces(), np.random.default_rng(seed)
        layout = random.integers(len(surfaces), size=(3, 4)).repeat(32, 0).repeat(32, 1)
        for top, left, height, width in random.integers((0, 0, 8, 8), (88, 120, 32, 32), (60, 4)):
            layout[top : top + height, left : left + width] = random.integers(len(surfaces))
        return cls(surfaces, layout)


@dataclass(frozen=True, eq=False)
class Photograph:
    """A picture with its own light divided out, ready to be lit again."""

    reflectance: Floats  # (height, width, 3), about 0 to 1; all-zero pixels stay masked
    is_srgb: bool = False  # linear sRGB, or else a camera's RGB

    @classmethod
    def from_linear(cls, image: Floats, light: ArrayLike) -> Photograph:
        """From a camera's linear RGB, and the colour of the light that it was taken in."""
        balanced = image / np.array(Illuminant.from_rgb(light))
        return cls(balanced / max(np.percentile(balanced.max(axis=-1), 99.5), 1e-9))

    @classmethod
    def from_srgb(cls, pixels: NDArray[np.uint8]) -> Photograph:
        """From an ordinary picture, whose white balance is taken to be right."""
        return cls(SRGB8_TO_LINEAR[pixels], True)

    @classmethod
    def from_file(cls, path: Path, light: ArrayLike | None = None) -> Photograph:
        """An ordinary picture; or, with the colour of its light, a raw or linear one."""
        if light is not None:
            file = read_image(path)
            image = file.image.linear_rgb(file.sensor, None).clip(0)
            step = -(-image.shape[1] // _MAX_PICTURE_SIZE[0])
            return cls.from_linear(image[::step, ::step], light)
        try:
            with Image.open(path) as picture:
                picture.thumbnail(_MAX_PICTURE_SIZE)
                return cls.from_srgb(np.asarray(ImageOps.exif_transpose(picture).convert("RGB")))
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(
                f"{path} can't be a scene ({error}): give a JPEG or PNG, or one of {', '.join(SCENES)}"
            ) from error


Scene = Patches | Photograph


@cache
def built_in_scene(name: str) -> Scene:
    if name in ("temple", "flower"):
        require_extra("sim", "sklearn")
        from sklearn.datasets import load_sample_image

        return Photograph.from_srgb(load_sample_image("china.jpg" if name == "temple" else "flower.jpg"))
    if name == "chart":
        layout = np.full((120, 160), 22)  # the chart's dark grey
        for patch in range(24):
            top, left = 10 + 26 * (patch // 6), 4 + 26 * (patch % 6)
            layout[top : top + 22, left : left + 22] = patch
        return Patches(spectra.colour_checker(), layout)
    if name == "patches":
        return Patches.random()
    if name == "blank":
        return Photograph(np.full((48, 64, 3), 0.6))
    raise InputError(f"there is no scene named {name!r}: use one of {', '.join(SCENES)}, or a picture's path")


class Studio:
    """Lights scenes for one sensor, in agreement with its calibration.

    The spectral curves are a measured sensor's, mixed to match this one's colour matrix and scaled so
    that black bodies lie on its locus. A sensor whose name ends in "_noir" has no infrared filter.
    """

    def __init__(self, sensor: Sensor) -> None:
        noir = sensor.name.endswith("_noir")
        sibling = lookup.name_within(sensor.name.removesuffix("_noir"))
        self._filtered = Sensor.named(sibling, sensor.platform) if noir and sibling else sensor
        self._filtered_curves = _matching_curves(self._filtered)
        self.curves = spectra.without_ir_filter(self._filtered_curves) if noir else self._filtered_curves
        self._locus = sensor.locus if not noir else None

    def light(self, light: Light) -> Illuminant:
        """Its true colour in this sensor's RGB."""
        if isinstance(light, Illuminant):
            return light
        return Illuminant.from_rgb(np.maximum(self._white(_spectrum(light))[0], 1e-4))

    def view(
        self, scene: Scene | str | Path, light: Light, lux: float | None = 400, *, card: bool = False
    ) -> View:
        """A well exposed view. `card` lays a neutral card over the region GREY_CARD."""
        if isinstance(scene, str | Path):
            scene = Photograph.from_file(scene) if isinstance(scene, Path) else built_in_scene(scene)
        colour = self.light(light)
        if isinstance(scene, Patches):
            balanced = self._balanced(scene.surfaces, light)[scene.layout]
        else:
            to_sensor = np.linalg.inv(self._filtered.to_srgb()) if scene.is_srgb else np.eye(3)
            balanced = np.maximum(scene.reflectance @ (to_sensor.T @ self._relighting(light)), 0)
        if card:
            balanced[GREY_CARD.slices(*balanced.shape[:2])] = _CARD_REFLECTANCE
        return View(
            (balanced * np.array(colour) * _WHITE_LEVEL / max(colour)).astype(np.float32), colour, lux
        )

    def _white(self, lights: Spectra) -> Floats:
        """(lights, 3) colours with the strongest channel near 1."""
        whites = np.maximum(spectra.light_colours(lights, self.curves), 1e-12)
        whites /= whites.max(axis=1, keepdims=True)
        if self._locus is None:
            return whites
        warmth, corrections = self._corrections
        here = np.log(whites[:, 0] / whites[:, 2])
        return whites * np.exp([np.interp(here, warmth, column) for column in corrections.T]).T

    @cached_property
    def _corrections(self) -> tuple[Floats, Floats]:
        """By log(R/B), what is left between the curves' black bodies and the calibration's."""
        rendered = log_chroma(spectra.light_colours(spectra.black_bodies(_KELVINS), self.curves))
        wanted = log_chroma([self._filtered.illuminant_at(kelvin) for kelvin in _KELVINS.round()])
        return rendered[:, 0] - rendered[:, 1], np.insert(wanted - rendered, 1, 0, axis=1)

    def _balanced(self, surfaces: Spectra, light: Light) -> Floats:
        """(surfaces, 3) colours after a perfect white balance."""
        if isinstance(light, Illuminant):
            return _balanced(surfaces, _spectrum(REFERENCE_K), self._filtered_curves)
        return _balanced(surfaces, _spectrum(light), self.curves)

    def _relighting(self, light: Light) -> Floats:
        """The 3×3 map from balanced colours in daylight to those under `light`. It keeps grey grey.

        Gains alone can't undo a light: under a laser or an infrared lamp, all surfaces have one colour.
        """
        if isinstance(light, Illuminant):
            return np.eye(3)
        surfaces = spectra.built_in_surfaces()
        before, after = self._daylit_surfaces, self._balanced(surfaces, light)
        green = before[:, 1:2]
        red, blue = np.linalg.lstsq(before[:, ::2] - green, after - green, rcond=None)[0]
        return np.array([red, 1 - red - blue, blue])

    @cached_property
    def _daylit_surfaces(self) -> Floats:
        return _balanced(spectra.built_in_surfaces(), _spectrum(REFERENCE_K), self._filtered_curves)


def _spectrum(light: str | float | Spectra) -> Spectra:
    if isinstance(light, str):
        return spectra.built_in_lights().select(light)
    return light if isinstance(light, Spectra) else spectra.black_bodies([light])


def _balanced(surfaces: Spectra, light: Spectra, curves: Spectra) -> Floats:
    white = np.maximum(spectra.light_colours(light, curves)[0], 1e-300)
    return np.asarray(spectra.render(light, surfaces, curves)[0] / white)


def _matching_curves(sensor: Sensor) -> Spectra:
    base = spectra.built_in_sensor()
    if sensor.white is None:
        return base
    daylight = _spectrum(REFERENCE_K)
    curves = base.curves / spectra.light_colours(daylight, base).T
    if sensor.locus:
        to_srgb = Sensor.from_colour_matrix(_NIKON_XYZ_TO_CAMERA).to_srgb()
        curves = np.maximum(np.linalg.solve(sensor.to_srgb(), to_srgb @ curves), 0.01 * curves)
    scales = np.array(sensor.white) / spectra.light_colours(
        daylight, Spectra(base.wavelengths_nm, base.names, curves)
    )
    return Spectra(base.wavelengths_nm, base.names, curves * scales.T)
