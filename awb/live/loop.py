"""The control loop, one frame at a time: sample, track, choose a profile, send gains, save state.

A Loop does all of that on the camera's own thread, which suits the simulator. Balance adds a worker.
"""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

from awb.config import Config
from awb.control.controller import Controller
from awb.control.settings import Settings
from awb.control.status import State, Status
from awb.estimation.estimator import Estimator
from awb.live.delivery import Delivery
from awb.live.profiles import Profile, Profiles
from awb.live.saved_state import StateKeeper
from awb.live.switching import Switcher
from awb.stored.records import LogOnce
from firmware_bridge.cameras.interface import Camera, Capture
from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import Sample, Thumbnail
from firmware_bridge.region import WHOLE, Region

_IGNORED = (
    "the camera is not applying the gains that it is sent: is another part of the program setting them?"
)


class Sampled(NamedTuple):
    """What the camera's thread takes from a frame."""

    capture: Capture  # without its raw frame, whose buffer is the camera's
    whole: Sample | None = None
    metered: Sample | None = None
    area: Region | None = None


class Loop:
    """Its methods may be called from any thread."""

    def __init__(self, camera: Camera, config: Config | None = None, *, remember: bool = True) -> None:
        """Without `remember`, saved state is neither read nor written."""
        config = config or Config()
        self.camera = camera
        self.sensor = config.calibrated(camera.sensor)
        self.profiles = Profiles(camera.identity, self.sensor, config.profiles)
        self.thumbnail: Thumbnail | None = None  # of the latest frame, before any gains
        self._changed = threading.Condition()
        self._warn = LogOnce()
        self._home = self.profiles.get(config.profile) if config.profile else Profile("", config.balance)
        self._controller = Controller(Estimator(self.sensor, config.model), None, camera.gain_limits)
        self._keeper = StateKeeper(camera.identity, self._controller, config.model, remember)
        self._switcher = Switcher(camera.identity, self.profiles, config.day_night, self._keeper.night)
        self.scenes = self._switcher.scenes
        self._delivery = Delivery(camera)
        self._pinned = False  # the user's own choice outranks scenes, day and night
        self._trouble: tuple[State, str] | None = None
        self._profile = self._switcher.profile or self._home
        self._controller.configure(self._profile.settings)
        self._keeper.restore()

    def start(self) -> None:
        with self._changed:
            self.camera.watch(self)
            self._deliver()

    def close(self) -> None:
        """Save the state, and hand the camera back to the stock white balance. Safe to call twice."""
        self._stop("it was closed")

    @property
    def status(self) -> Status:
        with self._changed:
            status, scene = self._controller.status, self._switcher.scene
            state, reason = self._trouble or (status.state, status.reason)
            advice = _IGNORED if self._delivery.ignored else self._profile.mismatch or status.advice
            return status._replace(
                state=state, reason=reason, advice=advice, profile=self._profile.name or None, scene=scene
            )

    @property
    def settings(self) -> Settings:
        return self._controller.settings

    def configure(self, **changes: Any) -> Status:
        """Change some Settings, such as `preset="cloudy"` or `region=(0, 0.5, 1, 0.5)`."""
        with self._changed:
            settings, was_home = self.settings.changed(changes), self._profile is self._home
            self._apply(Profile("", settings), pinned=settings != settings.automatic())
            if (
                was_home and not self._pinned
            ):  # a lock or a fixed light ends with `unlock`, and all else lasts
                self._home = self._profile
            return self.status

    def lock(self) -> Status:
        """Keep the present gains until `unlock`; or the first that are measured, if there are none yet."""
        with self._changed:
            return self.configure(mode="lock")

    def unlock(self) -> Status:
        """Back to automatic, gliding from the held gains. Scenes, day and night choose profiles again."""
        with self._changed:
            if self._home.settings != self._home.settings.automatic():
                self._home = Profile("", self._home.settings.automatic())
            self._apply(self._switcher.profile or self._home, pinned=False)
            return self.status

    def set_gains(self, red: float, blue: float) -> Status:
        return self.configure(gains=Gains.checked((red, blue)))

    def set_temperature(self, temperature_k: float, tint: float = 0.0) -> Status:
        return self.configure(temperature_k=temperature_k, tint=tint)

    def use_profile(self, name: str) -> Status:
        """Until `unlock`."""
        with self._changed:
            self._apply(self.profiles.get(name), pinned=True)
            return self.status

    def save_profile(self, name: str, settings: Settings | None = None) -> str:
        """Save `settings` under a name; by default, the present colour."""
        with self._changed:
            if settings is None and not self._controller.has_gains:
                raise InputError("there is no colour to save yet: wait until the white balance has settled")
            settings = settings or (
                self.settings if self.settings.is_fixed else Settings(gains=self.status.gains)
            )
            name = self.profiles.save(name, settings)
            self._switcher.refresh()
            return name

    def on_frame(self, capture: Capture) -> None:
        self._step(self._sample(capture))

    def on_override(self, gains: Gains | None) -> None:
        with self._changed:
            if self._state is not State.STOPPED:
                self._trouble = (
                    State.YIELDED,
                    "the application set its own colour controls: unlock to take over",
                )
                self._deliver()

    def _sample(self, capture: Capture) -> Sampled:
        if (raw := capture.raw) is None:
            return Sampled(capture)
        whole, area = raw.sample(self.sensor), self.settings.metering.area
        metered = whole if area is WHOLE else raw.sample(self.sensor, area)
        return Sampled(Capture(capture.time_s, None, capture.gains, capture.lux), whole, metered, area)

    def _step(self, frame: Sampled) -> None:
        capture = frame.capture
        with self._changed:
            if self._state is State.STOPPED:
                return
            if self._state is not State.YIELDED:
                self._trouble = None
            if capture.gains and not self._controller.has_gains:
                self._controller.start_from(capture.gains)
            if frame.whole:
                self._look(frame)
            elif not self._trouble and self._controller.status.state not in (State.MANUAL, State.LOCKED):
                self._go_without(capture.problem)
            if capture.gains and self._state is State.YIELDED:
                self._controller.hold(capture.gains)
            self._deliver()
            self._delivery.observe(capture.gains)
            status = self.status
            if status.advice:
                self._warn(status.advice)
        self._keeper.note(status, capture.time_s)

    def _look(self, frame: Sampled) -> None:
        assert frame.whole and frame.metered  # noqa: PT018
        capture, whole = frame.capture, frame.whole.shaded(self.sensor)
        self.thumbnail = whole.cells
        if frame.area == self.settings.metering.area:  # or else the settings changed after it was sampled
            metered = frame.metered.shaded(self.sensor) if frame.area is not WHOLE else whole
            self._controller.update(metered, capture.time_s, capture.lux)
        switched = self._switcher.update(whole.cells, capture, self._controller.tracker.infrared)
        self._keeper.night = self._switcher.night
        if switched and not (self._pinned or self._trouble):
            self._apply(self._switcher.profile or self._home, pinned=False)

    def _go_without(self, problem: str) -> None:
        """A frame with no usable raw data. If all have been so, saved gains would never be corrected."""
        self._trouble = State.HOLDING, problem
        if self.thumbnail is None:
            self._warn(problem)
            if self._controller.has_gains:
                self._controller.has_gains = False
                self.camera.leave()
                self.camera.watch(self)

    @property
    def _state(self) -> State | None:
        """The loop's own state, when that hides the controller's."""
        return self._trouble[0] if self._trouble else None

    def _apply(self, profile: Profile, *, pinned: bool) -> None:
        if self._state is State.STOPPED:
            raise InputError("this white balance has stopped: attach a new one")
        self._controller.configure(profile.settings)
        self._profile, self._pinned, self._trouble = profile, pinned, None
        self._deliver()

    def _deliver(self) -> None:
        """Until we know anything, the stock white balance is the better guess."""
        ours = self._controller.has_gains and self._state is not State.YIELDED
        self._delivery.want(self._controller.status.gains if ours else None)
        self._changed.notify_all()

    def _stop(self, why: str) -> None:
        with self._changed:
            if self._state is State.STOPPED:
                return
            restore = self._state is not State.YIELDED
            self._trouble = State.STOPPED, f"the camera's own white balance is back, because {why}"
            self._changed.notify_all()
        self.camera.leave(restore_stock_awb=restore)
        self._keeper.save()
