"""The calibrations that were kept from the page, and opening a camera with the newest of them."""

from __future__ import annotations

import hashlib
import logging
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from awb.stored.folders import camera_folder
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import AwbError
from firmware_bridge.opening import open_camera
from firmware_bridge.support.command import describe
from firmware_bridge.support.storage import write_atomically

if TYPE_CHECKING:
    from firmware_bridge.cameras.interface import OwnedCamera
    from firmware_bridge.files.images import ReadOptions


class KeptTunings:
    """A numbered folder for each, since a tuning's file name is its sensor's.

    They are filed under the tuning that they mend, so they end when the user gives the camera another.
    """

    def __init__(self, camera: OwnedCamera, settings: CameraSettings) -> None:
        """`camera` is open with the tuning that the `settings` give it."""
        self._name = camera.sensor.name
        given = Path(settings.tuning).read_bytes() if settings.tuning else self._name.encode()
        mended = f"{camera.sensor.platform}-{hashlib.sha256(given).hexdigest()[:12]}"
        self._folder = camera_folder(camera.identity).resolve() / "tunings" / mended

    @property
    def newest(self) -> Path | None:
        paths = (path for path in self._folder.glob("*/*.json") if path.parent.name.isdecimal())
        return max(paths, key=lambda path: int(path.parent.name), default=None)

    def add(self, tuning: bytes) -> Path:
        number = int(self.newest.parent.name) + 1 if self.newest else 1
        write_atomically(path := self._folder / str(number) / f"{self._name}.json", tuning, mode=0o666)
        return path

    def remove_newest(self) -> None:
        if newest := self.newest:
            shutil.rmtree(newest.parent)


def with_kept_tuning(
    camera: OwnedCamera, settings: CameraSettings, read_options: ReadOptions | None, *, is_brief: bool = False
) -> tuple[OwnedCamera, KeptTunings]:
    """Only an open camera says which it is, and libcamera takes a tuning only while opening: so it is opened again."""
    if (kept := KeptTunings(camera, settings)).newest and not settings.streamer:
        camera.close()
        try:
            camera = open_camera(replace(settings, tuning=str(kept.newest)), read_options, is_brief=is_brief)
        except (AwbError, OSError) as error:
            camera = open_camera(settings, read_options)
            logging.getLogger("awb").warning("going without the kept calibration: %s", describe(error))
    return camera, kept
