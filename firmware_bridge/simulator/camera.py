"""The simulated camera, which knows the true light."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from firmware_bridge.cameras.interface import CameraIdentity, Capture
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.colour import Gains, Illuminant
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.playback import PlaybackCamera
from firmware_bridge.simulator.scenes import Studio
from firmware_bridge.simulator.world import View, World

SHOWROOM_LIGHTS = ("tungsten", "daylight", "fluorescent")
SHOWROOM_PERIOD_S = 30.0


@dataclass(frozen=True)
class Faults:
    lost_controls: float = 0.0  # the chance that gains never arrive
    dropped_frames: float = 0.0  # the chance that a frame never does
    stalls: tuple[tuple[float, float], ...] = ()  # no frames from one time to another, in seconds


class SimulatedCamera(PlaybackCamera):
    """`world`, `mode`, `faults`, `frame_rate`, `delay_frames` and `time_s` may be changed between frames.

    >>> sensor = Sensor.named("imx708")
    >>> camera = SimulatedCamera(Studio(sensor).view("chart", "tungsten"), sensor)
    >>> camera.step().raw.size
    (512, 384)
    """

    def __init__(
        self,
        world: World | View,
        sensor: Sensor,
        *,
        mode: Mode | None = None,
        frame_rate: float = 30.0,
        delay_frames: int = 3,
        faults: Faults | None = None,
        duration_s: float = math.inf,
        imager: Imager | None = None,
        seed: int = 0,
    ) -> None:
        """`imager` is the lens and sensor that it really has, if they differ from the `sensor` it reports."""
        super().__init__(CameraIdentity("sim", sensor.name), sensor, frame_rate, delay_frames, None)
        self.world, self.mode, self.faults = world, mode or Mode(), faults or Faults()
        self.true_light = Illuminant(1 / 3, 1 / 3, 1 / 3)  # of the last frame
        self.controls_written = 0
        self._duration_s = duration_s
        self._imager = imager or Imager(sensor, seed=seed)
        self._control_luck, self._frame_luck = (np.random.default_rng([seed, use]) for use in (1, 2))

    @property
    def finished(self) -> bool:
        return self.time_s >= self._duration_s - 1e-9

    def set_gains(self, gains: Gains) -> None:
        self.controls_written += 1
        if self._control_luck.random() >= self.faults.lost_controls:
            super().set_gains(gains)

    def override(self, gains: Gains | None) -> None:
        """Act as an application that sets gains of its own, or (None) turns the stock white balance on."""
        self._pending.append((self._frames + self.delay_frames, gains or Gains(0.0, 0.0)))
        if self._listener:
            self._listener.on_override(gains)

    def _read(self) -> Capture | None:
        stalled = any(start <= self.time_s < end for start, end in self.faults.stalls)
        if stalled or self._frame_luck.random() < self.faults.dropped_frames:
            return None
        view = self.world if isinstance(self.world, View) else self.world(self.time_s)
        if stops := self.controls.get("ExposureValue"):  # its auto exposure makes up for any other control
            view = replace(view, exposure=view.exposure * 2.0**stops)
        self.true_light = self._imager.sees(view.light)
        return Capture(self.time_s, self._imager.expose(view, self.mode), lux=view.lux)


def showroom(sensor: Sensor, settings: CameraSettings) -> SimulatedCamera:
    """The camera "sim": a photograph with a grey card, under a lamp that changes now and then."""
    studio = Studio(sensor)
    views = [studio.view("temple", light, card=True) for light in SHOWROOM_LIGHTS]
    return SimulatedCamera(
        lambda time_s: views[int(time_s / SHOWROOM_PERIOD_S) % len(views)],
        sensor,
        mode=Mode(settings.size or (640, 428), hflip=settings.hflip, vflip=settings.vflip),
        frame_rate=settings.frame_rate or 30.0,
    )
