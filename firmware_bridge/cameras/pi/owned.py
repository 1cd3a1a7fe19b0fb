"""A Pi camera that we open ourselves."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, wait
from typing import Any

import numpy as np
import simplejpeg
from libcamera import Transform
from picamera2 import MappedArray

from firmware_bridge.cameras.interface import PIXELS, Capture, Part, Picture, exposed_now
from firmware_bridge.cameras.pi import outputs
from firmware_bridge.cameras.pi.frames import FrameReader, applied_gains
from firmware_bridge.cameras.pi.joined import JoinedCamera, platform_of
from firmware_bridge.cameras.pi.long_exposure import Trial
from firmware_bridge.cameras.pi.opening import open_picamera2
from firmware_bridge.cameras.pi.other_controls import check_names
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.colour import Gains
from firmware_bridge.errors import CameraError
from firmware_bridge.frames.formats import COMP1_FLOOR
from firmware_bridge.frames.rendering import JPEG_QUALITY
from firmware_bridge.frames.sample import Sample
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.lookup import sensor_in_model
from firmware_bridge.video.outputs import Output, Outputs

_VIDEO_WIDTH, _VIDEO_FRAME_RATE = 1280, 30.0
_DARK_FRAME_RATE = 5.0  # how far auto exposure may slow the camera, unless a frame rate is set
_AE_SEARCHING = 1
_FIRST_FRAME_S, _ESTIMATE_S = 5.0, 1.0  # the longest waits during a trial exposure
_CONTROL_FRAMES = 10  # the longest that a new exposure takes to show

_log = logging.getLogger(__name__)


class PiCamera(JoinedCamera):
    """It queues no jobs in picamera2, since one that times out blocks `close` and later leaks a buffer."""

    finished = False

    def __init__(self, number: int, settings: CameraSettings, *, is_brief: bool = False) -> None:
        """A camera that `is_brief` is open for one still, and need not keep up with the sensor or stream."""
        picam2, tuning = open_picamera2(number, settings)
        try:
            super().__init__(picam2, tuning)
            _configure(picam2, settings, self.sensor, is_brief)
        except BaseException:
            picam2.close()
            raise
        self.exposure_settled = False
        self._frame_rate = settings.frame_rate or _VIDEO_FRAME_RATE
        self._is_still = settings.still
        self._outputs = Outputs[Output]()
        self._lock = threading.Lock()
        self._next_picture: Future[Picture] | None = None
        self._parts, self._frames_late = set[Part](), 0
        self._trial_frame: Future[Sample | None] | None = None
        self._has_gains = threading.Event()
        picam2.post_callback = lambda request: self._guarded(self._after_frame, request)

    def set_gains(self, gains: Gains) -> None:
        super().set_gains(gains)
        self._has_gains.set()

    def set_controls(self, controls: Mapping[str, Any]) -> None:
        if self._others.lay(controls) and self.picam2.started:
            self._frames_late, self.exposure_settled = _CONTROL_FRAMES, False

    def _notice_others(self, controls: Any) -> None:
        """No application sets any, and a trial exposure's are not to come back."""

    def start(self) -> None:
        try:
            max_gain = self.picam2.camera_controls["AnalogueGain"][1]
            laid = self._others.in_force
            trial = Trial.before(self.picam2.camera_config["controls"] | laid, max_gain)
            if trial and (trial.leaves_gain_free or not self._has_gains.is_set()):
                self.picam2.set_controls(trial.real_controls(self._try(trial)))
                if self._others.in_force != laid:  # that frame brought another profile
                    self.picam2.set_controls(self._others.in_force)
            self.picam2.start()
            if trial and trial.leaves_gain_free and not self._others.in_force.get("AnalogueGain"):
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

    def take_picture(self, timeout_s: float, parts: Collection[Part] = PIXELS) -> Picture:
        with self._lock:
            self._next_picture = future = self._next_picture or Future()
            self._parts |= set(parts)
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
        exposure_us = self._others.in_force.get("ExposureTime")
        has_arrived = exposure_us and math.isclose(metadata.get("ExposureTime", 0), exposure_us, rel_tol=0.02)
        self._frames_late = 0 if has_arrived else self._frames_late - 1
        is_steady = metadata.get("AeState") != _AE_SEARCHING and metadata.get("AeLocked", True)
        self.exposure_settled |= is_steady and self._frames_late <= 0
        with self._lock:
            future, parts, self._next_picture, self._parts = self._next_picture, self._parts, None, set()
        if future:
            future.set_result(self._picture(request, metadata, parts))

    def _picture(self, request: Any, metadata: dict[str, Any], parts: set[Part]) -> Picture:
        """At full size each part is tens of megabytes, so only those that are wanted are copied."""
        kept, pixels, jpeg = list[Capture](), np.zeros((0, 0, 3), np.uint8), None
        if "raw" in parts:
            FrameReader(self.picam2, self.sensor).read(request, lambda seen: kept.append(seen.kept()))
        if parts - {"raw"}:
            with MappedArray(request, "main", write=False) as main:
                if "pixels" in parts:
                    pixels = main.array[..., :3].copy()
                if "jpeg" in parts:
                    order = "RGB" if main.array.shape[2] == 3 else "RGBX"
                    jpeg = simplejpeg.encode_jpeg(main.array, JPEG_QUALITY, order, "420")
        gain = metadata.get("AnalogueGain", 0) * metadata.get("DigitalGain", 1)
        name = sensor_in_model(self.sensor.name) if self.identity.model in self.sensor.name else None
        exposure = exposed_now(name or self.identity.model, metadata.get("ExposureTime", 0) / 1e6, gain)
        raw = kept[0].raw if kept else None
        return Picture(pixels, applied_gains(metadata), exposure, raw, jpeg)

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


def _configure(picam2: Any, settings: CameraSettings, sensor: Sensor, is_brief: bool) -> None:
    check_names(settings.controls, picam2.camera_controls)
    try:
        mode = _choose_mode(picam2.sensor_modes, settings)
        size = settings.size or (mode["size"] if settings.still else _video_size(mode["size"]))
        compress = platform_of(picam2) == "vc4" or sensor.black_level > COMP1_FLOOR
        create = picam2.create_still_configuration if settings.still else picam2.create_video_configuration
        encoded = _video_size(size) if settings.still else size
        encoded = outputs.size_for_hardware(encoded) if platform_of(picam2) == "vc4" else encoded
        has_lores = not is_brief if settings.still else encoded != size
        # With one buffer every other frame is lost, which matters only if they are long.
        is_lean = is_brief and not Trial.before(settings.controls, 1)
        config = create(
            main={"size": size},
            lores={"size": encoded} if has_lores else None,
            raw={"size": mode["size"], "format": str(mode["format"]) if compress else mode["unpacked"]},
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            transform=Transform(hflip=settings.hflip, vflip=settings.vflip),
            buffer_count=(1 if is_lean else 2) if settings.still else 6,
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
