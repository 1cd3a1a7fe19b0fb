"""The model with windows, lamps and large objects in view.

These scenes share no code with the ones that it trains on, and their shapes are different on purpose.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.colors import hsv_to_rgb

from awb.estimation.thumbnail import make_thumbnail
from firmware_bridge.colour import Floats
from training.default.assessment import Table, Trial, all_errors, second_lights, within_bound
from training.shots import Mask, Shots

EVERY = 8  # one photograph in so many is used
LAMP_K, DAYLIGHT_K = 3000, 6500

_LEVEL = 0.2  # of a scene's brightest twentieth
_ELECTRONS = 40_000  # at the white level


class Scene:
    """One photograph without its light, and the makings of other things to put in it."""

    def __init__(self, shots: Shots, index: int) -> None:
        self.shots, self.rng = shots, np.random.default_rng(index)
        self.surfaces = self._balanced(index)
        rows, columns, _ = self.surfaces.shape
        self.y, self.x = np.meshgrid(np.linspace(0, 1, rows), np.linspace(0, 1, columns), indexing="ij")

    def another(self) -> Floats:
        return np.resize(self._balanced(int(self.rng.integers(len(self.shots)))), self.surfaces.shape)

    def light(self, kelvin: float) -> Floats:
        light = np.array(self.shots.sensor.illuminant_at(kelvin))
        return np.asarray(light / light.max())

    def colour(self, palest: float) -> Floats:
        srgb = hsv_to_rgb([self.rng.random(), self.rng.uniform(palest, 1), 1]) ** 2.2
        return np.asarray(np.linalg.solve(self.shots.sensor.to_srgb(), srgb).clip(0.01))

    def led(self) -> Floats:
        return 0.9 * self.colour(0.9) * self.light(DAYLIGHT_K)

    def around(self) -> tuple[Floats, Floats]:
        """How far each cell lies below, and right of, a random point."""
        return self.y - self.rng.uniform(0.15, 0.85), self.x - self.rng.uniform(0.15, 0.85)

    def exposed(self, radiance: Floats) -> Floats:
        return np.asarray(self.rng.poisson(radiance * _ELECTRONS) / _ELECTRONS)

    def _balanced(self, index: int) -> Floats:
        picture = self.shots.thumbnails[index] / self.shots.illuminants[index]
        return np.asarray(picture * _LEVEL / np.percentile(picture[picture > 0], 95))


def _nearest(distances: Floats, share: float) -> Mask:
    return np.asarray(distances <= np.quantile(distances, share))[..., None]


def _plain(scene: Scene, light: Floats) -> Floats:
    return scene.surfaces * light


def _window(scene: Scene, light: Floats, share: float, kelvin: float) -> Floats:
    """Four panes in a frame, three times as bright as the room."""
    y, x = map(np.abs, scene.around())
    panes = _nearest(np.where(np.minimum(y, x) < 0.015, 9, np.maximum(y, 1.4 * x)), share)
    return np.where(panes, 3 * scene.another() * scene.light(kelvin), _plain(scene, light))


def _screen(scene: Scene, light: Floats) -> Floats:
    """Seen at a slant, and more colourful than life."""
    y, x = scene.around()
    shown = (scene.another() / _LEVEL).clip(0, 1) ** 1.6 * scene.light(7500) * 0.7
    return np.where(_nearest(np.maximum(1.6 * abs(y + 0.3 * x), abs(x)), 0.15), shown, _plain(scene, light))


def _cone(scene: Scene, light: Floats, share: float) -> Floats:
    """A plastic one, with ridges like a 3D print's."""
    y, x = scene.around()
    shading = (0.7 + 0.25 * np.cos(5 * x) + 0.05 * np.sin(90 * y))[..., None]
    body = shading * scene.colour(0.2) * scene.rng.uniform(0.5, 1.5) * _LEVEL
    return np.where(_nearest(2 * abs(x) - y, share), body, scene.surfaces) * light


def _status_leds(scene: Scene, light: Floats) -> Floats:
    picture = _plain(scene, light)
    for _ in range(3):
        y, x = scene.around()
        picture = np.where(_nearest(abs(y) + abs(x), 0.003), scene.led(), picture)
    return picture


def _ring_of_leds(scene: Scene, light: Floats) -> Floats:
    ring = _nearest(abs(np.hypot(*scene.around()) - 0.2), 0.02)
    return np.where(ring, scene.led(), _plain(scene, light))


def _glare(scene: Scene, light: Floats) -> Floats:
    """The lamp itself, and the veil that it casts."""
    veil = 3 / (1 + (np.hypot(*scene.around()) / 0.04) ** 2)
    return np.asarray((scene.surfaces + veil[..., None]) * light)


def _overexposed(scene: Scene, light: Floats) -> Floats:
    return 12 * _plain(scene, light)


def _porthole(scene: Scene, light: Floats) -> Floats:
    inside = _nearest(np.hypot(scene.y - 0.5, scene.x - 0.5), 0.4)
    return np.where(inside, _plain(scene, light), 0.0005)


# Each with the kelvin of the light on most of it.
SCENES: dict[str, tuple[Callable[[Scene, Floats], Floats], float]] = {
    "Nothing, by lamplight": (_plain, LAMP_K),
    "A window, 10%": (partial(_window, share=0.1, kelvin=DAYLIGHT_K), LAMP_K),
    "A window, 25%": (partial(_window, share=0.25, kelvin=DAYLIGHT_K), LAMP_K),
    "A screen, 15%": (_screen, LAMP_K),
    "Three status LEDs": (_status_leds, LAMP_K),
    "A ring of coloured LEDs": (_ring_of_leds, LAMP_K),
    "The lamp and its glare": (_glare, LAMP_K),
    "Nothing, by daylight": (_plain, DAYLIGHT_K),
    "A lamplit room behind glass, 15%": (partial(_window, share=0.15, kelvin=LAMP_K), DAYLIGHT_K),
    "A plastic object, 50%": (partial(_cone, share=0.5), DAYLIGHT_K),
    "A plastic object, 80%": (partial(_cone, share=0.8), DAYLIGHT_K),
    "Overexposed": (_overexposed, DAYLIGHT_K),
    "A black surround, 60%": (_porthole, DAYLIGHT_K),
}


def staged(shots: Shots, name: str) -> Shots:
    """Some of the shots, as one of SCENES. Their sensor needs a kelvin calibration."""
    (make, kelvin), chosen = SCENES[name], np.arange(0, len(shots), EVERY)
    scenes = [Scene(shots, index) for index in chosen.tolist()]
    pictures = [make_thumbnail(own.exposed(make(own, own.light(kelvin))), shots.sensor) for own in scenes]
    lights = np.tile(shots.sensor.illuminant_at(kelvin), (len(chosen), 1))
    return replace(shots.subset(chosen), thumbnails=pictures, illuminants=lights)


def cluttered(trials: Sequence[Trial]) -> Table:
    rows, usable = [], [trial for trial in trials if trial.shots.sensor.locus]
    for name in SCENES if usable else ():
        own = [Trial.of(trial.model, staged(trial.shots, name)) for trial in usable]
        others = [estimate.other_light for trial in own for estimate in trial.estimates]
        kelvins = [other.temperature_k for other in others if other and other.temperature_k]
        typical = f"{np.median(kelvins):.0f} K" if kelvins else ""
        rows.append([name, float(all_errors(own).mean()), within_bound(own), second_lights(own), typical])
    return Table("With something in view", ["In view", "Mean", "Within bound", "Two lights", "Median"], rows)
