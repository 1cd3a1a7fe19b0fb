"""A folder of raw files, played as if a camera took them."""

from __future__ import annotations

import mmap
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from firmware_bridge.cameras.interface import CameraIdentity, Capture
from firmware_bridge.colour import Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.files.exif import Exposure, read_exposure
from firmware_bridge.files.images import ImageFile, ReadOptions, list_images, read_image
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.playback import PlaybackCamera
from firmware_bridge.simulator.world import View

FRAME_RATE = 10.0

_MAX_QUADS_ACROSS = 1024


class ReplayCamera(PlaybackCamera):
    """Plays the files in the order of their names, with one of them in memory at a time.

    A file that can't be read, or that another sensor took, becomes a frame with a `problem`.
    """

    def __init__(
        self,
        source: Path,
        options: ReadOptions | None = None,
        *,
        loop: bool = False,
        frame_rate: float = FRAME_RATE,
        picture_size: tuple[int, int] | None = None,
    ) -> None:
        """`source` is a folder or one file. Pictures are as large as the frames unless a size is given."""
        self._paths = list_images(source) if source.is_dir() else [source]
        self._options, self._loop, self._played = options or ReadOptions(), loop, 0
        self._open = lru_cache(maxsize=1)(self._open_file)
        problems = []
        for path in self._paths:
            try:
                sensor = self._open(path).sensor
                break
            except InputError as error:
                problems.append(error)
        else:
            raise (
                problems[0] if problems else InputError(f"{source} holds no raw files: give a folder of DNGs")
            )
        super().__init__(CameraIdentity("replay", sensor.name), sensor, frame_rate, 1, picture_size)

    @property
    def finished(self) -> bool:
        return not self._loop and self._played >= len(self._paths)

    def check_controls(self, controls: Mapping[str, Any]) -> None:
        if controls:
            raise InputError(f"replayed files are already exposed: leave out {', '.join(controls)}")

    def _exposure(self) -> Exposure:
        own = read_exposure(self._paths[(self._played - 1) % len(self._paths)])
        return own._replace(make=own.make or "unknown", model=self.sensor.name)

    def _read(self) -> Capture | None:
        if self.finished:
            return None
        path = self._paths[self._played % len(self._paths)]
        self._played += 1
        try:
            file = self._open(path)
        except (InputError, OSError) as error:
            return Capture(self.time_s, None, problem=str(error))
        if file.sensor.name != self.sensor.name:
            problem = f"{path} is from {file.sensor.name}, not {self.sensor.name}: replay it on its own"
            return Capture(self.time_s, None, problem=problem)
        assert isinstance(file.image, RawFrame)
        if (
            self.last_capture
            and self.last_capture.raw
            and self.last_capture.raw.buffer is not file.image.buffer
        ):
            _page_out(self.last_capture.raw.buffer)
        return Capture(self.time_s, file.image)

    def _open_file(self, path: Path) -> ImageFile:
        file = read_image(path, self._options)
        if isinstance(file.image, RawFrame):
            return file
        pixels = file.image.linear_rgb(file.sensor, None)  # each becomes a noiseless quad
        height, width, _ = pixels.shape
        shrink = -(-max(height, width) // _MAX_QUADS_ACROSS)
        mode = Mode((2 * max(width // shrink, 4), 2 * max(height // shrink, 1)), "SRGGB16", sensor_bits=16)
        view = View(pixels[::shrink, ::shrink], file.sensor.white or Illuminant.from_rgb((1, 1, 1)))
        return ImageFile(Imager(file.sensor, noise=0).expose(view, mode), file.sensor)


def _page_out(buffer: object) -> None:
    """Free the memory of a mapped file, which a slow viewer may hold for a while. It can still be read."""
    if isinstance(buffer, np.ndarray):
        _page_out(buffer.base)
    elif isinstance(buffer, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        buffer.madvise(mmap.MADV_DONTNEED)
