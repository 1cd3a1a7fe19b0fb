"""Twin simulated cameras, one with pi-awb and one with the stock white balance, taken through a scenario."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awb.config import Config
from awb.estimation.estimator import Estimator
from awb.estimation.metering import Meter
from awb.live.loop import Loop
from awb.simulation.scenarios import Stage
from awb.simulation.trace import Trace
from firmware_bridge.cameras.interface import Capture
from firmware_bridge.colour import Illuminant
from firmware_bridge.frames.rendering import render
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.camera import SimulatedCamera
from firmware_bridge.simulator.imager import Mode

OURS, SINGLE, STOCK = "pi-awb", "single", "stock"
Picture = NDArray[np.uint8]


class Outcome(NamedTuple):
    """Of one stage."""

    name: str
    traces: dict[str, Trace]  # SINGLE is each frame's own estimate, as if it were applied with no delay
    pictures: dict[str, Picture]  # the last frame, with the gains that suited the first, ours and the stock's


def run_twins(stages: Sequence[Stage], sensor: Sensor, config: Config, mode: Mode) -> list[Outcome]:
    camera, twin = (SimulatedCamera(stages[0].world, sensor, mode=mode) for _ in range(2))
    loop = Loop(camera, config, remember=False)
    meter = Meter(Estimator(loop.sensor, config.model), loop.settings.metering)
    singles: list[Illuminant] = []
    outcomes: list[Outcome] = []

    def estimate_alone(capture: Capture) -> None:
        assert capture.raw
        singles.append(meter.estimator.estimate(meter.sample(capture.raw), capture.lux).illuminant)

    loop.start()
    for stage in stages:
        camera.world = twin.world = stage.world
        ours = Trace.record(camera, stage.duration_s, loop, estimate_alone)
        stock = Trace.record(twin, stage.duration_s)
        single = Trace(ours.times_s, ours.truth, np.array(singles[-len(ours.times_s) :]), [])
        first = (outcomes[0].traces[OURS] if outcomes else ours).truth[0]
        assert camera.last_capture and camera.last_capture.raw  # noqa: PT018
        pictures = {
            name: render(camera.last_capture.raw, sensor, Illuminant.from_rgb(light).gains)
            for name, light in (("before", first), ("after", ours.applied[-1]), ("stock", stock.applied[-1]))
        }
        outcomes.append(Outcome(stage.name, {OURS: ours, SINGLE: single, STOCK: stock}, pictures))
    return outcomes
