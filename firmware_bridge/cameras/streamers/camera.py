"""Another program's camera, behind the camera interface."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from typing import Any

from firmware_bridge.cameras.interface import (
    PIXELS,
    CameraIdentity,
    Capture,
    Listener,
    Part,
    Picture,
    exposed_now,
)
from firmware_bridge.cameras.streamers.ledger import Ledger
from firmware_bridge.cameras.streamers.programs import Streamer
from firmware_bridge.colour import Gains
from firmware_bridge.errors import AwbError, CameraError, InputError
from firmware_bridge.frames.finished import FinishedPicture
from firmware_bridge.frames.rendering import encode_picture
from firmware_bridge.sensor import Sensor
from firmware_bridge.support.addresses import Address
from firmware_bridge.video.outputs import Output, Outputs, Relay

POLL_S, EAGER_POLL_S, RETRY_S = 0.5, 0.125, 1.0
_FIRST_K = 4200  # until a picture is judged: midway between lamps and daylight, so that neither clips much
_VIEWED_SIZE = (960, 540)

_log = logging.getLogger(__name__)


class StreamerCamera:
    """It waits for a streamer that is away, so it never has to be opened again."""

    gain_limits = (0.1, 15.9)
    exposure_settled, finished = True, False

    def __init__(self, streamer: Streamer, address: Address, sensor: Sensor) -> None:
        self.identity, self.sensor = (
            CameraIdentity("pi", sensor.name, str(address).partition("://")[2].rstrip("/")),
            sensor,
        )
        self._streamer = streamer
        self._ledger = Ledger(
            sensor, sensor.illuminant_at(_FIRST_K).gains if sensor.locus else Gains(1.0, 1.0)
        )
        self._listener: Listener | None = None
        self._viewers = Outputs[Relay]()
        self._latest: tuple[FinishedPicture, Gains | None] | None = None
        self._problem = ""
        self._has_written = False
        self._writing, self._new_frame = threading.Lock(), threading.Condition()
        self._closed = threading.Event()

    def watch(self, listener: Listener) -> None:
        self._listener = listener

    def set_gains(self, gains: Gains) -> None:
        self._ledger.wanted = Gains.checked(gains)

    def check_controls(self, controls: Mapping[str, Any]) -> None:
        if controls:
            raise InputError(f"the streamer takes only colour from us: set {', '.join(controls)} there")

    def set_controls(self, controls: Mapping[str, Any]) -> None:
        self.check_controls(controls)

    def leave(self, *, restore_stock_awb: bool = True) -> None:
        with self._writing:
            self._listener = None
            if restore_stock_awb and self._has_written:
                self._has_written = False
                try:
                    self._streamer.hand_back()
                except AwbError as error:
                    if not self._problem:  # else it is away, and will start with its own white balance
                        _log.warning("the streamer keeps our last gains until it restarts: %s", error)

    def start(self) -> None:
        threading.Thread(target=self._run, name="awb-streamer", daemon=True).start()

    def take_picture(self, timeout_s: float, parts: Collection[Part] = PIXELS) -> Picture:
        with self._new_frame:
            last = self._latest
            self._new_frame.wait_for(lambda: self._latest is not last or self._problem, timeout_s)
            if (latest := self._latest) is last or latest is None:
                raise CameraError(
                    self._problem or f"the streamer gave no picture in {timeout_s:g} s: check its log"
                )
        return Picture(latest[0].decode(None), latest[1], exposed_now(self.identity.model))

    def stream_jpegs(self, sink: Callable[[bytes], None]) -> Output:
        def pass_on(picture: FinishedPicture) -> None:
            sink(picture.jpeg or encode_picture(picture.decode(_VIEWED_SIZE), ".jpg"))

        return self._viewers.keep(Relay(pass_on))

    def record(self, destination: str) -> Output:
        raise InputError("only the streamer has every frame: record with it, and leave out --record")

    def close(self) -> None:
        self._closed.set()
        self.leave()
        self._viewers.close()

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._follow()
            except AwbError as error:
                self._ledger.forget()
                self._deliver(Capture(time.monotonic(), None, problem=str(error), is_lost=True))
                self._closed.wait(RETRY_S)

    def _follow(self) -> None:
        is_polled, due_s = self._streamer.is_polled, time.monotonic()
        with closing(self._streamer.pictures(lambda: self._ledger.is_eager(time.monotonic()))) as pictures:
            while not self._closed.wait(is_polled * (due_s - time.monotonic())):
                asked_s, picture = time.monotonic(), next(pictures)
                if (time_s := asked_s if is_polled else time.monotonic()) >= due_s:
                    due_s = time_s + self.step(picture, time_s)

    def step(self, picture: FinishedPicture, time_s: float) -> float:
        """Take in one picture. Returns how soon the next is wanted."""
        for viewer in self._viewers.open():
            viewer.put(picture)
        frame = self._ledger.judge(picture, time_s)
        self._latest = picture, frame and frame.gains
        self._deliver(Capture(time_s, None, frame and frame.gains, finished=frame, epoch=self._ledger.epoch))
        with self._writing:
            if self._listener is None:
                self._ledger.forget()
            elif gains := self._ledger.next_write(time_s):
                self._has_written = True
                self._streamer.set_gains(*gains)
        return EAGER_POLL_S if self._listener and self._ledger.is_eager(time_s) else POLL_S

    def _deliver(self, capture: Capture) -> None:
        with self._new_frame:
            self._problem = capture.problem
            self._new_frame.notify_all()
        if listener := self._listener:
            try:
                listener.on_frame(capture)
            except Exception:
                _log.exception("a picture could not be handled")
