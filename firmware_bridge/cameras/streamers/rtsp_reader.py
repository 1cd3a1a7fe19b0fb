"""Pictures out of an RTSP stream. While nothing happens, only its key frames are decoded."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any

from firmware_bridge.cameras.streamers.link import TIMEOUT_S
from firmware_bridge.errors import CameraError
from firmware_bridge.frames.finished import FinishedPicture, Pixels, Size
from firmware_bridge.support.addresses import Address

_LONGEST_GAP_S = 2.5  # MediaMTX's key frames come every 2 s; where they are rarer, every frame is decoded
_SURGE = 4  # times the usual size of a frame: the picture has changed a lot
_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "analyzeduration": "1",
    "probesize": "32",
}
_BT709 = 1


def read_pictures(address: Address, is_eager: Callable[[], bool]) -> Generator[FinishedPicture, None, None]:
    import av

    try:
        with av.open(address.url, options=_OPTIONS, timeout=TIMEOUT_S) as container:
            for frame in wanted_frames(container.demux(video=0), is_eager, time.monotonic):
                yield FinishedPicture(partial(_pixels, frame))
        cause = "it ended"
    except (av.FFmpegError, IndexError) as error:
        cause = getattr(error, "strerror", None) or "it has no video"  # the error's own text has the password
    raise CameraError(f"{address} gives no pictures ({cause}): check that its camera is running")


def wanted_frames(
    packets: Iterable[Any], is_eager: Callable[[], bool], clock: Callable[[], float]
) -> Iterator[Any]:
    """Other packets wait undecoded, since a frame that is wanted needs all those back to its key frame."""
    waiting: list[Any] = []
    key_s, usual = None, 0.0
    for packet in packets:
        if packet.is_keyframe:
            waiting, key_s, is_wanted = [], clock(), True
        elif key_s is None or not packet.size:
            continue
        else:
            is_wanted = is_eager() or packet.size > _SURGE * usual > 0 or clock() > key_s + _LONGEST_GAP_S
            usual += (packet.size - usual) * (0.1 if usual else 1)
        waiting.append(packet)
        if is_wanted:
            frame = None
            while waiting:
                frame = next(reversed(waiting.pop(0).decode()), frame)
            if frame:
                yield frame


def _pixels(frame: Any, least: Size | None) -> Pixels:
    shrink = max(min(frame.width // least[0], frame.height // least[1]), 1) if least else 1
    stated = getattr(
        frame, "colorspace", 2
    )  # 2: the stream does not say, so go by libcamera's choice for its size
    is_709 = stated == _BT709 or (stated == 2 and (frame.width >= 1280 or frame.height >= 720))
    size, matrix = (frame.width // shrink, frame.height // shrink), "ITU709" if is_709 else "ITU601"
    pixels: Pixels = frame.reformat(*size, "rgb24", matrix, interpolation="AREA").to_ndarray()
    return pixels
