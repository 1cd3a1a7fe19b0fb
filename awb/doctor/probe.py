"""A listener that hands frames to the checks, one at a time."""

from __future__ import annotations

import time
from dataclasses import replace
from queue import Empty, SimpleQueue

from awb.live.delivery import Delivery
from firmware_bridge.cameras.interface import Camera, Capture
from firmware_bridge.colour import Gains
from firmware_bridge.errors import CameraError

MAX_DELAY_FRAMES = 30


class Probe:
    def __init__(self, camera: Camera, timeout_s: float) -> None:
        self.timeout_s = timeout_s  # for each frame
        self.times_s: list[float] = []  # the sensor's timestamps
        self.sampling_s: list[float] = []  # what the live loop would spend in the camera's callback
        self._camera = camera
        self._copying = False
        self._captures: SimpleQueue[Capture] = SimpleQueue()
        camera.watch(self)

    def on_frame(self, capture: Capture) -> None:
        self.times_s.append(capture.time_s)
        if raw := capture.raw:
            start_s = time.perf_counter()
            raw.sample(self._camera.sensor)
            self.sampling_s.append(time.perf_counter() - start_s)
            raw = replace(raw, buffer=raw.buffer.copy()) if self._copying else None
        if raw:
            self._copying = False
        self._captures.put(replace(capture, raw=raw))

    def on_override(self, gains: Gains | None) -> None:
        """No application shares this camera."""

    def on_awb_mode(self, kelvin_range: tuple[float, float] | None) -> None:
        """Nor does one choose its mode."""

    def next(self) -> Capture:
        """Without its raw frame."""
        try:
            capture = self._captures.get(timeout=self.timeout_s)
        except Empty:
            raise CameraError(
                f"the camera gave no frame in {self.timeout_s:.0f} s: switch off, and reseat both ends of its cable"
            ) from None
        if capture.problem:
            raise CameraError(capture.problem)
        return capture

    def next_raw(self) -> Capture:
        self._copying = True
        while (capture := self.next()).raw is None:
            pass
        return capture

    def delay_frames(self, gains: Gains) -> int:
        """Write gains as the live loop does, and count the frames until their metadata shows them."""
        while not self._captures.empty():
            self.next()
        delivery = Delivery(self._camera)
        delivery.want(gains)
        for frames in range(1, MAX_DELAY_FRAMES + 1):
            delivery.observe(reported := self.next().gains)
            if reported and delivery.arrived:
                return frames
        seen = reported.in_words() if reported else "none"
        raise CameraError(
            f"gains of {gains.in_words()} were written, but {MAX_DELAY_FRAMES} frames later the "
            f"camera reports {seen}: run sudo apt full-upgrade, and report this if it stays"
        )
