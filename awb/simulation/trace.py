"""Running a simulated camera, and measuring what its frames were given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from awb.control.status import Status
from awb.live.loop import Loop
from firmware_bridge.cameras.interface import Capture
from firmware_bridge.colour import Floats, angle_deg
from firmware_bridge.simulator.camera import SimulatedCamera


@dataclass(frozen=True)
class Trace:
    """One row for each frame that arrived. Lights are (frames, 3)."""

    times_s: Floats
    truth: Floats
    applied: Floats  # the light that the ISP's gains cancelled, so control delay is included
    statuses: list[Status]  # empty for the stock white balance

    @classmethod
    def record(
        cls,
        camera: SimulatedCamera,
        duration_s: float,
        loop: Loop | None = None,
        watcher: Callable[[Capture], None] | None = None,
    ) -> Trace:
        """Step the camera for a while. With no started `loop` on it, the stock white balance runs."""
        times, truth, applied, statuses = [], [], [], []
        end_s = camera.time_s + duration_s - 1e-9
        while camera.time_s < end_s:
            if (capture := camera.step()) and capture.gains:
                times.append(capture.time_s)
                truth.append(camera.true_light)
                applied.append(capture.gains.illuminant)
                statuses.extend([loop.status] if loop else [])
                if watcher:
                    watcher(capture)
        return cls(np.array(times), np.array(truth), np.array(applied), statuses)

    @classmethod
    def joined(cls, parts: Sequence[Trace]) -> Trace:
        arrays = zip(*((part.times_s, part.truth, part.applied) for part in parts), strict=True)
        times_s, truth, applied = map(np.concatenate, arrays)
        return cls(times_s, truth, applied, [status for part in parts for status in part.statuses])

    @property
    def errors_deg(self) -> Floats:
        return angle_deg(self.applied, self.truth)

    def since(self, time_s: float) -> Trace:
        first = int(np.searchsorted(self.times_s, time_s - 1e-9))
        return Trace(self.times_s[first:], self.truth[first:], self.applied[first:], self.statuses[first:])

    def settling_s(self, within_deg: float = 1.0) -> float:
        """From the first frame until the gains stay near their last value."""
        away = np.flatnonzero(angle_deg(self.applied, self.applied[-1]) > within_deg)
        return float(self.times_s[away[-1] + 1] - self.times_s[0]) if len(away) else 0.0

    def flicker_deg(self) -> float:
        """How much further the gains move in a frame than the light does, on average. Mere lag adds nothing."""
        ours, needed = (angle_deg(lights[1:], lights[:-1]).sum() for lights in (self.applied, self.truth))
        return max(float(ours - needed), 0.0) / len(self.applied)

    def drift_deg(self) -> float:
        """The furthest that the gains get from their first value."""
        return float(angle_deg(self.applied, self.applied[0]).max())
