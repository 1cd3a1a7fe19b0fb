"""The control loop, one frame at a time: sample, track, choose a profile, send gains, save state.

A Loop does all of that on the camera's own thread, which suits the simulator. Balance adds a worker.
"""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from awb.config import Config
from awb.control.controller import Basis, Controller
from awb.control.layers import FIXED, NO_HOLD, Layer, Layers
from awb.control.settings import Settings
from awb.control.status import Origin, Source, State, Status
from awb.estimation.advice import on_chosen
from awb.estimation.area import CHART, Metering
from awb.estimation.estimator import Estimator
from awb.live.chart_follower import ChartFollower
from awb.live.delivery import Delivery
from awb.live.events import StatusStream
from awb.live.kept_choices import ChoiceKeeper
from awb.live.profiles import Profiles, restore_profile, users_of
from awb.live.saved_state import StateKeeper
from awb.live.switching import Switcher
from awb.stored.names import name_key, replaced_in_words
from awb.stored.records import LogOnce
from firmware_bridge.cameras.interface import Camera, Capture
from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import Sample, Thumbnail
from firmware_bridge.region import WHOLE

_IGNORED = (
    "the camera is not applying the gains that it is sent: is another part of the program setting them?"
)


class Sampled(NamedTuple):
    """What the camera's thread takes from a frame."""

    capture: Capture  # without its raw frame, whose buffer is the camera's
    whole: Sample | None = None
    metered: Sample | None = None
    metering: Metering | None = None


