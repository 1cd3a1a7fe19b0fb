"""The model against the stock AWB on Pi sensors, with measured lights: other cameras' photographs, converted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.locus import MAX_TINT
from training.default.assessment import Table, Trial, all_errors
from training.rivals.stock import StockAwb
from training.shots import Shots

SENSORS = ("ov5647", "imx219", "imx296", "imx477", "imx500", "imx708")
LUXES = (400, 10_000)  # a room and a day outdoors. Only the stock AWB looks at it.
EVERY = 4  # one photograph in so many is used


def carried(shots: Shots, sensor: Sensor) -> Shots:
    """Each light keeps its kelvin and tint, and each surface its sRGB colour by the tuning's matrix for that light."""
    pictures, lights = [], []
    for thumbnail, light in zip(shots.thumbnails, shots.illuminants, strict=True):
        kelvin, tint = shots.sensor.temperature_and_tint(light)
        assert kelvin is not None
        assert tint is not None
        lights.append(sensor.illuminant_at(kelvin, min(max(tint, -MAX_TINT), MAX_TINT)))
        mixing = np.linalg.solve(sensor.to_srgb(kelvin), shots.sensor.to_srgb())
        picture = np.maximum(thumbnail / light @ mixing.T, 0) * lights[-1]
        pictures.append((0.9 * picture / picture.max()).astype(np.float32))
    return replace(shots, sensor=sensor, thumbnails=pictures, illuminants=np.array(lights))


def on_pi_sensors(trials: Sequence[Trial]) -> Table:
    few = [
        (t.model, t.shots.subset(np.arange(0, len(t.shots), EVERY))) for t in trials if t.shots.sensor.locus
    ]
    means = {}
    for name in SENSORS if few else ():
        ours = [Trial.of(model, carried(shots, Sensor.named(name, "pisp"))) for model, shots in few]
        stock = (
            [Trial.of(StockAwb(), replace(own.shots, lux=np.full(len(own.shots), lux))) for own in ours]
            for lux in LUXES
        )
        means[name] = [float(all_errors(own).mean()) for own in (ours, *stock)]
    if means:
        means["All"] = np.mean(list(means.values()), axis=0).tolist()
    header = ["Sensor", "Ours", *(f"Stock AWB at {lux:,} lux" for lux in LUXES)]
    return Table("In a Pi sensor's colours", header, [[name, *own] for name, own in means.items()])
