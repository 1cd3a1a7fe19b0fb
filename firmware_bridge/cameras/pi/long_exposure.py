"""Starting a long exposure without waiting for the frames that libcamera would throw away.

At its first start it drops seven frames unless exposure and gain are both fixed, and four unless the colour
is. So one short frame at high gain is taken with everything fixed. That shows the light's colour and the gain
that the real exposure needs, and a second start drops nothing.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from firmware_bridge.frames.sample import Sample

_LONG_US = 1_000_000
_LONGEST_TRIAL_US = 2_000_000
_TRIAL_GAIN = 16.0
_MEAN_LEVEL, _MAX_GAIN = 0.16, 8.0  # what Raspberry Pi's auto exposure aims at, and how far it goes


class Trial(NamedTuple):
    exposure_us: int
    gain: float
    wanted: Mapping[str, Any]  # the controls of the real exposure

    @classmethod
    def before(cls, wanted: Mapping[str, Any], max_gain: float) -> Trial | None:
        """None if the exposure is so short that a few frames don't matter."""
        exposure_us, own_gain = wanted.get("ExposureTime", 0), wanted.get("AnalogueGain") or 1
        if exposure_us < _LONG_US:
            return None
        gain = min(max_gain, _TRIAL_GAIN)
        return cls(round(min(exposure_us * min(own_gain / gain, 0.25), _LONGEST_TRIAL_US)), gain, wanted)

    @property
    def controls(self) -> dict[str, Any]:
        durations = (
            self.exposure_us,
            self.exposure_us + 100_000,
        )  # a frame is a little longer than its exposure
        return {"ExposureTime": self.exposure_us, "AnalogueGain": self.gain, "FrameDurationLimits": durations}

    @property
    def leaves_gain_free(self) -> bool:
        return not self.wanted.get("AnalogueGain")

    def real_controls(self, seen: Sample | None) -> dict[str, Any]:
        """`seen` is the trial's frame, if one came."""
        if not self.leaves_gain_free:
            return dict(self.wanted)
        level = float(seen.cells[..., 1].mean()) + seen.clipped if seen else 1.0
        at_gain_1 = level * self.wanted["ExposureTime"] / (self.exposure_us * self.gain)
        target = _MEAN_LEVEL * 2.0 ** self.wanted.get("ExposureValue", 0)
        return {**self.wanted, "AnalogueGain": min(max(target / max(at_gain_1, 1e-6), 1.0), _MAX_GAIN)}
