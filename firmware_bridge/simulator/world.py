"""What stands in front of a simulated camera."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from firmware_bridge.colour import Floats, Illuminant


@dataclass(frozen=True, eq=False)
class View:
    """The world at one moment. A pixel clips where image × exposure × gain reaches 1."""

    image: Floats  # (height, width, 3) linear sensor RGB of any size, stretched over the whole sensor
    light: Illuminant  # the truth
    lux: float | None = 400.0  # reported in the frame's metadata
    exposure: float = 1.0  # gathers more light
    gain: float = 1.0  # amplifies the light and the noise


World = Callable[[float], View]  # from the time in seconds
