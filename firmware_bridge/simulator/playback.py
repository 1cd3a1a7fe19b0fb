"""What the simulator and replay share: a clock, a virtual ISP whose gains come late, and a thread."""

from __future__ import annotations

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.cameras.interface import (
    PIXELS,
    CameraIdentity,
    Capture,
    Listener,
    Part,
    Picture,
    exposed_now,
)
from firmware_bridge.colour import Gains
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.files.exif import Exposure
from firmware_bridge.frames.rendering import encode_picture
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.isp import MAX_GAIN, VirtualIsp
from firmware_bridge.video.outputs import Output, Outputs, Relay
from firmware_bridge.video.recording import Recording, Target

_log = logging.getLogger(__name__)
_STOCK_AWB = Gains(0.0, 0.0)
_MAX_VIDEO_WIDTH, _FULL_HD = 1280, 1920  # video has the size that was asked for only up to the second
_QUEUE_FRAMES = 8
_EXPOSURE_CONTROLS = {"ExposureTime": 2**31, "AnalogueGain": 2**16, "ExposureValue": 16}  # and their limits


class PlaybackCamera(ABC):
    """An OwnedCamera without hardware. Either call `step` for each frame, or `start` it."""

    gain_limits = (1 / MAX_GAIN, MAX_GAIN)
    exposure_settled = True

    def __init__(
        self,
        identity: CameraIdentity,
        sensor: Sensor,
        frame_rate: float,
        delay_frames: int,
        picture_size: tuple[int, int] | None,
    ) -> None:
        self.identity, self.sensor = identity, sensor
        self.frame_rate = frame_rate
        self.delay_frames = delay_frames  # gains set during frame N first show in frame N + this
        self.time_s = 0.0  # of the next frame
        self.controls: dict[str, Any] = {}
        self.isp = VirtualIsp(sensor)
        self.last_capture: Capture | None = None  # the last that had a raw frame
        self._picture_size = picture_size
        self._listener: Listener | None = None
        self._jpegs, self._recordings = Outputs[Relay](), Outputs[Recording]()
        self._frames = 0
        self._pending: deque[tuple[int, Gains]] = deque()
        self._new_frame = threading.Condition()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @abstractmethod
    def _read(self) -> Capture | None:
        """The frame at `time_s`, without gains; None if there is none."""

    def watch(self, listener: Listener) -> None:
        self._listener = listener

    def set_gains(self, gains: Gains) -> None:
        self._pending.append((self._frames + self.delay_frames, Gains.checked(gains)))

    def check_controls(self, controls: Mapping[str, Any]) -> None:
        for name in controls.keys() & _EXPOSURE_CONTROLS:
            if isinstance(controls[name], list | tuple) or not abs(controls[name]) < _EXPOSURE_CONTROLS[name]:
                raise InputError(
                    f"the camera control {name} can't be {controls[name]}: give one smaller number"
                )

    def set_controls(self, controls: Mapping[str, Any]) -> None:
        self.controls = dict(controls)

    def _exposure(self) -> Exposure:
        duration_s = (self.controls.get("ExposureTime") or 1e6 / self.frame_rate) / 1e6
        return exposed_now(self.sensor.name, duration_s, self.controls.get("AnalogueGain") or 1)

    def leave(self, *, restore_stock_awb: bool = True) -> None:
        self._listener, self.controls = None, {}
        if restore_stock_awb:
            self._pending.append((self._frames + self.delay_frames, _STOCK_AWB))

    def step(self) -> Capture | None:
        """Deliver one frame on this thread and move the clock on. None if the frame was lost."""
        self._frames += 1
        while self._pending and (self._pending[0][0] <= self._frames or self._frames == 1):
            self.isp.set_gains(self._pending.popleft()[1])  # gains set before the start are not late
        capture = self._read()
        self.time_s += 1 / self.frame_rate
        if capture is None:
            return None
        if capture.raw:
            raw = replace(capture.raw, temperature_k=self.isp.temperature_k)
            capture = replace(capture, raw=raw, gains=self.isp.process(raw, capture.lux))
            with self._new_frame:
                self.last_capture = capture
                self._new_frame.notify_all()
            for relay in self._jpegs.open():
                relay.put(capture)
            for recording in self._recordings.open():
                recording.write(capture, True, round(capture.time_s * 1e6))
        if listener := self._listener:
            try:
                listener.on_frame(capture)
            except Exception:
                _log.exception("a frame could not be handled")
        return capture

    def picture(self, capture: Capture | None = None) -> Picture:
        """A frame as the ISP rendered it; by default, the last."""
        capture = capture or self.last_capture
        if not (capture and capture.raw and capture.gains):
            raise CameraError("there is no frame to show yet: start the camera first")
        size = self._picture_size or capture.raw.size
        return Picture(
            self.isp.picture(capture.raw, capture.gains, size), capture.gains, self._exposure(), capture.raw
        )

    def start(self) -> None:
        """Deliver frames from a thread, at the frame rate."""
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="awb-playback", daemon=True)
            self._thread.start()

    def _run(self) -> None:
        due = time.monotonic()
        while not self.finished and not self._closed.wait(due - time.monotonic()):
            self.step()
            due = max(due + 1 / self.frame_rate, time.monotonic())
        with self._new_frame:
            self._new_frame.notify_all()

    def take_picture(self, timeout_s: float, parts: Collection[Part] = PIXELS) -> Picture:
        """The next frame; or, once there are no more, the last."""
        with self._new_frame:
            last = self.last_capture
            if not self._new_frame.wait_for(
                lambda: self.last_capture is not last or self.finished, timeout_s
            ):
                raise CameraError(f"the camera gave no frame in {timeout_s:g} s: check that it is started")
        return self.picture()

    def stream_jpegs(self, sink: Callable[[bytes], None]) -> Output:
        def encode(capture: Capture) -> None:
            sink(encode_picture(self._video_frame(capture), ".jpg"))

        return self._jpegs.keep(Relay(encode))

    def record(self, destination: str) -> Output:
        def open_writer(target: Target) -> _H264Writer:
            return _H264Writer(target, self._video_frame, self.frame_rate)

        return self._recordings.keep(Recording(destination, open_writer, _QUEUE_FRAMES))

    def _video_frame(self, capture: Capture) -> NDArray[np.uint8]:
        assert capture.raw
        assert capture.gains
        width, height = self._picture_size or capture.raw.size
        shrink = 1 if self._picture_size and width <= _FULL_HD else -(-width // _MAX_VIDEO_WIDTH)
        size = width // shrink // 2 * 2, height // shrink // 2 * 2
        return self.isp.picture(capture.raw, capture.gains, size)

    def close(self) -> None:
        self._listener = None
        self._closed.set()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join()
        self._jpegs.close()
        self._recordings.close()


class _H264Writer:
    """Renders and encodes frames, at the size of the first."""

    def __init__(
        self, target: Target, render: Callable[[Capture], NDArray[np.uint8]], frame_rate: float
    ) -> None:
        import av

        self._render, self._from_array = render, av.VideoFrame.from_ndarray
        self._container: Any = av.open(target.url, "w", target.format, options=dict(target.options))
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(max(round(frame_rate), 1))}
        self._stream = self._container.add_stream(
            "h264", Fraction(frame_rate).limit_denominator(1001), options=options
        )
        self._stream.codec_context.time_base = Fraction(1, 1_000_000)

    def write(self, frame: Capture, keyframe: bool, timestamp_us: int) -> None:
        picture = self._from_array(self._render(frame), format="rgb24")
        if not self._stream.codec_context.is_open:
            self._stream.width, self._stream.height = picture.width, picture.height
        picture.pts = timestamp_us
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())
