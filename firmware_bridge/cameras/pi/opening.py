"""Opening a Picamera2 of our own, under the tuning that we choose, and saying why when it won't open."""

from __future__ import annotations

import logging
import os
from typing import Any

from picamera2 import Picamera2

from firmware_bridge.cameras.holders import holders
from firmware_bridge.cameras.pi.joined import check_colour_camera, platform_of
from firmware_bridge.cameras.pi.tunings import TUNING_VARIABLE, CameraTuning
from firmware_bridge.cameras.pi.versions import TO_ATTACH, require_parts, require_picamera2
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.sensor import lookup
from firmware_bridge.sensor.tuning_file import parse_tuning


def open_picamera2(number: int, settings: CameraSettings) -> tuple[Any, CameraTuning | None]:
    """The camera, and the tuning that libcamera was given, if it was given one."""
    require_picamera2(TO_ATTACH, "for pi-awb")
    require_parts(Picamera2, {"_cm.cameras": dict, "_cm._cms": object, "_cm.cleanup": object})
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:WARN")
    users_own = os.environ.pop(TUNING_VARIABLE, "")
    try:
        tuning = _chosen_tuning(settings, users_own) or _usual_tuning(number)
        if tuning and not Picamera2._cm.cameras:  # or else libcamera has read its tunings already
            tuning = tuning.without_adaptive_shading()
        return _open(number, tuning and tuning.document), tuning
    finally:  # picamera2 leaves the name of a temporary file there
        os.environ.pop(TUNING_VARIABLE, None)
        if users_own:
            os.environ[TUNING_VARIABLE] = users_own


def _chosen_tuning(settings: CameraSettings, from_environment: str) -> CameraTuning | None:
    """Checked first: a bad one makes libcamera say that there is no camera."""
    platform, path = platform_of(Picamera2), settings.tuning
    if path is None and settings.sensor:
        if not (installed := lookup.installed_tuning(settings.sensor.strip().lower(), platform)):
            raise InputError(
                f"libcamera has no tuning named {settings.sensor!r}: give the tuning file's path"
            )
        path = str(installed)
    if not (path := path or from_environment):
        return None
    tuning = CameraTuning.read(path)
    if (target := parse_tuning(tuning.document, path).platform) != platform:
        raise InputError(
            f"{path} is a tuning for {target}, but this Pi is {platform}: use its {platform} version"
        )
    return tuning


def _usual_tuning(number: int) -> CameraTuning | None:
    _forget_cameras()
    cameras = Picamera2.global_camera_info()
    path = number < len(cameras) and lookup.installed_tuning(cameras[number]["Model"], platform_of(Picamera2))
    return CameraTuning.read(path) if path else None


def _open(number: int, tuning: dict[str, Any] | None) -> Any:
    _forget_cameras()
    picam2, its_log = Picamera2.__new__(Picamera2), logging.getLogger("picamera2.picamera2")
    its_log.disabled, was_disabled = True, its_log.disabled  # it logs each failure as well as raising it
    try:
        picam2.__init__(number, tuning=tuning)
        check_colour_camera(picam2)
    except (RuntimeError, IndexError, OSError) as error:
        cameras = Picamera2.global_camera_info()
        _discard(picam2)
        if isinstance(error, CameraError):
            raise
        if number >= len(cameras):
            raise CameraError(
                f"there is no camera {number} ({len(cameras)} found): "
                "check the cable, and list the cameras with rpicam-hello --list-cameras"
            ) from None
        cause = error.__context__ or error
        if "acquire" in str(cause).lower():
            raise CameraError(_busy(number, cameras[number]["Model"])) from None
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


def _busy(number: int, model: str) -> str:
    if holder := next(iter(holders()), None):
        return f"camera {number} is busy, since {holder} has it: {holder.cure(model)}"
    return (
        f"camera {number} is busy: stop the program that has it; or balance it there, with awb exec SCRIPT "
        f"or awb run --camera URL --streamer NAME --sensor {model}"
    )
