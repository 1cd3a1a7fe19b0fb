"""What the white balance costs on this machine, measured on simulated frames."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import count, cycle
from typing import NamedTuple

import numpy as np

from awb.control.controller import Controller
from awb.estimation.estimator import Estimator
from awb.estimation.thumbnail import sample
from firmware_bridge.colour import Illuminant
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.world import View

FRAME_RATE = 30

_BUFFERS = 6  # as a camera has; one alone would stay in the processor's cache
_LIGHT = Illuminant(0.3, 0.5, 0.2)


class Costs(NamedTuple):
    """Processor time for each frame, on one core."""

    callback_s: float  # gathering rows: all that is done on the camera's thread
    estimate_s: float  # from the raw buffer to gains
    steady_s: float  # the controller on a still scene, sampling included
    copy_s: float  # of the raw buffer, for scale


def measure_costs(estimator: Estimator, mode: Mode, seconds: float) -> Costs:
    """Spends about `seconds` in all."""
    sensor, controller = estimator.sensor, Controller(estimator)
    patches = np.random.default_rng(0).uniform(0.1, 1, (18, 24, 3)) * _LIGHT
    frame = Imager(sensor).expose(View(patches, _LIGHT), mode)
    frames = cycle([replace(frame, buffer=frame.buffer.copy(), temperature_k=4500) for _ in range(_BUFFERS)])
    clock_s, spare = count(step=1 / FRAME_RATE), frame.buffer
    tasks: tuple[Callable[[], object], ...] = (
        lambda: next(frames).gather(sensor),
        lambda: estimator.estimate(next(frames)).gains,
        lambda: controller.update(sample(next(frames), sensor), next(clock_s)),
        lambda: np.copyto(spare, next(frames).buffer),
    )
    return Costs(*(_mean_s(task, seconds / len(tasks)) for task in tasks))


def _mean_s(task: Callable[[], object], seconds: float) -> float:
    """The mean, since the controller does more on some frames than on others."""
    task()
    calls, start_s = 0, time.thread_time()
    while (spent_s := time.thread_time() - start_s) < seconds or not calls:
        task()
        calls += 1
    return spent_s / calls
