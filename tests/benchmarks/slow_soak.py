"""A million frames, many of them bad, through the threaded loop. It fails on any exception or invalid gains."""

import logging
import os
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import awb
from firmware_bridge.cameras.interface import Capture
from firmware_bridge.region import Region
from firmware_bridge.simulator.camera import Faults, SimulatedCamera
from firmware_bridge.simulator.imager import Imager, Mode
from tests.benchmarks.harness import Row
from tests.photographs import SENSOR, view

FRAMES = int(os.environ.get("AWB_SOAK_FRAMES", 1_000_000))
MODES = (
    Mode(),
    Mode((640, 480), "BGGR_PISP_COMP1", hflip=True),
    Mode((1024, 576), "SGRBG12", crop=Region(0.1, 0.2, 0.5, 0.5)),
)
LIGHTS = ("daylight", "tungsten", "cool LED", "grow light")


class FaultyCamera(SimulatedCamera):
    """Plays frames that were exposed beforehand, since exposing a million would take longer than balancing them."""

    def __init__(self):
        super().__init__(view(), SENSOR, faults=Faults(lost_controls=0.1))
        self.random, imager = np.random.default_rng(0), Imager(SENSOR)
        views = [view(light, scene) for light in LIGHTS for scene in ("temple", "chart", "blank")]
        views += [replace(view(), exposure=exposure) for exposure in (0, 0.002, 1000)]
        self.takes = [[imager.expose(one, mode) for _ in range(2)] for one in views for mode in MODES]
        self.take = self.takes[0]

    def _read(self):
        luck, frame = self.random.random(), self.take[self._frames % 2]
        if luck < 0.01:
            self.take = self.takes[self.random.integers(len(self.takes))]
        elif luck < 0.011:
            self.time_s += self.random.uniform(-1e5, 1e5)
        elif luck < 0.02:
            return None
        elif luck < 0.025:
            return Capture(self.time_s, None, problem="no raw stream")
        elif luck < 0.03:
            frame = replace(frame, buffer=self.random.integers(256, size=frame.buffer.shape, dtype=np.uint8))
        elif luck < 0.04:
            frame = self.takes[self.random.integers(len(self.takes))][0]
        return Capture(self.time_s, frame, lux=None if luck > 0.9 else 400.0)


def usage():
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
    return np.array([resident, threading.active_count(), len(list(Path("/proc/self/fd").iterdir()))])


def run():
    errors = []
    handler = logging.Handler(logging.ERROR)
    handler.emit = errors.append
    logging.getLogger().addHandler(handler)
    camera, start_s = FaultyCamera(), time.perf_counter()
    with awb.Balance(camera) as balance:
        stepped, step = threading.Semaphore(0), balance._step
        balance._step = lambda frame: (step(frame), stepped.release())  # so that the worker skips none
        for frame in range(FRAMES):
            if camera.step():
                assert stepped.acquire(timeout=30), errors
            assert all(
                camera.gain_limits[0] <= gain <= camera.gain_limits[1] for gain in balance.status.gains
            )
            if frame == FRAMES // 10:
                before = usage()
        growth = usage() - before
    assert not errors
    yield Row(f"Soak of {FRAMES:,} frames, with no exception or invalid gains", time.perf_counter() - start_s)
    for what, grown, unit in zip(("memory", "threads", "descriptors"), growth, ("MiB", "", ""), strict=True):
        yield Row(f"Growth in {what} after the first tenth", grown, goal="none", unit=unit)
