"""Situations worth watching. Each makes a world from a studio and a scene."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from firmware_bridge.colour import Floats
from firmware_bridge.simulator.world import View, World

if TYPE_CHECKING:
    from firmware_bridge.simulator.scenes import Scene, Studio

    Subject = Scene | str | Path

ORANGE = np.array([0.62, 0.23, 0.06])  # printing filament, as a balanced sensor sees it
TOUR_LIGHTS = {"daylight": 5000, "tungsten": 150, "cool LED": 300, "cloudy": 2000}  # and their lux


def covered(view: View, share: float, reflectance: Floats = ORANGE) -> View:
    """With a shaded object standing on the bottom edge, over `share` of the picture."""
    image = view.image.copy()
    height, width = (round(side * math.sqrt(share)) for side in image.shape[:2])
    left = (image.shape[1] - width) // 2
    shade = 0.7 * np.linspace(1.0, 0.6, width)[:, None] * np.array(view.light) / max(view.light)
    image[len(image) - height :, left : left + width] = shade * reflectance
    return replace(view, image=image)


def between(first: View, second: View, share: float) -> View:
    """Two lights on one scene, mixed."""
    share = min(max(share, 0.0), 1.0)
    whites = [np.array(view.light) / max(view.light) for view in (first, second)]
    light = first.light.from_rgb((1 - share) * whites[0] + share * whites[1])
    return replace(first, image=(1 - share) * first.image + share * second.image, light=light)


def switch(*steps: tuple[float, View]) -> World:
    """Each view from its time on."""
    return lambda time_s: next(view for start_s, view in reversed(steps) if time_s >= start_s - 1e-9)


def lamp(studio: Studio, scene: Subject) -> World:
    return switch((0, studio.view(scene, "daylight", 1000)), (2, studio.view(scene, "tungsten", 150)))


def green_led(studio: Studio, scene: Subject) -> World:
    return switch((0, studio.view(scene, "cool LED", 300)), (2, studio.view(scene, "greenish LED", 300)))


def printer(studio: Studio, scene: Subject) -> World:
    view = studio.view(scene, "cool LED", 300)
    return lambda time_s: covered(view, 0.8 * min(max(time_s - 1, 0) / 8, 1))


def clouds(studio: Studio, scene: Subject) -> World:
    sun, shade = studio.view(scene, "daylight", 20000), studio.view(scene, "shade", 20000)
    return lambda time_s: between(sun, shade, math.sin(time_s * math.pi / 8) ** 2)


def dusk(studio: Studio, scene: Subject) -> World:
    """The light falls 100,000-fold, and the camera's gain makes up for the first 16-fold."""
    view = studio.view(scene, "cloudy")

    def world(time_s: float) -> View:
        level = 10 ** -min(max(time_s - 1, 0) / 1.5, 5)
        return replace(view, lux=1000 * level, exposure=level, gain=min(1 / level, 16))

    return world


def stray_frames(studio: Studio, scene: Subject) -> World:
    view = studio.view(scene, "warm LED", 200)
    blue, banded = replace(view, image=view.image * [0.3, 0.6, 2]), replace(view, image=view.image.copy())
    banded.image[len(view.image) // 3 : len(view.image) // 2] *= np.array([1.5, 0.5, 1.5], np.float32)
    return lambda time_s: {20: blue, 50: banded}.get(round(time_s * 30) % 60, view)


def grow_light(studio: Studio, scene: Subject) -> World:
    day = studio.view(scene, "daylight", 1000)
    return switch((0, day), (2, studio.view(scene, "grow light", 1000)), (5, day))


def bird_box(studio: Studio, scene: Subject) -> World:
    return switch((0, studio.view(scene, "daylight", 100)), (2, studio.view(scene, "infrared", 30)))


def blocked_start(studio: Studio, scene: Subject) -> World:
    view = studio.view(scene, "cloudy", 1000)
    return switch((0, covered(view, 0.9)), (2, view))


class Stage(NamedTuple):
    name: str
    world: World | View
    duration_s: float


class Scenario(NamedTuple):
    summary: str
    world: Callable[[Studio, Subject], World] | None  # None for each of TOUR_LIGHTS in turn
    duration_s: float  # of each stage
    sensor: str = "imx708"
    scenes: tuple[str, ...] = ("temple",)

    def stages(self, studio: Studio, chosen: str | Path | None = None) -> list[Stage]:
        scenes: list[str | Path] = [chosen] if chosen else [*self.scenes]
        if self.world:
            return [Stage(Path(scene).stem, self.world(studio, scene), self.duration_s) for scene in scenes]
        return [
            Stage(f"{Path(scene).stem}, {light}", studio.view(scene, light, lux), self.duration_s)
            for scene in scenes
            for light, lux in TOUR_LIGHTS.items()
        ]


SCENARIOS = {
    "tour": Scenario(
        "several scenes, each under four lights in turn",
        None,
        4,
        scenes=("temple", "flower", "chart", "patches"),
    ),
    "lamp": Scenario("daylight gives way to a tungsten lamp", lamp, 6),
    "green-led": Scenario("a greenish LED strip comes on", green_led, 6),
    "printer": Scenario("an orange part grows to 80% of the picture", printer, 12),
    "clouds": Scenario("clouds pass over the sun", clouds, 16),
    "dusk": Scenario("the light fades to 0.01 lux", dusk, 10),
    "stray-frames": Scenario("a bad cable gives blue frames and pink bands", stray_frames, 6),
    "grow-light": Scenario("a magenta grow light is on for three seconds", grow_light, 8),
    "bird-box": Scenario(
        "a NoIR camera's infrared lamp takes over from daylight", bird_box, 6, "imx708_noir"
    ),
    "blocked-start": Scenario("an orange card hides the scene at first", blocked_start, 8),
}
