"""What every kind of frame can do, so that nothing after it asks which kind it was."""

from __future__ import annotations

from typing import Protocol

from firmware_bridge.colour import Floats
from firmware_bridge.frames.linear import LinearFrame
from firmware_bridge.frames.sample import Sample
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor


class Frame(Protocol):
    def sample(self, sensor: Sensor, area: Region = WHOLE) -> Sample:
        """About 64×48 cells of `area`, which is in fractions of the visible picture, from its own pixels."""

    def linear_rgb(self, sensor: Sensor, temperature_k: float | None) -> Floats:
        """The visible picture at full size, with black removed and shading corrected for that light."""


Image = Frame | Floats  # as users give it


def as_frame(image: Image) -> Frame:
    return image if hasattr(image, "linear_rgb") else LinearFrame(image)  # type: ignore[return-value]
