"""Where to look in a picture. Importing this needs no Numba."""

from typing import NamedTuple

from firmware_bridge.region import WHOLE, Region


class Metering(NamedTuple):
    """The settings that change what is estimated from a frame."""

    region: Region | None = None
    grey: Region | None = None
    mask: tuple[Region, ...] = ()
    infrared: bool = False

    @property
    def area(self) -> Region:
        """The only part of the picture that matters."""
        return self.grey or self.region or WHOLE
