"""The one interface to the Pi camera, another program's, the simulator and replayed files."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Gains
from firmware_bridge.files.exif import Exposure
from firmware_bridge.frames.finished import FinishedFrame
from firmware_bridge.frames.interface import Frame
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.sensor import Sensor
from firmware_bridge.video.outputs import Output

Part = Literal["pixels", "jpeg", "raw"]  # of a Picture
PIXELS: tuple[Part, ...] = ("pixels",)
UNKNOWN_EXPOSURE = Exposure()


@dataclass(frozen=True)
class CameraIdentity:
    """What stored state is filed under, so that no camera reads or overwrites another's."""

    kind: Literal["pi", "sim", "replay"]
    model: str  # the sensor's name, such as "imx708"
    port: str = ""  # tells two cameras of one model apart, and survives a reboot


@dataclass(frozen=True)
class Capture:
    """One frame and its metadata."""

    time_s: float  # the sensor's timestamp
    raw: RawFrame | None  # its buffer is valid only until the listener returns
    gains: Gains | None = None  # what the ISP applied to this frame
    lux: float | None = None
    problem: str = ""  # the cause and the cure, when there is no frame
    is_lost: bool = False  # the camera itself is away, and is being waited for
    finished: FinishedFrame | None = None  # in place of `raw`, from a camera that another program owns
    epoch: int = 0  # changes when what was learned from earlier frames should be forgotten

    @property
    def frame(self) -> Frame | None:
        return self.raw or self.finished

    @property
    def is_blank(self) -> bool:
        """Only a sign of life."""
        return not (self.frame or self.problem)

    def kept(self) -> Capture:
        """A copy that outlasts the camera's buffer."""
        return replace(self, raw=self.raw and replace(self.raw, buffer=self.raw.buffer.copy()))


@dataclass(frozen=True)
class Picture:
    """One frame as the ISP rendered it."""

    pixels: NDArray[np.uint8]  # (height, width, 3) sRGB
    gains: Gains | None
    exposure: Exposure = UNKNOWN_EXPOSURE
    raw: RawFrame | None = None  # of the same frame, in a buffer of its own
    jpeg: bytes | None = None  # without EXIF


class Listener(Protocol):
    def on_frame(self, capture: Capture) -> None:
        """Called on the camera's own thread for every frame: be quick."""

    def on_override(self, gains: Gains | None) -> None:
        """The application set colour controls itself: these gains, or None for any other control."""

    def on_awb_mode(self, kelvin_range: tuple[float, float] | None) -> None:
        """The application chose one of libcamera's presets, which allows these lights; or None, for Auto."""


def exposed_now(sensor: str, duration_s: float | None = None, gain: float | None = None) -> Exposure:
    return Exposure(
        datetime.now().astimezone(), duration_s, gain and 100 * gain, None, "Raspberry Pi", sensor
    )


class Camera(Protocol):
    """A camera that may belong to someone else: we watch its frames and set its gains."""

    @property
    def identity(self) -> CameraIdentity: ...

    @property
    def sensor(self) -> Sensor: ...

    @property
    def gain_limits(self) -> tuple[float, float]:
        """The least and greatest gain that the ISP applies as asked; both above zero."""

    def watch(self, listener: Listener) -> None:
        """Send frames to `listener`. Nothing that it raises reaches the camera's thread."""

    def set_gains(self, gains: Gains) -> None:
        """Ask for gains, from any thread. They arrive some frames later, or now and then not at all."""

    def check_controls(self, controls: Mapping[str, Any]) -> None:
        """Raises InputError unless `set_controls` can take these."""

    def set_controls(self, controls: Mapping[str, Any]) -> None:
        """Lay libcamera's controls over the owner's own, and undo those of the last call."""

    def leave(self, *, restore_stock_awb: bool = True) -> None:
        """Stop sending frames. Safe to call twice, and on a camera that is closed."""


class OwnedCamera(Camera, Protocol):
    """A camera that we opened, and so start, photograph with and close.

    Its outputs may be opened before or after `start`. Closing the camera closes them.
    """

    @property
    def finished(self) -> bool:
        """Whether a replay or a scenario has delivered its last frame."""

    def start(self) -> None: ...

    def take_picture(self, timeout_s: float, parts: Collection[Part] = PIXELS) -> Picture:
        """The next frame, with those `parts` that the camera has; it may give pixels in place of a JPEG.

        Raises CameraError if none comes in time.
        """

    @property
    def exposure_settled(self) -> bool:
        """Whether auto exposure has found its level since the start."""

    def stream_jpegs(self, sink: Callable[[bytes], None]) -> Output:
        """Encode frames for `sink` until the output is closed. A slow sink just misses some."""

    def record(self, destination: str) -> Output:
        """H.264 to a new .mp4, .mkv, .ts or .h264 file, or to an rtsp:// address."""

    def close(self) -> None: ...
