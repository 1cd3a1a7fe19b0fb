"""An application's own Picamera2, behind the camera interface."""

from __future__ import annotations

import logging
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from firmware_bridge.cameras.interface import CameraIdentity, Listener
from firmware_bridge.cameras.pi import colour_controls, hooks
from firmware_bridge.cameras.pi.colour_controls import ColourControls
from firmware_bridge.cameras.pi.frames import NO_RAW_STREAM, FrameReader
from firmware_bridge.cameras.pi.other_controls import OtherControls
from firmware_bridge.cameras.pi.tunings import CameraTuning, TuningSource, sensor_in_use
from firmware_bridge.cameras.pi.versions import TO_ATTACH, libcamera_version, require_parts, require_picamera2
from firmware_bridge.colour import Gains
from firmware_bridge.errors import CameraError

__all__ = ["JoinedCamera", "TuningSource", "check_colour_camera", "platform_of"]

_log = logging.getLogger(__name__)
_MIN_GAIN = 0.1  # the ISP makes up for a gain below 1 with a digital gain of at most 10
_PISP_MAX_GAIN = 15.99


class JoinedCamera:
    """Joins a camera that is open, whether or not it has been configured or started."""

    def __init__(self, picam2: Any, tuning: TuningSource | CameraTuning | None = None) -> None:
        """`tuning` is the one that the application gave to Picamera2."""
        require_picamera2(TO_ATTACH, "for pi-awb")
        check_colour_camera(picam2)
        require_parts(picam2, hooks.PARTS | colour_controls.PARTS)
        if picam2.camera_config and picam2.camera_config["raw"] is None:
            raise CameraError(NO_RAW_STREAM)
        model, platform = picam2.camera_properties["Model"], platform_of(picam2)
        self.picam2 = picam2
        self.identity = CameraIdentity("pi", model, picam2.camera.id)
        self.sensor = sensor_in_use(model, platform, tuning, libcamera_version(picam2))
        greatest = float(np.max(picam2.camera_controls["ColourGains"][1]))
        self.gain_limits = (_MIN_GAIN, min(greatest, _PISP_MAX_GAIN) if platform == "pisp" else greatest)
        # An earlier guest's last word, such as restoring the stock white balance, may not have been sent yet.
        earlier = hooks.guest_of(picam2)
        self._controls: ColourControls = (
            earlier._controls if isinstance(earlier, JoinedCamera) else ColourControls(picam2)
        )
        self._others = OtherControls(picam2)
        self._reader = FrameReader(picam2, self.sensor)
        self._listener: Listener | None = None
        self._callback = _Chained(self, None)
        self._frame_thread: threading.Thread | None = None
        self._awb_modes_set = 0  # when we last reported one
        self._failures: set[type] = set()
        self.callback_s: deque[float] = deque(
            maxlen=32
        )  # how long we kept the camera's thread, for each frame
        self.after_start: Callable[[], None] = lambda: None  # may keep the application's start() waiting

    def watch(self, listener: Listener) -> None:
        other = hooks.guest_of(self.picam2)
        if isinstance(other, JoinedCamera) and other is not self and other._listener:
            raise CameraError(
                "this camera is already being balanced: close the first attach() before another"
            )
        self._controls.take_over()
        self._listener = listener
        hooks.admit(self.picam2, self)

    def set_gains(self, gains: Gains) -> None:
        self._controls.set_gains(Gains.checked(gains))

    def check_controls(self, controls: Mapping[str, Any]) -> None:
        self._others.checked(controls)

    def set_controls(self, controls: Mapping[str, Any]) -> None:
        self._others.lay(controls)

    def leave(self, *, restore_stock_awb: bool = True) -> None:
        """Colour controls that the application set since our last gains are left as they are."""
        if self._listener:
            self._listener = None
            self._controls.leave(restore_stock_awb)
            self._others.lay({})

    def chained(self, callback: hooks.Callback | None) -> hooks.Callback | None:
        # picamera2 reads the slot twice for a frame, and would call None if we left in between.
        if self._listener is None and threading.current_thread() is not self._frame_thread:
            return callback.then if isinstance(callback, _Chained) else callback
        if self._callback.then is not callback:
            self._callback = _Chained(self, callback)
        return self._callback

    def controls_set(self) -> None:
        if listener := self._listener:
            self._guarded(self._report_controls, listener)

    def controls_taken(self, controls: Any) -> None:
        self._controls.taken(controls)
        self._notice_others(controls)

    @contextmanager
    def configuring(self) -> Iterator[None]:
        with self._controls.configuring(in_charge=self._listener is not None):
            yield
        self._others.configured()

    def starting(self) -> None:
        self._controls.starting()

    def started(self) -> None:
        self.after_start()

    def _notice_others(self, controls: Any) -> None:
        self._others.notice(controls)

    def _on_request(self, request: Any) -> None:
        if listener := self._listener:
            self._report_controls(listener)  # set as attributes of picam2.controls
            self._reader.read(request, listener.on_frame)

    def _report_controls(self, listener: Listener) -> None:
        self._controls.report_override(listener.on_override)
        if self._controls.awb_modes_set != self._awb_modes_set:  # the same mode is news after an unlock
            self._awb_modes_set, mode = self._controls.awb_modes_set, self._controls.awb_mode
            listener.on_awb_mode(self.sensor.tuning.awb.kelvin_range(mode) if self.sensor.tuning else None)

    def _guarded(self, callback: hooks.Callback, argument: Any) -> None:
        """An exception would end picamera2's event loop, and every capture would then hang."""
        try:
            callback(argument)
        except Exception as error:
            if type(error) not in self._failures:
                self._failures.add(type(error))
                # As text: a stored traceback would keep the camera's buffer from being unmapped.
                _log.error("a frame could not be handled\n%s", traceback.format_exc())


class _Chained:
    """Our callback, then the application's.

    An application that chains callbacks itself keeps one of these and calls it from its own. That one
    is no longer current, and only passes the frame on.
    """

    def __init__(self, camera: JoinedCamera, then: hooks.Callback | None) -> None:
        self._camera, self.then = camera, then

    def __call__(self, request: Any) -> None:
        camera = self._camera
        camera._frame_thread = threading.current_thread()
        if camera._callback is self:
            start_s = time.perf_counter()
            camera._guarded(camera._on_request, request)
            camera.callback_s.append(time.perf_counter() - start_s)
        if self.then:
            camera._guarded(self.then, request)


def platform_of(picam2: Any) -> str:
    return str(picam2.platform.name).lower()


def check_colour_camera(picam2: Any) -> None:
    if not getattr(picam2, "is_open", False):
        raise CameraError("that is not an open camera: give a Picamera2 object, before closing it")
    model = picam2.camera_properties.get("Model", "the camera")
    if "ColorFilterArrangement" not in picam2.camera_properties:
        raise CameraError(f"{model} is a USB camera, which gives no raw frames: use a Pi camera module")
    if "ColourGains" not in picam2.camera_controls:
        raise CameraError(f"{model} is a mono camera, which has no white balance: use a colour module")
