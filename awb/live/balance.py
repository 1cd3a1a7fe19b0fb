"""The live white balance: a Loop whose work is done off the camera's thread."""

from __future__ import annotations

import atexit
import logging
import threading
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Self

from awb.config import Config, read_config
from awb.control.controller import Basis
from awb.control.status import Source, State, Status
from awb.estimation.estimate import Estimate
from awb.estimation.metering import Meter
from awb.live.chart_follower import ChartFollower
from awb.live.loop import Loop, Sampled
from awb.live.pulse import Pulse
from awb.live.warm_up import warm_up
from firmware_bridge.cameras.interface import Camera, Capture
from firmware_bridge.colour import Gains
from firmware_bridge.errors import CameraError
from firmware_bridge.region import Region

_START_S = 3.0  # a camera's hidden first frames and a control's delay, at full resolution and in dim light


def attach(
    picam2: Any,
    *,
    tuning: str | PathLike[str] | Mapping[str, Any] | None = None,
    model: str | PathLike[str] | None = None,
    profile: str | None = None,
    config: str | PathLike[str] | Config | None = None,
    **settings: Any,
) -> Balance:
    """Balance an application's own Picamera2, started or not, until the result is closed or the program ends.

    `tuning` is the path or dict that the Picamera2 was given, if any. Other keywords are Settings, such as
    `mode="once"`; they are laid over `profile` and the `config` file.
    """
    from firmware_bridge.cameras.pi.joined import JoinedCamera

    if step_aside := getattr(picam2, "_awb_step_aside", None):  # awb exec gives way to the program's own call
        step_aside()
    if not isinstance(config, Config):
        config = read_config(Path(config)) if config else Config()
    config = config.overridden(settings, model=model and fspath(model), chosen=profile)
    camera = JoinedCamera(picam2, tuning or config.camera.tuning)
    balance = Balance(camera, config, is_running=picam2.started)
    camera.after_start = balance._check_saved_gains
    return balance


