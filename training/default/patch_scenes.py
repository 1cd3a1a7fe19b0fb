"""Rendered scenes of a few matt surfaces. Photographs are short of these; workbenches and printers are not."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.simulator import spectra
from firmware_bridge.simulator.scenes import Patches
from training.shots import Shots
from training.synthesis import everyday_lights, synthesize

SET_NAME = "rendered patches"


def patch_scenes(count: int, rng: np.random.Generator) -> list[Shots]:
    """About `count` scenes, each under one of the everyday lights: half textured, and half flat."""
    surfaces, lights, curves = spectra.built_in_surfaces(), everyday_lights(), spectra.built_in_sensor()
    (daylight,) = spectra.light_colours(spectra.black_bodies([REFERENCE_K]), curves)
    sensor, parts = Sensor.from_white(daylight), []
    for name in rng.permutation(lights.names)[: count // 2].tolist():
        light = lights.select(name)
        textured = synthesize(
            max(count // len(lights) // 2, 1), surfaces, light, curves, sensor, int(rng.integers(2**31))
        )
        colours = spectra.render(light, surfaces, curves)[0].astype(np.float32)
        layouts = (
            Patches.random(int(seed)).layout[::2, ::2] for seed in rng.integers(2**31, size=len(textured))
        )
        flat = [colours[layout] / colours.max() for layout in layouts]
        parts += [replace(textured, set_name=SET_NAME), replace(textured, set_name=SET_NAME, thumbnails=flat)]
    return parts
