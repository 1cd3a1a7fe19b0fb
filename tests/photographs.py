"""Scenes for tests: the built-in ones, and real photographs from the data folder."""

from functools import cache

import numpy as np

from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.scenes import Photograph, Studio

SENSOR = Sensor.named("imx708")


@cache
def studio(sensor=SENSOR):
    return Studio(sensor)


@cache
def view(light="daylight", scene="temple", lux=400, card=False, sensor=SENSOR):
    return studio(sensor).view(scene, light, lux, card=card)


def enlarged(image, factor):
    return image.repeat(factor, axis=0).repeat(factor, axis=1)


@cache
def real_scenes(data, count, fold=0, sets=("gehler_shi",)):
    """Photographs of one fold, evenly spread through it, with their own light divided out."""
    packs = [dict(np.load(path)) for name in sets for path in sorted((data / "photos" / name).glob("*.npz"))]
    shots = [(pack, i) for pack in packs for i in np.flatnonzero(pack["fold"] == fold)]
    chosen = [shots[round(place)] for place in np.linspace(0, len(shots) - 1, count)]
    return [
        Photograph.from_linear(pack["images"][i] / pack["white_level"], pack["illuminant"][i])
        for pack, i in chosen
    ]
