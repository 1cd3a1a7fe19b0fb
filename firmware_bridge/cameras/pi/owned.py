"""A Pi camera that we open ourselves."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from difflib import get_close_matches
from typing import Any

import numpy as np
from libcamera import Transform
from picamera2 import Picamera2

from firmware_bridge.cameras.interface import Picture
from firmware_bridge.cameras.pi import outputs
from firmware_bridge.cameras.pi.frames import applied_gains
from firmware_bridge.cameras.pi.joined import JoinedCamera, check_colour_camera, platform_of
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.frames.formats import COMP1_FLOOR
from firmware_bridge.sensor import Sensor, lookup
from firmware_bridge.video.outputs import Output, Outputs

_VIDEO_WIDTH, _VIDEO_FRAME_RATE = 1280, 30.0
_DARK_FRAME_RATE = 5.0  # how far auto exposure may slow the camera, unless a frame rate is set
_AE_SEARCHING = 1
_OUR_CONTROLS = ("ColourGains", "ColourTemperature", "AwbEnable", "AwbMode")


class PiCamera(JoinedCamera):
    """It queues no jobs in picamera2, since one that times out blocks `close` and later leaks a buffer."""

    finished = False

    def __init__(self, number: int, settings: CameraSettings) -> None:
        tuning = _tuning_file(settings)
        picam2 = _open(number, tuning)
        try:
            super().__init__(picam2, tuning)
            _configure(picam2, settings, self.sensor)
        except BaseException:
            picam2.close()
            raise
        self.exposure_settled = False
        self._frame_rate = settings.frame_rate or _VIDEO_FRAME_RATE
        self._outputs = Outputs[Output]()
        self._lock = threading.Lock()
        self._next_picture: Future[Picture] | None = None
        picam2.post_callback = lambda request: self._guarded(self._after_frame, request)

    def start(self) -> None:
        try:
            self.picam2.start()
        except (RuntimeError, TypeError, ValueError) as error:
            raise CameraError(
                f"the camera did not start ({error}): check its controls and its cable"
            ) from error

    def take_picture(self, timeout_s: float) -> Picture:
        with self._lock:
            self._next_picture = future = self._next_picture or Future()
        try:
            return future.result(timeout_s)
        except TimeoutError:
            raise CameraError(f"the camera gave no frame in {timeout_s:g} s: check its cable") from None

    def _after_frame(self, request: Any) -> None:
        if self._next_picture is None and self.exposure_settled:
            return
        metadata = request.get_metadata()
        self.exposure_settled |= metadata.get("AeState") != _AE_SEARCHING and metadata.get("AeLocked", True)
        with self._lock:
            future, self._next_picture = self._next_picture, None
        if future:
            pixels = np.ascontiguousarray(request.make_array("main")[..., :3])
            future.set_result(Picture(pixels, applied_gains(metadata)))

    def stream_jpegs(self, sink: Callable[[bytes], None]) -> Output:
        return self._outputs.keep(outputs.stream_jpegs(self.picam2, sink))

    def record(self, destination: str) -> Output:
        return self._outputs.keep(outputs.record(self.picam2, destination, self._frame_rate))

    def close(self) -> None:
        self.leave(restore_stock_awb=False)
        try:
            self._outputs.close()
        finally:
            self.picam2.close()


def _tuning_file(settings: CameraSettings) -> str | None:
    """The file for libcamera, checked first: a bad one makes libcamera say that there is no camera."""
    platform, path = platform_of(Picamera2), settings.tuning
    if path is None and settings.sensor:
        if not (installed := lookup.installed_tuning(settings.sensor.strip().lower(), platform)):
            raise InputError(
                f"libcamera has no tuning named {settings.sensor!r}: give the tuning file's path"
            )
        path = str(installed)
    if path and (target := Sensor.from_tuning(path).platform) != platform:
        raise InputError(
            f"{path} is a tuning for {target}, but this Pi is {platform}: use its {platform} version"
        )
    return path and os.path.realpath(path)


def _open(number: int, tuning: str | None) -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:WARN")
    _forget_cameras()
    picam2, its_log = Picamera2.__new__(Picamera2), logging.getLogger("picamera2.picamera2")
    its_log.disabled, was_disabled = True, its_log.disabled  # it logs each failure as well as raising it
    try:
        picam2.__init__(number, tuning=tuning)
        check_colour_camera(picam2)
    except (RuntimeError, IndexError, OSError) as error:
        found = len(Picamera2.global_camera_info())
        _discard(picam2)
        if isinstance(error, CameraError):
            raise
        if number >= found:
            raise CameraError(
                f"there is no camera {number} ({found} found): "
                "check the cable, and list the cameras with rpicam-hello --list-cameras"
            ) from None
        cause = error.__context__ or error
        if "acquire" in str(cause).lower():
            raise CameraError(
                f"camera {number} is busy: stop the program that has it, "
                "or call awb.attach(picam2) from within that program"
            ) from None
        raise CameraError(f"camera {number} did not open ({cause}): run awb doctor") from error
    finally:
        its_log.disabled = was_disabled
    return picam2


def _discard(picam2: Any) -> None:
    """picamera2 leaves a pipe open after a failure, and a service may try again for days."""
    if getattr(picam2, "is_open", False):
        picam2.close()
    elif hasattr(picam2, "notifymeread"):
        picam2.notifymeread.close()
        os.close(picam2.notifyme_w)
        picam2.camera = None
        if Picamera2._cm.cameras.get(getattr(picam2, "camera_idx", None)) is picam2:  # as in 0.3.31
            Picamera2._cm.cleanup(picam2.camera_idx)
    _forget_cameras()


def _forget_cameras() -> None:
    """libcamera looks for cameras and tuning files only as its manager starts, and picamera2 keeps that."""
    if not Picamera2._cm.cameras:
        Picamera2._cm._cms = None


def _configure(picam2: Any, settings: CameraSettings, sensor: Sensor) -> None:
    _check_controls(settings.controls, [*picam2.camera_controls, "FrameRate"])
    try:
        mode = _choose_mode(picam2.sensor_modes, settings)
        size = settings.size or (mode["size"] if settings.still else _video_size(mode["size"]))
        compress = platform_of(picam2) == "vc4" or sensor.black_level > COMP1_FLOOR
        create = picam2.create_still_configuration if settings.still else picam2.create_video_configuration
        config = create(
            main={"size": size},
            lores={"size": _video_size(size)} if settings.still else None,  # encoders can't take full size
            raw={"size": mode["size"], "format": str(mode["format"]) if compress else mode["unpacked"]},
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            transform=Transform(hflip=settings.hflip, vflip=settings.vflip),
            buffer_count=2 if settings.still else 6,
            queue=False,
            controls=_frame_durations(settings) | settings.controls,
            encode="lores" if settings.still else "main",
        )
        picam2.configure(config)
    except (RuntimeError, OSError, TypeError) as error:
        raise CameraError(
            f"the camera refused its settings ({error}): check them, or try a smaller size"
        ) from error


def _video_size(size: tuple[int, int]) -> tuple[int, int]:
    width = min(size[0], _VIDEO_WIDTH) // 64 * 64  # rows without padding
    return width, round(size[1] * width / size[0]) // 2 * 2


def _frame_durations(settings: CameraSettings) -> dict[str, tuple[int, int]]:
    if settings.frame_rate:
        shortest_us = longest_us = 1e6 / settings.frame_rate
    elif settings.still:
        return {}
    else:
        shortest_us = 1e6 / _VIDEO_FRAME_RATE
        longest_us = max(1e6 / _DARK_FRAME_RATE, settings.controls.get("ExposureTime", 0))
    return {"FrameDurationLimits": (round(shortest_us), round(longest_us))}


def _check_controls(controls: dict[str, Any], known: list[str]) -> None:
    for name in controls:
        if name in _OUR_CONTROLS:
            raise InputError(
                f"the camera control {name} would fight the white balance: choose a mode instead"
            )
        if name not in known:
            nearest = get_close_matches(name, known, 1, 0)[0]
            raise InputError(f"this camera has no control {name!r}: the nearest is {nearest}")


def _choose_mode(modes: list[dict[str, Any]], settings: CameraSettings) -> dict[str, Any]:
    """Fast enough, then the widest view, then large enough, then the smallest and deepest.

    Left alone, picamera2 chooses modes that crop the view.
    """
    rate = settings.frame_rate or (0 if settings.still else _VIDEO_FRAME_RATE)
    wanted = settings.size or ((np.inf, np.inf) if settings.still else (_VIDEO_WIDTH, 0))
    widest = max(mode["crop_limits"][2] * mode["crop_limits"][3] for mode in modes)

    def merit(mode: dict[str, Any]) -> tuple[float, ...]:
        (width, height), (*_, view_width, view_height) = mode["size"], mode["crop_limits"]
        large_enough = width >= wanted[0] and height >= wanted[1]
        view = round(view_width * view_height / widest, 1)
        return (
            min(mode["fps"], rate),
            view,
            large_enough,
            -width if large_enough else width,
            mode["bit_depth"],
        )

    return max(modes, key=merit)
