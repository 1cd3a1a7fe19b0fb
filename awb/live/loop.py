"""The control loop, one frame at a time: sample, track, choose a profile, send gains, save state.

A Loop does all of that on the camera's own thread, which suits the simulator. Balance adds a worker.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

from awb.config import Config
from awb.control.controller import Basis, Controller
from awb.control.status import Source, State, Status
from awb.estimation.advice import on_chosen
from awb.estimation.area import CHART, Metering
from awb.estimation.estimator import Estimator
from awb.live.chart_follower import ChartFollower
from awb.live.delivery import Delivery
from awb.live.events import StatusStream
from awb.live.saved_state import StateKeeper
from awb.live.steering import Steering
from firmware_bridge.cameras.interface import Camera, Capture
from firmware_bridge.colour import Gains
from firmware_bridge.frames.sample import Sample, Thumbnail
from firmware_bridge.region import WHOLE

_IGNORED = (
    "the camera is not applying the gains that it is sent: is another part of the program setting them?"
)


class Sampled(NamedTuple):
    """What the camera's thread takes from a frame. Decoding it is left to whoever calls for the samples."""

    capture: Capture  # without its raw frame, whose buffer is the camera's
    whole: Callable[[], Sample] | None = None
    metered: Callable[[], Sample | None] | None = None  # where that is not the whole
    metering: Metering | None = None


class Loop(Steering):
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
        config = config or Config()
        self.camera, self._is_running = camera, is_running
        controller = _controller_for(camera, config)
        self._keeper = StateKeeper(camera.identity, controller, config.model, remember)
        super().__init__(
            camera.identity,
            config,
            controller,
            night=self._keeper.night,
            keep_choices=keep_choices,
            check_controls=lambda controls: self.camera.check_controls(controls),
        )
        self.thumbnail: Thumbnail | None = None  # of the latest frame, before any gains
        self._stepping = threading.RLock()  # over the tracker
        self._epoch, self._chart = 0, ChartFollower()
        self._lux: float | None = None
        self._brightness: float | None = None
        self._delivery = Delivery(camera, is_costly=bool(config.camera.streamer))
        self._fault: tuple[State, str] | None = None  # of the frames or ours; it hides the controller's state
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

    def on_frame(self, capture: Capture) -> None:
        if not capture.is_blank:
            self._step(self._sample(capture))

    def _recalibrate(self, camera: Camera) -> None:
        """The camera has another tuning. What the user said stays, and what was tracked is forgotten."""
        with self._stepping, self._lock:
            before, self._controller = self._controller, _controller_for(camera, self.config)
            self._controller.apply(before.layers)
            self._controller.resume(before.status.gains, None, 0)
            self.sensor = self.profiles.sensor = self._controller.estimator.sensor
            self._switcher.refresh()
            self._keeper.start_again(self._controller)
            if self._choices:
                self._choices.start_again(camera.identity, self.sensor)

    def _sample(self, capture: Capture) -> Sampled:
        if (frame := capture.raw or capture.finished) is None:
            return Sampled(capture)
        meter = self._controller.sighting.meter
        light = Capture(capture.time_s, None, capture.gains, capture.lux, epoch=capture.epoch)
        whole, metering = frame.gather(self.sensor), meter.metering
        if metering.grey == CHART:
            greys = self._chart.greys(capture, meter, is_wanted=not self._controller.is_held)
            return Sampled(light, whole, lambda: greys, metering)
        part = None if metering.area is WHOLE else frame.gather(self.sensor, metering.area)
        return Sampled(light, whole, part, metering)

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
                whole = frame.whole().shaded(self.sensor)
                metered = frame.metered() if frame.metered else whole
                # The settings may have changed since it was sampled.
                if metered and frame.metering == self.settings.metering:
                    sighting = controller.observe(metered, capture.time_s, capture.lux)
                self.thumbnail, self._brightness = whole.cells, round(whole.brightness, 3)
                self._switcher.watch(
                    whole.cells, capture, (sighting or controller.sighting).infrared, whole.brightness
                )
                self._keeper.night = self._switcher.night
            with self._lock:
                before, self._fault = controller.layers, None
                self._lux = _rounded(capture.lux)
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
                self._delivery.start_again(self.camera)

    @property
    def _has_stopped(self) -> bool:
        return self._fault is not None and self._fault[0] is State.STOPPED

    def _take_effect(self) -> None:
        self._deliver()
        self._publish()

    def _deliver(self) -> None:
        """Until we know anything, the stock white balance is the better guess."""
        controller = self._controller
        ours = controller.basis is not Basis.NOTHING and controller.decision.source is not Source.APPLICATION
        is_early = controller.basis is Basis.MEMORY and self._is_running and self.thumbnail is None
        self._delivery.want_controls(self.settings.controls)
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


def _controller_for(camera: Camera, config: Config) -> Controller:
    controller = Controller(
        Estimator(config.calibrated(camera.sensor), config.model), None, camera.gain_limits
    )
    controller.glides = not config.camera.streamer
    return controller


def _rounded(lux: float | None) -> float | None:
    return float(f"{lux:.3g}") if lux is not None and lux < math.inf else None
