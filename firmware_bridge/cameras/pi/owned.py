"""A Pi camera that we open ourselves."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from difflib import get_close_matches
from typing import Any

import numpy as np
from libcamera import Transform

from firmware_bridge.cameras.interface import Picture
from firmware_bridge.cameras.pi import outputs
from firmware_bridge.cameras.pi.frames import FrameReader, applied_gains
from firmware_bridge.cameras.pi.joined import JoinedCamera, platform_of
from firmware_bridge.cameras.pi.long_exposure import Trial
from firmware_bridge.cameras.pi.opening import open_picamera2
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.colour import Gains
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.frames.formats import COMP1_FLOOR
from firmware_bridge.frames.sample import Sample
from firmware_bridge.sensor import Sensor
from firmware_bridge.video.outputs import Output, Outputs

_VIDEO_WIDTH, _VIDEO_FRAME_RATE = 1280, 30.0
_DARK_FRAME_RATE = 5.0  # how far auto exposure may slow the camera, unless a frame rate is set
_AE_SEARCHING = 1
_FIRST_FRAME_S, _ESTIMATE_S = 5.0, 1.0  # the longest waits during a trial exposure
_OUR_CONTROLS = ("ColourGains", "ColourTemperature", "AwbEnable", "AwbMode")

_log = logging.getLogger(__name__)


class PiCamera(JoinedCamera):
    """It queues no jobs in picamera2, since one that times out blocks `close` and later leaks a buffer."""

    finished = False

    def __init__(self, number: int, settings: CameraSettings) -> None:
        picam2, tuning = open_picamera2(number, settings)
        try:
            super().__init__(picam2, tuning)
            _configure(picam2, settings, self.sensor)
        except BaseException:
            picam2.close()
            raise
        self.exposure_settled = False
        self._frame_rate = settings.frame_rate or _VIDEO_FRAME_RATE
        self._is_still = settings.still
        self._outputs = Outputs[Output]()
        self._lock = threading.Lock()
        self._next_picture: Future[Picture] | None = None
        self._trial_frame: Future[Sample | None] | None = None
        self._has_gains = threading.Event()
        picam2.post_callback = lambda request: self._guarded(self._after_frame, request)

    def set_gains(self, gains: Gains) -> None:
        super().set_gains(gains)
        self._has_gains.set()

    def start(self) -> None:
        try:
            max_gain = self.picam2.camera_controls["AnalogueGain"][1]
            trial = Trial.before(self.picam2.camera_config["controls"], max_gain)
            if trial and (trial.leaves_gain_free or not self._has_gains.is_set()):
                self.picam2.set_controls(trial.real_controls(self._try(trial)))
            self.picam2.start()
            if trial and trial.leaves_gain_free:
                self.picam2.set_controls({"AnalogueGain": 0})  # automatic, from the next frame on
        except (RuntimeError, TypeError, ValueError) as error:
            raise CameraError(
                f"the camera did not start ({error}): check its controls and its cable"
            ) from error

    def _try(self, trial: Trial) -> Sample | None:
        """Take one short frame, and give the listener time to choose gains from it."""
        if self._listener and not self._has_gains.is_set():
            self.set_gains(self.sensor.white.gains if self.sensor.white else Gains(1, 1))
        self._has_gains.clear()
        self._trial_frame = frame = Future[Sample | None]()
        self.picam2.set_controls(trial.controls)
        self.picam2.start()
        wait([frame], _FIRST_FRAME_S + 5 * trial.exposure_us / 1e6)
        self._has_gains.wait(_ESTIMATE_S if self._listener else 0)
        self.picam2.stop()
        self._trial_frame = None
        return frame.result() if frame.done() else None

    def take_picture(self, timeout_s: float) -> Picture:
        with self._lock:
            self._next_picture = future = self._next_picture or Future()
        try:
            return future.result(timeout_s)
        except TimeoutError:
            raise CameraError(f"the camera gave no frame in {timeout_s:g} s: check its cable") from None

    def _after_frame(self, request: Any) -> None:
        if frame := self._trial_frame:
            if not frame.done():
                reader = FrameReader(self.picam2, self.sensor)
                reader.read(
                    request, lambda seen: frame.set_result(seen.raw.sample(self.sensor) if seen.raw else None)
                )
            return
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
        main, encoded = (
            self.picam2.camera_config[name]["size"] for name in ("main", self.picam2.encode_stream_name)
        )
        if encoded != main and not self._is_still:
            _log.warning("this Pi's encoder can't take %d×%d, so the recording is %d×%d", *main, *encoded)
        return self._outputs.keep(outputs.record(self.picam2, destination, self._frame_rate))

    def close(self) -> None:
        self.leave(restore_stock_awb=False)
        try:
            self._outputs.close()
        finally:
            self.picam2.close()


def _configure(picam2: Any, settings: CameraSettings, sensor: Sensor) -> None:
    _check_controls(settings.controls, [*picam2.camera_controls, "FrameRate"])
    try:
        mode = _choose_mode(picam2.sensor_modes, settings)
        size = settings.size or (mode["size"] if settings.still else _video_size(mode["size"]))
        compress = platform_of(picam2) == "vc4" or sensor.black_level > COMP1_FLOOR
        create = picam2.create_still_configuration if settings.still else picam2.create_video_configuration
        encoded = _video_size(size) if settings.still else size
        encoded = outputs.size_for_hardware(encoded) if platform_of(picam2) == "vc4" else encoded
        has_lores = settings.still or encoded != size
        config = create(
            main={"size": size},
            lores={"size": encoded} if has_lores else None,
            raw={"size": mode["size"], "format": str(mode["format"]) if compress else mode["unpacked"]},
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            transform=Transform(hflip=settings.hflip, vflip=settings.vflip),
            buffer_count=2 if settings.still else 6,
            queue=False,
            controls=_frame_durations(settings) | settings.controls,
            encode="lores" if has_lores else "main",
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
