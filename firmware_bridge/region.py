"""A rectangle in fractions of a picture, so that it means the same at every size."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from firmware_bridge.errors import InputError

_ROUNDING = 1e-6


class Region(NamedTuple):
    left: float = 0.0
    top: float = 0.0
    width: float = 1.0
    height: float = 1.0

    @classmethod
    def checked(cls, values: Iterable[float]) -> Region:
        """Refuse anything but four fractions that describe an area inside the picture."""
        try:
            left, top, width, height = (float(value) for value in values)
        except (TypeError, ValueError):
            left = top = width = height = math.nan
        if not all(
            start >= 0 and size > 0 and start + size <= 1 + _ROUNDING
            for start, size in ((left, width), (top, height))
        ):
            raise InputError(
                f"the region {values!r} is not inside the picture: "
                "give left, top, width and height as fractions, such as 0.4,0.4,0.2,0.2"
            )
        return cls(left, top, width, height)

    def part(self, inner: Region) -> Region:
        """Where `inner`, given in fractions of this region, lies in the whole picture."""
        return Region(
            self.left + inner.left * self.width,
            self.top + inner.top * self.height,
            inner.width * self.width,
            inner.height * self.height,
        )

    def slices(self, rows: int, columns: int) -> tuple[slice, slice]:
        """The rows and columns of a grid whose centres it covers: at least one of each."""
        return _span(self.top, self.height, rows), _span(self.left, self.width, columns)


WHOLE = Region()


def _span(start: float, size: float, count: int) -> slice:
    first, stop = round(start * count), min(round((start + size) * count), count)
    if stop <= first:
        first = min(int((start + size / 2) * count), count - 1)
        stop = first + 1
    return slice(first, stop)
