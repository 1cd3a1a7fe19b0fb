"""Pictures into an H.264 film, which appears under its name only once it is whole."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import InputError

if TYPE_CHECKING:
    from av import VideoFrame

FILM_FORMATS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}

_LARGEST = (3840, 2160)  # that players can be relied on for
_MARK = "made by awb estimate"
_OPTIONS = {
    **{"crf": "17", "preset": "veryfast", "color_range": "tv", "color_trc": "iec61966-2-1"},
    **dict.fromkeys(("colorspace", "color_primaries"), "bt709"),
}


def check_replaceable(path: Path) -> None:
    """A film that we made may be made again. Any other might be the only copy."""
    import av

    if not os.path.lexists(path):
        return
    with suppress(av.FFmpegError), av.open(str(path.absolute())) as film:
        if _MARK in film.metadata.values():
            return
    raise InputError(f"{path} exists, and awb estimate did not make it: give another name, or remove it")


def film_frame(pixels: NDArray[np.uint8], width: int | None) -> VideoFrame:
    """An sRGB picture at a film's size, and so in a fraction of the memory. Any thread may make one."""
    import av

    size = _size(pixels.shape[1], pixels.shape[0], width)
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
    try:
        return frame.reformat(*size, "yuv420p", dst_colorspace="ITU709", interpolation="BICUBIC")
    except av.FFmpegError as error:
        raise InputError(
            f"it can't be scaled to {size[0]}×{size[1]} ({error}): check --film-width"
        ) from error


@contextmanager
def filming(path: Path, frame_rate: float, threads: int) -> Iterator[Callable[[VideoFrame], None]]:
    """Gives a function that takes each `film_frame`. All are scaled to the shape of the first."""
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    path = Path(os.path.realpath(path))
    draft, rate = path.with_name(f".{path.name}.part"), Fraction(frame_rate).limit_denominator(1001)
    count = 0

    def add(frame: VideoFrame) -> None:
        nonlocal count
        if count == 0:
            codec.width, codec.height = frame.width, frame.height
        frame = frame.reformat(codec.width, codec.height, interpolation="BICUBIC")
        frame.pts, frame.time_base, count = count, 1 / rate, count + 1
        film.mux(stream.encode(frame))

    try:
        with draft.open("wb") as file:
            with av.open(file, "w", FILM_FORMATS.get(path.suffix.lower(), "mp4")) as film:
                film.metadata["comment"] = _MARK
                stream: Any = film.add_stream("h264", rate, options=dict(_OPTIONS))
                codec = stream.codec_context
                codec.thread_count, codec.thread_type = threads, "FRAME"
                yield add
                if count:
                    film.mux(stream.encode())
            file.flush()
            os.fsync(file.fileno())
        if count:
            draft.replace(path)
    except av.FFmpegError as error:
        raise InputError(
            f"{path} can't be written ({error}): check the free space and --film-width"
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def _size(width: int, height: int, wanted_width: int | None) -> tuple[int, int]:
    fitting = min(1, _LARGEST[0] / max(width, height), _LARGEST[1] / min(width, height))
    scale = wanted_width / width if wanted_width else fitting
    return max(round(width * scale) // 2 * 2, 2), max(round(height * scale) // 2 * 2, 2)
