"""JPEG and H.264 from picamera2's own encoders: in hardware up to the Pi 4, in software on a Pi 5."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import Any

import picamera2.outputs
from picamera2 import encoders

from firmware_bridge.cameras.pi.versions import TO_RECORD, require_parts, require_picamera2
from firmware_bridge.errors import CameraError
from firmware_bridge.video.outputs import Output, Relay
from firmware_bridge.video.recording import Recording, Target

_QUEUE_FRAMES = 120
_HARDWARE_SIDE, _HARDWARE_BLOCKS = 1920, 8192  # the limits of a Pi 4's encoders; a block is 16×16 pixels


def size_for_hardware(size: tuple[int, int]) -> tuple[int, int]:
    """That size, or else the largest of its shape that a Pi 4 or earlier can encode.

    >>> size_for_hardware((2304, 1296)), size_for_hardware((2028, 1520))
    ((1920, 1080), (1664, 1246))
    """
    narrower = (
        (width, round(size[1] * width / size[0]) // 2 * 2) for width in range(size[0] // 64 * 64, 0, -64)
    )
    return next(filter(_fits_hardware, chain([size], narrower)), size)


def _fits_hardware(size: tuple[int, int]) -> bool:
    return (
        max(size) <= _HARDWARE_SIDE and math.ceil(size[0] / 16) * math.ceil(size[1] / 16) <= _HARDWARE_BLOCKS
    )


def stream_jpegs(picam2: Any, sink: Callable[[bytes], None]) -> Output:
    relay = Relay(sink)
    return _encode(picam2, encoders.MJPEGEncoder, relay, lambda jpeg, *_: relay.put(jpeg))


def record(picam2: Any, destination: str, frame_rate: float) -> Output:
    require_picamera2(TO_RECORD, "to record")
    require_parts(picamera2.outputs, {"PyavOutput._add_stream": object})
    size = picam2.camera_config[picam2.encode_stream_name]["size"]
    rate = Fraction(frame_rate).limit_denominator(1001)
    recording = Recording(destination, lambda target: _Muxer(target, size, rate), _QUEUE_FRAMES)

    def make_encoder() -> Any:
        # A key frame every second, with its headers, lets a viewer join at any time.
        return encoders.H264Encoder(repeat=True, iperiod=max(round(frame_rate), 1), framerate=rate)

    return _encode(picam2, make_encoder, recording, recording.write)


def _encode(
    picam2: Any, make_encoder: Callable[[], Any], output: Output, deliver: Callable[[bytes, bool, int], None]
) -> Output:
    encoder = None
    try:
        encoder = make_encoder()
        picam2.start_encoder(encoder, _Forward(deliver), quality=encoders.Quality.HIGH)
    except Exception as error:  # V4L2 and PyAV each raise kinds of their own
        _abandon(encoder)
        output.close()
        raise CameraError(
            f"the video encoder did not start ({error}): try a smaller size, or close other programs"
        ) from error
    output.before_closing = lambda: picam2.stop_encoder(encoder)
    return output


def _abandon(encoder: Any) -> None:
    """A hardware encoder opens its device and starts a thread before it can fail. Left alone, the thread spins."""
    with suppress(Exception):  # it may fail again, though only after the thread has ended
        encoder.stop()
    if device := getattr(encoder, "vd", None):
        device.close()


class _Forward(picamera2.outputs.Output):  # type: ignore[misc]
    """Encoders call their outputs on the camera's thread, so this one only queues."""

    def __init__(self, deliver: Callable[[bytes, bool, int], None]) -> None:
        super().__init__()
        self._deliver = deliver

    def outputframe(self, frame: Any, keyframe: bool = True, timestamp: int = 0, *_: Any, **__: Any) -> None:
        self._deliver(bytes(frame), keyframe, timestamp)


class _Muxer:
    """picamera2's PyavOutput, raising the errors that it would only pass to a callback."""

    def __init__(self, target: Target, size: tuple[int, int], rate: Fraction) -> None:
        self._errors: list[Exception] = []
        self._output = picamera2.outputs.PyavOutput(target.url, target.format, options=dict(target.options))
        self._output.error_callback = self._errors.append
        self._output.start()
        self._output._add_stream("video", "h264", rate=rate, width=size[0], height=size[1])

    def write(self, frame: bytes, keyframe: bool, timestamp_us: int) -> None:
        self._output.outputframe(frame, keyframe, timestamp_us)
        if self._errors:
            raise self._errors[0]

    def close(self) -> None:
        self._output.stop()
