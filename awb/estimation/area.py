"""Where to look in a picture. Importing this needs no Numba."""

from typing import Final, Literal, NamedTuple

from firmware_bridge.region import WHOLE, Region

CHART: Final = "chart"
Grey = Region | Literal["chart"]  # a neutral patch, or the greys of a ColorChecker wherever it is


class Metering(NamedTuple):
    """The settings that change what is estimated from a frame."""

    region: Region | None = None
    grey: Grey | None = None
    mask: tuple[Region, ...] = ()
    infrared: bool = False

    @property
    def area(self) -> Region:
        """The only part of the picture that matters."""
        return self.grey if isinstance(self.grey, tuple) else self.region or WHOLE