class Balance(Loop):
    """Starts at once. As a context manager, it closes on leaving."""

    def __init__(self, camera: Camera, config: Config | None = None, **keeping: bool) -> None:
        super().__init__(camera, config, **keeping)
        warm_up()  # compiling inside the camera's callback would stall it
        self._has_started_from_memory = self._controller.basis is Basis.MEMORY
        self._chart = ChartFollower(in_background=True)
        self.pulse = Pulse(self.config.camera)
        self._latest: Sampled | None = None
        self._arrived = threading.Event()
        self._requests: SimpleQueue[SimpleQueue[Capture]] = SimpleQueue()
        self.start()
        atexit.register(self.close)

    def start(self) -> None:
        super().start()
        self._worker = threading.Thread(target=self._work, name="awb", daemon=True)
        self._worker.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        atexit.unregister(self.close)
        super().close()
        self._arrived.set()
        if threading.current_thread() is not self._worker:
            self._worker.join()

    def wait_until_settled(self, timeout_s: float = 5.0) -> bool:
        """Wait until frames carry gains that are right for the light. False if that takes too long."""
        return self.statuses.wait_for(
            lambda s: s.is_settled or s.state is State.STOPPED, timeout_s
        ).is_settled

    def measure(
        self, grey: Sequence[float] | str | None = None, timeout_s: float | None = None, **metering: Any
    ) -> Estimate:
        """The light in the next frame, or the colour of its neutral patch `grey`. Changes nothing.

        `metering` may give a `region`, `mask` or `infrared` for this measurement alone.
        """
        changes = metering | (
            {} if grey is None else {"grey": grey if isinstance(grey, str) else Region.checked(grey)}
        )
        meter = Meter(
            self._controller.estimator, self._controller.layers.changed(changes).decide().settings.metering
        )
        capture = self.next_capture(timeout_s)
        assert capture.frame
        return meter.measure(capture.frame, capture.lux)

    def balance_on(self, grey: Sequence[float] | str, timeout_s: float | None = None) -> Status:
        """Measure a neutral patch (left, top, width, height, as fractions; or "chart"), and `hold` its gains."""
        return self.hold(self.measure(grey, timeout_s).gains)

    def hold(self, measured: Gains) -> Status:
        """Hold the gains of a neutral patch until `unlock`."""
        return self._hold(Source.CARD, measured)

    def teach(self, name: str, profile: str | None = None, timeout_s: float | None = None) -> str:
        """Remember the present view as a scene, and switch to `profile` whenever it is seen."""
        profile = self.profiles.get(profile).name if profile else None
        self.statuses.wait_for(lambda _: self.thumbnail is not None, timeout_s or self.pulse.patience_s)
        if (thumbnail := self.thumbnail) is None:
            raise CameraError("no raw frame has come: start the camera, with a raw stream")
        scene = self.scenes.teach(name, thumbnail, profile)
        self._refresh()
        return scene.name

    def tie(self, scene: str, profile: str | None) -> None:
        """Give a taught scene another profile, or none."""
        self.scenes.tie(scene, self.profiles.get(profile).name if profile else None)
        self._refresh()

    def next_capture(self, timeout_s: float | None = None) -> Capture:
        """The next frame, with a copy of its raw buffer."""
        answer: SimpleQueue[Capture] = SimpleQueue()
        timeout_s = timeout_s or self.pulse.patience_s
        self._requests.put(answer)
        try:
            capture = answer.get(timeout=timeout_s)
        except Empty:
            raise CameraError(f"no frame came in {timeout_s:g} s: is the camera started?") from None
        if capture.frame is None:
            raise CameraError(capture.problem)
        return capture

    def move_to(self, camera: Camera) -> None:
        """Carry on with the same camera, opened anew after a fault or with another tuning."""
        self.camera.leave(restore_stock_awb=False)
        if camera.sensor.source != self.camera.sensor.source:
            self._latest = None
            self._recalibrate(camera)
        self.pulse.expect_first_frame()
        with self._lock:
            self.camera = camera
            self._delivery.start_again(camera)
        if not self._has_stopped:
            super().start()

    def restart(self) -> None:
        """After a failure of the worker. What the user said stays, and what was tracked is forgotten."""
        self._worker.join()
        with self._lock:
            self._controller.start_tracking(self.settings.metering)
            self._fault = self._latest = None
            self._delivery.start_again(self.camera)
        self.pulse.expect_first_frame()
        self.start()

    def on_frame(self, capture: Capture) -> None:
        """Only copies the rows to be sampled. If the worker is behind, it will skip to this frame."""
        self.pulse.beat()
        if capture.is_blank:
            return
        self._latest = self._sample(capture)
        self._arrived.set()
        if not self._requests.empty():
            copy = capture.kept()
            while not self._requests.empty():
                self._requests.get().put(copy)

    def _deliver(self) -> None:
        self.pulse.allow_for(self.settings.controls)
        super()._deliver()

    def _check_saved_gains(self) -> None:
        """They turned off the stock white balance, which would have been right by the first picture."""
        if self._has_started_from_memory:
            self._has_started_from_memory = False
            self.statuses.wait_for(
                lambda s: s.state is not State.STARTING and (s.applied or not s.is_worth_waiting), _START_S
            )

    def _work(self) -> None:
        done = None
        try:
            while not self._has_stopped:
                self._arrived.wait(self.pulse.glance_s)
                self._arrived.clear()
                if (frame := self._latest) and frame is not done:
                    self._step(done := frame)
                elif self.pulse.has_stalled():
                    with self._lock:
                        if not self._has_stopped:
                            self._fault = (
                                State.STALLED,
                                "frames have stopped: is the camera running and plugged in?",
                            )
                            self._publish()
        except Exception as error:
            logging.getLogger("awb").exception("the white balance failed, so the camera's own is back")
            self._stop(f"ours failed with {error!r}")
