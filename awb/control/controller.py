"""From frames to gains over time, under the user's settings. No camera, and no clock."""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from awb.control.advice import advice
from awb.control.layers import Layers
from awb.control.limits import limited
from awb.control.settings import Settings, checked_changes
from awb.control.status import Origin, Source, State, Status
from awb.control.tracking.belief import Belief
from awb.control.tracking.glide import AT_ONCE_S, SMOOTHLY_S, Glide
from awb.control.tracking.reference import ReferenceTracker
from awb.control.tracking.tracker import Tracker
from awb.control.tracking.view import BlockImage, colour_of, light_of
from awb.estimation.area import Metering
from awb.estimation.estimate import Estimate
from awb.estimation.estimator import Estimator
from awb.estimation.metering import Meter
from firmware_bridge.colour import Gains
from firmware_bridge.frames.interface import Image
from firmware_bridge.frames.sample import Sample
from firmware_bridge.region import WHOLE

GAIN_LIMITS = (0.1, 15.9)  # what every Pi's ISP applies as asked

_DEADBAND = 0.003  # a tenth of a degree: smaller moves are not worth a write
_SETTLED = 0.015
_FRAME_S = 1 / 30  # stands in for the gap between two frames when the clock is broken
_ADVISE_S = 4.0  # between searches for a fault of the set-up, each of which costs more than an estimate
_HELD = {
    Source.LOCK: (State.LOCKED, "the gains stay until they are unlocked"),
    Source.FIXED: (State.MANUAL, "the light was given, not measured"),
    Source.CARD: (State.MANUAL, "held on the card that was measured"),
    Source.APPLICATION: (State.YIELDED, "the application set its own colour controls: unlock to take over"),
}
_CONFIGURED = (
    "the configuration holds the colour, even after unlock: set the mode to auto to follow the light"
)


class Basis(Enum):
    """What the gains rest on."""

    NOTHING = auto()
    MEMORY = auto()  # an earlier run's, which the first frame replaces
    THIS_RUN = auto()


class Sighting(NamedTuple):
    """What the tracker made of a frame."""

    meter: Meter
    estimate: Estimate
    light: complex | None = None
    problem: str = ""
    advice: str = ""
    infrared: bool = False
    stray_frames: int = 0
    pace_s: float | None = None
    elapsed_s: float = math.inf
    belief: Belief | None = None