class Loop:
    """Its methods may be called from any thread, and none of them waits for an estimate."""

    def __init__(
        self,
        camera: Camera,
        config: Config | None = None,
        *,
        remember: bool = True,
        keep_choices: bool = False,
        is_running: bool = False,
    ) -> None:
        """Without `remember`, saved state is neither read nor written. `keep_choices` is for a service.

        A camera that `is_running` has gains for the present light, which saved ones do not replace unseen.
        """
        self._is_running = is_running
        self.camera, self.config = camera, (config := config or Config())
        self.sensor = config.calibrated(camera.sensor)
        self.profiles = Profiles(camera.identity, self.sensor, config.profiles)
        self.thumbnail: Thumbnail | None = None  # of the latest frame, before any gains
        self._lock, self._stepping = threading.RLock(), threading.RLock()  # over the gains; over the tracker
        self._warn = LogOnce()
        self._epoch, self._chart = 0, ChartFollower()
        self._lux: float | None = None
        self._brightness: float | None = None
        self._controller = Controller(Estimator(self.sensor, config.model), None, camera.gain_limits)
        self._controller.glides = not config.camera.streamer
        self._keeper = StateKeeper(camera.identity, self._controller, config.model, remember)
        self._switcher = Switcher(camera.identity, self.profiles, config, self._keeper.night)
        self.scenes = self._switcher.scenes
        self._delivery = Delivery(camera, is_costly=bool(config.camera.streamer))
        self._fault: tuple[State, str] | None = (
            None  # of the frames or of ourselves; it hides the controller's state
        )
        self._choices = ChoiceKeeper(camera.identity, self.sensor, config) if keep_choices else None
        self._controller.apply(self._first_layers())
        self._options_hold = replace(self._controller.layers.hold, gains=None)
        if self._choices:
            self._restore(self._choices)
        self._keeper.restore()
        self.statuses = StatusStream(self._status())

    def start(self) -> None:
        with self._commanding():
            self.camera.watch(self)

    def close(self) -> None:
        """Save the state, and hand the camera back to the stock white balance. Safe to call twice."""
        self._stop("it was closed")

    @property
    def status(self) -> Status:
        return self.statuses.latest

    @property
    def settings(self) -> Settings:
        return self._controller.settings

    @property
    def problems(self) -> list[str]:
        """With profiles. The status's advice has them too."""
        return self._switcher.problems

    def configure(self, **changes: Any) -> Status:
        """Change some Settings, such as `preset="cloudy"` or `region=(0, 0.5, 1, 0.5)`."""
        with self._commanding() as layers:
            self._controller.apply(layers.changed(changes))
        return self.status

    def lock(self) -> Status:
        """Keep the present gains until `unlock`; or the first that are measured, if there are none yet."""
        with self._commanding():
            self._controller.lock()
        return self.status

    def unlock(self) -> Status:
        """End the user's hold and chosen profile, gliding from the held gains. Their other settings stay."""
        with self._commanding() as layers:
            self._switcher.chosen = None
            self._controller.apply(layers.unlocked().with_profile(self._switcher.layer()))
        return self.status

    def reset(self) -> Status:
        """Forget every change since the start: back to the configuration and the options."""
        with self._commanding() as layers:
            self._controller.apply(replace(self._first_layers(), configuration=layers.configuration))
        return self.status

    def set_gains(self, red: float, blue: float) -> Status:
        return self.configure(gains=Gains.checked((red, blue)))

    def set_temperature(self, temperature_k: float, tint: float = 0.0) -> Status:
        return self.configure(temperature_k=temperature_k, tint=tint)

    def use_profile(self, name: str) -> Status:
        """Until `unlock`."""
        with self._commanding() as layers:
            self._controller.apply(self._choosing(layers, name))
        return self.status

    def save_profile(self, name: str, settings: Settings | None = None) -> str:
        """Save `settings` under a name; by default, the present colour. Replacing another is logged."""
        name, replaced = self.store_profile(name, settings)
        if replaced:
            logging.getLogger("awb").warning("%s", replaced_in_words(name))
        return name

    def store_profile(self, name: str, settings: Settings | None = None) -> tuple[str, bool]:
        """As `save_profile`, but returns whether it replaced another."""
        if settings is None:
            if self._controller.basis is Basis.NOTHING:
                raise InputError("there is no colour to save yet: wait until the white balance has settled")
            light = Layer(Origin.USER, self.settings.changes).only(FIXED)
            settings = Settings(**light or {"gains": self.status.gains})
        outcome = self.profiles.save(name, settings)
        self._refresh()
        return outcome

    def delete_profile(self, name: str) -> None:
        """Refused while the configuration or a scene uses it."""
        self.profiles.delete(name, users_of(name, self.camera.identity.kind, [self.config]))
        if name_key(name) == name_key(self._switcher.chosen or ""):
            self._switcher.chosen = None
        self._refresh()

    def restore_profile(self, name: str) -> None:
        restore_profile(name, self.camera.identity.kind)
        self._refresh()

    def on_frame(self, capture: Capture) -> None:
        if not capture.is_blank:
            self._step(self._sample(capture))

    def on_override(self, gains: Gains | None) -> None:
        if not self._has_stopped:
            self._hold(Source.APPLICATION, gains)

    def on_awb_mode(self, kelvin_range: tuple[float, float] | None) -> None:
        if self.sensor.locus and not self._has_stopped:  # libcamera's grey world has no modes either
            layer = Layer(Origin.APPLICATION, {"kelvin_range": kelvin_range} if kelvin_range else {})
            with self._commanding() as layers:
                self._controller.apply(replace(layers, awb_mode=layer))

    def _first_layers(self) -> Layers:
        self._switcher.chosen = None
        layers = self.config.layers.with_profile(self._switcher.layer())
        return (self._choosing(layers, self.config.chosen) if self.config.chosen else layers).changed(
            self.config.said
        )

    def _choosing(self, layers: Layers, name: str) -> Layers:
        self._switcher.chosen = self.profiles.get(name).name
        return layers.with_profile(self._switcher.layer(), just_chosen=True)

    def _restore(self, keeper: ChoiceKeeper) -> None:
        kept, layers = keeper.kept, self._controller.layers
        self._switcher.chosen = self._switcher.chosen or kept.profile
        user = replace(layers.user, settings=kept.settings | layers.user.settings)
        layers = replace(layers, user=user, hold=layers.hold if kept.hold == NO_HOLD else kept.hold)
        try:
            self._controller.apply(layers.with_profile(self._switcher.layer()))
        except InputError as error:
            self._warn(f"starting without the changes that were made before: {error}")
        if kept.locked and self.settings.mode == "lock":
            self._controller.resume(kept.locked, None, 0)

    def _recalibrate(self, camera: Camera) -> None:
        """The camera has another tuning. What the user said stays, and what was tracked is forgotten."""
        config, sensor = self.config, self.config.calibrated(camera.sensor)
        with self._stepping, self._lock:
            before = self._controller
            self._controller = Controller(Estimator(sensor, config.model), None, camera.gain_limits)
            self._controller.apply(before.layers)
            self._controller.resume(before.status.gains, None, 0)
            self.sensor = self.profiles.sensor = sensor
            self._switcher.refresh()
            self._keeper.start_again(self._controller)
            if self._choices:
                self._choices.start_again(camera.identity, sensor)

    def _hold(self, source: Source, gains: Gains | None) -> Status:
        with self._commanding() as layers:
            self._controller.apply(layers.holding(source, gains))
        return self.status

    def _refresh(self) -> None:
        with suppress(InputError), self._commanding():  # profiles can be saved after the end, too
            self._switcher.refresh()
            self._follow_profile()

    def _follow_profile(self) -> None:
        layers = self._controller.layers
        if (wanted := layers.with_profile(self._switcher.layer())) != layers:
            self._controller.apply(wanted)

    @contextmanager
    def _commanding(self) -> Iterator[Layers]:
        """Every change goes through here: to the camera, into the status, and for a service on to the disk."""
        with self._lock:
            if self._has_stopped:
                raise InputError("this white balance has stopped: attach a new one")
            yield self._controller.layers
            self._deliver()
            self._publish()
        self._keep_choices()

    def _keep_choices(self) -> None:
        if self._choices:
            self._choices.note(lambda: (self._controller.layers, self._switcher.chosen), self._options_hold)

    def _sample(self, capture: Capture) -> Sampled:
        if (raw := capture.frame) is None:
            return Sampled(capture)
        whole, meter = raw.sample(self.sensor), self._controller.sighting.meter
        if (metering := meter.metering).grey == CHART:
            metered = self._chart.greys(capture, meter, is_wanted=not self._controller.is_held)
        else:
            metered = whole if metering.area is WHOLE else raw.sample(self.sensor, metering.area)
        light = Capture(capture.time_s, None, capture.gains, capture.lux, epoch=capture.epoch)
        return Sampled(light, whole, metered, metering)

    def _step(self, frame: Sampled) -> None:
        capture, controller, sighting = frame.capture, self._controller, None
        with self._stepping:
            if self._has_stopped:
                return
            if frame.whole and capture.epoch != self._epoch:
                with self._lock:
                    self._epoch = capture.epoch
                    controller.start_tracking(self.settings.metering)
            if frame.whole:
                whole = frame.whole.shaded(self.sensor)
                # The settings may have changed since it was sampled.
                if frame.metered and frame.metering == self.settings.metering:
                    metered = whole if frame.metered is frame.whole else frame.metered
                    sighting = controller.observe(metered, capture.time_s, capture.lux)
                self.thumbnail, self._brightness = whole.cells, round(whole.brightness, 3)
                self._switcher.watch(whole.cells, capture, (sighting or controller.sighting).infrared)
                self._keeper.night = self._switcher.night
            with self._lock:
                before, self._fault = controller.layers, None
                self._lux = (
                    float(f"{capture.lux:.3g}")
                    if capture.lux is not None and capture.lux < math.inf
                    else None
                )
                self._note_applied(capture.gains)
                if sighting:
                    controller.steer(sighting)
                elif capture.is_lost:
                    self._fault = State.STALLED, capture.problem
                elif not (frame.whole or controller.is_held):
                    self._go_without(capture.problem)
                self._follow_profile()
                self._deliver()
                self._delivery.observe(capture.gains)
                self._publish()
            if controller.layers is not before:
                self._keep_choices()
            self._keeper.note(self.status, capture.time_s)

    def _note_applied(self, gains: Gains | None) -> None:
        """While the gains are not ours, ours will glide from the camera's."""
        controller = self._controller
        if (
            gains
            and controller.decision.source is Source.APPLICATION
            and gains != controller.layers.hold.gains
        ):
            controller.apply(controller.layers.holding(Source.APPLICATION, gains))
        elif gains and controller.basis is Basis.NOTHING:
            controller.start_from(gains)

    def _go_without(self, problem: str) -> None:
        """A frame with no usable raw data. If all have been so, saved gains would never be corrected."""
        self._fault = State.HOLDING, problem
        if self.thumbnail is None:
            self._warn(problem)
            if self._controller.basis is not Basis.NOTHING:
                self._controller.basis = Basis.NOTHING
                self.camera.leave()
                self.camera.watch(self)

    @property
    def _has_stopped(self) -> bool:
        return self._fault is not None and self._fault[0] is State.STOPPED

    def _deliver(self) -> None:
        """Until we know anything, the stock white balance is the better guess."""
        controller = self._controller
        ours = controller.basis is not Basis.NOTHING and controller.decision.source is not Source.APPLICATION
        is_early = controller.basis is Basis.MEMORY and self._is_running and self.thumbnail is None
        self._delivery.want(controller.status.gains if ours and not is_early else None, controller.is_held)

    def _publish(self) -> None:
        self.statuses.publish(status := self._status())
        if status.advice:
            self._warn(status.advice)

    def _status(self) -> Status:
        status = self._controller.status
        state, reason = self._fault or (status.state, status.reason)
        on_gains = on_chosen(status.gains, self.sensor) if status.source is Source.FIXED else ""
        sentences = [_IGNORED * self._delivery.ignored, *self.problems, status.advice, on_gains]
        advice = "; ".join(filter(None, sentences))
        return status._replace(
            state=state,
            reason=reason,
            advice=advice,
            scene=self._switcher.scene,
            lux=self._lux,
            brightness=self._brightness,
            applied=self._delivery.arrived,
        )

    def _stop(self, why: str) -> None:
        with self._stepping:
            with self._lock:
                if self._has_stopped:
                    return
                self._fault = State.STOPPED, f"the camera's own white balance is back, because {why}"
                self._publish()
            self.camera.leave(restore_stock_awb=self.status.source is not Source.APPLICATION)
            self._keeper.save()
