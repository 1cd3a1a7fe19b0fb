"""From frames to gains over time, under the user's settings. No camera, and no clock."""

from __future__ import annotations

import math

from awb.control.settings import PRESETS, Settings
from awb.control.status import State, Status
from awb.control.tracking.glide import AT_ONCE_S, SMOOTHLY_S, Glide
from awb.control.tracking.reference import ReferenceTracker
from awb.control.tracking.tracker import Memory, Tracker
from awb.control.tracking.view import colour_of, light_of
from awb.estimation.estimator import Estimator
from awb.estimation.metering import Meter
from firmware_bridge.colour import Gains
from firmware_bridge.frames.interface import Image
from firmware_bridge.frames.sample import Sample
from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.sensor.locus import MAX_TINT

GAIN_LIMITS = (0.1, 15.9)  # what every Pi's ISP applies as asked

_DEADBAND = 0.003  # a tenth of a degree: smaller moves are not worth a write
_SETTLED = 0.015
_FRAME_S = 1 / 30  # stands in for the gap between two frames when the clock is broken


class Controller:
    """
    >>> import numpy as np
    >>> controller = Controller(Estimator(Sensor.named("imx708")))
    >>> print(controller.update(np.zeros((48, 64, 3)), time_s=0.0).state)
    holding
    """

    def __init__(
        self,
        estimator: Estimator,
        settings: Settings | None = None,
        gain_limits: tuple[float, float] = GAIN_LIMITS,
    ) -> None:
        self.estimator, self._gain_limits = estimator, gain_limits
        self.settings = Settings()
        self.tracker: Tracker | ReferenceTracker = Tracker(estimator)
        self.has_gains = False  # whether the gains rest on anything: a frame, a setting or a memory
        self._no_estimate = estimator.no_estimate("no frame has been judged yet")
        self._glide = Glide(colour_of(self._no_estimate.illuminant))
        self._fixed: Gains | None = None
        self._locked = self._following = False
        self._last_s: float | None = None
        self._first_gap_s = math.inf
        self._publish(self._no_estimate.gains)
        self.configure(settings or self.settings)

    def configure(self, settings: Settings) -> Status:
        """Change the settings. Fixed gains apply at once; back in automatic, the gains glide."""
        new, old, sensor = Settings.checked(settings), self.settings, self.estimator.sensor
        fixed = fixed_gains(new, sensor)
        if new.kelvin_range or new.warmth:
            sensor.illuminant_at(REFERENCE_K)  # refuses a sensor that has no kelvin
        self._meter = Meter(self.estimator, new.metering)
        if new.metering != old.metering or new.mode == "once":
            self.tracker = (ReferenceTracker if new.grey else Tracker)(self._meter.estimator)
        self.settings, self._fixed = new, fixed
        self._locked = new.mode == "lock" and self.has_gains
        self._glide.pace_s = SMOOTHLY_S / 2
        if fixed:
            self.hold(fixed)
        return self._report()

    def lock(self) -> Status:
        """Keep the present gains; or the first that are measured, if there are none yet."""
        if not self.has_gains:
            return self.configure(self.settings.changed({"mode": "lock"}))
        self._locked = True
        return self._report()

    def unlock(self) -> Status:
        """Leave a lock or a fixed light."""
        return self.configure(self.settings.automatic())

    def hold(self, gains: Gains) -> None:
        """Carry on from these gains, as when someone else has set them."""
        self.start_from(gains)
        self.has_gains = self._following = True
        self._report()

    def start_from(self, gains: Gains) -> None:
        """Note the camera's gains while we have none of our own, in case ours are to glide from them."""
        self._glide = Glide(colour_of(gains.illuminant))
        self._publish(gains)

    def resume(self, gains: Gains, memory: Memory | None, age_s: float) -> None:
        """Start from an earlier run's gains, until the first frame that can be judged."""
        if self._fixed:
            return
        self.hold(gains)
        self._following, self._locked = False, self.settings.mode == "lock"
        if memory and isinstance(self.tracker, Tracker) and self.settings.mode != "once":
            self.tracker, self._first_gap_s = Tracker(self.tracker.estimator, memory), age_s
        self._report()

    def update(self, image: Image | Sample, time_s: float, lux: float | None = None) -> Status:
        """Take in one frame (see Estimator.estimate). `time_s` may count from any moment."""
        settings, tracker, glide = self.settings, self.tracker, self._glide
        sample = self._meter.sample(image)
        elapsed_s = math.inf if self._last_s is None else float(time_s) - self._last_s
        if self._last_s is not None and not 0 < elapsed_s < math.inf:
            elapsed_s = _FRAME_S
        self._last_s = float(time_s)
        # The tracker watches through a lock too, so that it knows the light when the lock ends.
        pace_s = tracker.update(sample, elapsed_s, lux)
        if tracker.light is not None and not (tracker.problem or self._fixed or self._locked):
            measuring = settings.mode in ("once", "lock")
            if measuring or not (self._following or pace_s):
                glide.pace_s = AT_ONCE_S
                elapsed_s = self._first_gap_s if settings.smoothing_s else math.inf
            elif pace_s is not None:
                glide.pace_s = pace_s
            smoothing_s = settings.smoothing_s if self.has_gains and not measuring else None
            colour = glide.advance(self._limited(tracker.light), elapsed_s, smoothing_s)
            if abs(colour - self._published) > _DEADBAND or elapsed_s == math.inf:
                self._publish(light_of(colour).gains)
            self.has_gains, self._following, self._locked = True, True, measuring
        return self._report()

    def _limited(self, colour: complex) -> complex:
        """The light to cancel, after the warmth bias and the kelvin range."""
        settings, locus = self.settings, self.estimator.sensor.locus
        if locus is None or not (settings.warmth or settings.kelvin_range):
            return colour
        kelvin, tint = locus.temperature_and_tint(light_of(colour))
        wanted = 1 / (1 / kelvin - settings.warmth * max(1 / kelvin - 1 / REFERENCE_K, 0))
        if settings.kelvin_range:
            wanted = min(max(wanted, settings.kelvin_range[0]), settings.kelvin_range[1])
        if math.isclose(wanted, kelvin):
            return colour
        return colour_of(locus.illuminant(wanted, min(max(tint, -MAX_TINT), MAX_TINT)))

    def _publish(self, wanted: Gains) -> None:
        low, high = self._gain_limits
        self._published = colour_of(wanted.illuminant)
        self._gains = Gains(*(min(max(gain, low), high) for gain in wanted))
        self._kelvin_and_tint = self.estimator.sensor.temperature_and_tint(self._gains.illuminant)
        self._clamping = ""
        if self._gains != wanted:
            asked = f"{wanted.red:.2f}, {wanted.blue:.2f}"
            self._clamping = f"; gains of {asked} are clamped to the camera's limits, {low:g} to {high:g}"

    def _report(self) -> Status:
        tracker = self.tracker
        if self._fixed:
            state, reason = State.MANUAL, "the light was given, not measured"
        elif self._locked:
            state, reason = State.LOCKED, "the gains stay until they are unlocked"
        elif tracker.problem:
            state, reason = State.HOLDING, tracker.problem
        elif tracker.estimate is None:
            state, reason = State.STARTING, "waiting for a frame"
        elif (
            not self.settings.smoothing_s
            and abs(self._limited(tracker.light or 0j) - self._published) > _SETTLED
        ):
            state, reason = State.SETTLING, "moving to a new estimate of the light"
        else:
            state, reason = (
                State.SETTLED,
                "infrared light: showing grey" if tracker.infrared else "balanced for the light",
            )
        self.status = Status(
            self._gains,
            state,
            reason + self._clamping,
            tracker.estimate or self._no_estimate,
            *self._kelvin_and_tint,
            self.estimator.sensor.source,
            tracker.advice,
            tracker.gate.stray_frames,
        )
        return self.status


def fixed_gains(settings: Settings, sensor: Sensor) -> Gains | None:
    """The gains that the settings dictate, if they do."""
    if settings.preset:
        return sensor.illuminant_at(*PRESETS[settings.preset]).gains
    if settings.temperature_k is not None:
        return sensor.illuminant_at(settings.temperature_k, settings.tint).gains
    return settings.gains