class Controller:
    """
    >>> import numpy as np, awb
    >>> controller = Controller(Estimator(awb.Sensor.named("imx708")))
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
        self.layers = Layers()
        self.decision = self.layers.decide()
        self.basis = Basis.NOTHING
        self.glides = (
            True  # not for a camera that takes a write every second or so, and would only fall behind
        )
        self._last_s: float | None = None
        self._first_gap_s = math.inf
        self.start_tracking(Metering())
        self.start_from(self.sighting.estimate.gains)
        self.configure(settings or Settings())

    @property
    def settings(self) -> Settings:
        return self.decision.settings

    def configure(self, settings: Settings) -> Status:
        """Replace the settings. A lock stays, unless they give the light in a new way."""
        new, old = Layers().changed(checked_changes(settings)), self.layers
        is_same = new.hold.settings == old.hold.settings and new.user.only(["grey"]) == old.user.only(
            ["grey"]
        )
        return self.apply(replace(new, hold=old.hold) if is_same else new)

    def lock(self) -> Status:
        """Keep the present gains; or the first that are measured, if there are none yet."""
        is_locked = self.decision.source is Source.LOCK and self.decision.layer is self.layers.hold
        return self.status if is_locked else self.apply(self.layers.holding(Source.LOCK))

    def unlock(self) -> Status:
        """Leave a lock or a fixed light."""
        return self.apply(self.layers.unlocked())

    def apply(self, layers: Layers) -> Status:
        """Held gains apply at once; back in automatic, the gains glide. If it raises, nothing has changed."""
        decision, before = layers.decide(), self.decision
        held = decision.settings.fixed_gains(self.estimator.sensor) or decision.layer.gains
        self.layers, self.decision = layers, decision
        must_measure = decision.source is Source.LOCK and not held and decision.layer is not before.layer
        if self.settings.metering != before.settings.metering or (
            must_measure and self.settings.mode == "once"
        ):
            self.start_tracking(self.settings.metering)
        if held:
            self.start_from(held)
            self.basis = Basis.THIS_RUN
        elif decision.source is not before.source:
            self._glide.pace_s = SMOOTHLY_S / 2
        # Only the user's own lock adopts a fixed light; a lower layer's would keep a profile's for ever.
        if before.source is not Source.FIXED or decision.layer is layers.hold:
            self._lock_at_present()
        return self._report()

    def start_tracking(self, metering: Metering, memory: Belief | None = None) -> None:
        meter = Meter(self.estimator, metering)
        tracker = (
            ReferenceTracker(meter.estimator)
            if metering.grey
            else Tracker(meter.estimator, memory, self._first_gap_s)
        )
        self._tracking: tuple[Meter, Tracker | ReferenceTracker] = meter, tracker
        self._advice, self._advised_s = "", -math.inf
        self.sighting = Sighting(meter, self.estimator.no_estimate("no frame has been judged yet"))

    @property
    def tracker(self) -> Tracker | ReferenceTracker:
        return self._tracking[1]

    def start_from(self, gains: Gains) -> None:
        """Note the camera's gains, in case ours are to glide from them."""
        self._glide = Glide(colour_of(gains.illuminant))
        self._publish(gains)

    def resume(self, gains: Gains, memory: Belief | None, age_s: float) -> None:
        """Start from an earlier run's gains, until the first frame that can be judged."""
        if self.basis is Basis.NOTHING:
            self.start_from(gains)
            self.basis = Basis.MEMORY
            self._lock_at_present()
        if memory and self.settings.mode != "once":
            self._first_gap_s = age_s
            self.start_tracking(self.settings.metering, memory)
        self._report()

    def update(self, image: Image | Sample, time_s: float, lux: float | None = None) -> Status:
        """Take in one frame (see Estimator.estimate). `time_s` may count from any moment."""
        return self.steer(self.observe(image, time_s, lux))

    def observe(self, image: Image | Sample, time_s: float, lux: float | None) -> Sighting:
        """The slow half of `update`. Another thread may change the settings meanwhile."""
        meter, tracker = self._tracking
        sample = meter.sample(image)
        elapsed_s = math.inf if self._last_s is None else float(time_s) - self._last_s
        if self._last_s is not None and not 0 < elapsed_s < math.inf:
            elapsed_s = _FRAME_S
        self._last_s = float(time_s)
        # The tracker watches through a hold too, so that it knows the light when the hold ends.
        pace_s = tracker.update(sample, elapsed_s, lux)
        is_due = not self._advised_s <= time_s < self._advised_s + _ADVISE_S
        if is_due and (view := BlockImage.of(sample.cells) if meter.metering.grey == WHOLE else tracker.view):
            self._advice, self._advised_s = advice(view, meter.estimator.sensor), time_s
        estimate = tracker.estimate or self.sighting.estimate
        seen = tracker.problem, self._advice, tracker.infrared, tracker.gate.stray_frames
        return Sighting(meter, estimate, tracker.light, *seen, pace_s, elapsed_s, tracker.belief)

    def steer(self, sighting: Sighting) -> Status:
        """The quick half of `update`."""
        if sighting.meter is not self.sighting.meter:  # it was made under other settings
            return self.status
        self.sighting, glide, smoothing_s = sighting, self._glide, self.settings.smoothing_s
        if sighting.light is None or sighting.problem or self.is_held:
            return self._report()
        measuring, elapsed_s = self.decision.source is Source.LOCK, sighting.elapsed_s
        if measuring or self.basis is Basis.NOTHING:
            glide.pace_s, elapsed_s, smoothing_s = AT_ONCE_S, math.inf, None
        elif self.basis is Basis.MEMORY:
            glide.pace_s, elapsed_s = AT_ONCE_S, self._first_gap_s if smoothing_s else math.inf
        elif not self.glides:
            glide.pace_s = AT_ONCE_S
        elif sighting.pace_s is not None:
            glide.pace_s = sighting.pace_s
        colour = glide.advance(self._limited(sighting.light), elapsed_s, smoothing_s)
        if abs(colour - self._published) > _DEADBAND or elapsed_s == math.inf:
            self._publish(light_of(colour).gains)
        self.basis = Basis.THIS_RUN
        if measuring:
            self._lock_here()
        return self._report()

    @property
    def is_held(self) -> bool:
        """Whether frames leave the gains alone. A lock first has to have some."""
        source = self.decision.source
        return self.decision.layer.gains is not None if source is Source.LOCK else source in _HELD

    def _lock_at_present(self) -> None:
        wants_present = self.settings.mode != "once" or self.decision.layer.source
        if (
            self.decision.source is Source.LOCK
            and not self.is_held
            and wants_present
            and self.basis is not Basis.NOTHING
        ):
            self._lock_here()

    def _lock_here(self) -> None:
        self.layers = self.layers.locked_at(self.decision.layer, self._gains)
        self.decision, self.basis = self.layers.decide(), Basis.THIS_RUN

    def _limited(self, colour: complex) -> complex:
        """The light to cancel, after the warmth bias and the kelvin range."""
        light = light_of(colour)
        wanted = limited(light, self.settings, self.estimator.sensor)
        return colour if wanted is light else colour_of(wanted)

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
        seen, decision = self.sighting, self.decision
        if self.is_held:
            state, reason = _HELD[decision.source]
            if decision.layer.origin in (Origin.CONFIGURATION, Origin.CONFIGURED_PROFILE):
                reason = _CONFIGURED
        elif seen.problem:
            state, reason = State.HOLDING, seen.problem
        elif seen.light is None or seen.estimate.problem:
            state, reason = State.STARTING, "waiting for a frame"
        elif abs(self._limited(seen.light) - self._published) > _SETTLED:
            pace = "slowly, as asked, " if self.settings.smoothing_s else ""
            state, reason = State.SETTLING, f"moving {pace}to a new estimate of the light"
        elif seen.belief and seen.belief.is_disputed:
            state, reason = (
                State.HOLDING,
                "a plain subject hides much of the scene, so the light is as before it came",
            )
        elif seen.infrared:
            state, reason = State.SETTLED, "infrared light: showing grey"
        else:
            state, other = State.SETTLED, seen.estimate.other_light_note
            reason = f"balanced for the main light; {other}" if other else "balanced for the light"
        self.status = Status(
            self._gains,
            state,
            reason + self._clamping,
            seen.estimate,
            *self._kelvin_and_tint,
            self.estimator.sensor.source,
            self.estimator.mismatch or seen.advice,
            seen.stray_frames,
            decision.profile,
            source=decision.source,
            layer=decision.layer.origin,
            model=self.estimator.model_name,
            lagging=state is State.SETTLING and self.settings.smoothing_s is not None,
            confidence=(seen.belief.light if seen.belief else seen.estimate).confidence,
        )
        return self.status
