"""Frames reduced to a grid of mean colours, which is all that a calibration looks at."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Floats, log_chroma
from firmware_bridge.errors import InputError
from firmware_bridge.frames.grid import CLIP_LEVEL
from firmware_bridge.frames.interface import Image, as_frame
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.shading import Framing, shading_gains

MAX_LAMPS = 16

_MOVED = 0.15  # of the picture's mean brightness
_BAND_QUADS = 1 << 16  # decoded at a time, so that memory does not grow with the frame
_SAME_LAMP = 0.04  # in log-chroma: about 120 K of tungsten, or 400 K of daylight


@dataclass(frozen=True, eq=False)
class View:
    cells: Floats  # (rows, columns, 3) linear sensor RGB, with 0 for black and 1 for white
    clipped: Floats  # (rows, columns): the share of each cell's pixels that are
    framing: Framing | None  # None if the lens's shading is no longer in the cells
    names: tuple[str, ...] = ()  # of the files that it came from
    frames: int = 1

    @classmethod
    def of(cls, image: Image, sensor: Sensor, side: int, area: Region = WHOLE) -> View:
        """`area` of the visible picture, in square cells: at most `side` of them along its longer edge."""
        if not isinstance(image, RawFrame):
            pixels = as_frame(image).linear_rgb(sensor, None)
            pixels = np.nan_to_num(pixels[area.slices(*pixels.shape[:2])], posinf=1.0)
            step = _step(pixels.shape[:2], side)
            return cls(binned(pixels, step), binned(pixels.max(axis=2) >= 1, step), None)
        across, down = (pixels // 2 for pixels in image.size)
        rows, columns = (range(span.start, span.stop) for span in image.crop.part(area).slices(down, across))
        step = _step((len(rows), len(columns)), side)
        rows, columns = (
            span[len(span) % step // 2 :][: len(span) // step * step] for span in (rows, columns)
        )

        def part(band: range) -> Region:
            return Region(columns.start / across, band.start / down, len(columns) / across, len(band) / down)

        cells, clipped, height = [], [], max(_BAND_QUADS // len(columns) // step, 1) * step
        for top in range(0, len(rows), height):
            quads, peaks = image.quads(sensor, part(rows[top : top + height]))
            cells.append(binned(quads, step))
            clipped.append(binned(peaks >= CLIP_LEVEL, step))
        framing = Framing(image.sensor_area, part(rows), image.hflip, image.vflip)
        return cls(np.vstack(cells), np.vstack(clipped), framing)

    def shaded(self, sensor: Sensor, temperature_k: float, *, in_full: bool = False) -> Floats:
        """The cells as the ISP's tables leave them. `in_full` corrects the brightness at full strength."""
        if self.framing is None or sensor.tuning is None:
            return self.cells
        alsc = (
            msgspec.structs.replace(sensor.tuning.alsc, luminance_strength=1.0)
            if in_full
            else sensor.tuning.alsc
        )
        kelvin = sensor.tuning.shading_k(temperature_k)
        return self.cells * shading_gains(alsc, self.cells.shape[:2], kelvin, self.framing)

    def merged(self, other: View) -> View:
        """The mean of both, which must have one framing."""
        frames = self.frames + other.frames
        cells = self.cells + (other.cells - self.cells) * (other.frames / frames)
        clipped = np.maximum(self.clipped, other.clipped)
        return replace(self, cells=cells, clipped=clipped, names=self.names + other.names, frames=frames)


def by_lamp(views: Iterable[View], *, must_match: bool) -> list[View]:
    """The mean of the views under each lamp. With `must_match`, a view in which something has moved stays apart."""
    means: list[View] = []
    for view in views:
        for index, mean in enumerate(means):
            if _is_alike(mean, view, must_match):
                means[index] = mean.merged(view)
                break
        else:
            if len(means) == MAX_LAMPS:
                raise InputError(f"these pictures show over {MAX_LAMPS} lamps or views: give fewer at a time")
            means.append(view)
    return means


def _is_alike(first: View, second: View, must_match: bool) -> bool:
    if (first.framing, first.cells.shape) != (second.framing, second.cells.shape):
        return False
    coarse = [binned(view.cells, _step(view.clipped.shape, 64)) + 1e-6 for view in (first, second)]
    colours = [cells.mean(axis=(0, 1)) for cells in coarse]
    change = abs(coarse[0] / colours[0] - coarse[1] / colours[1]).mean(axis=2)
    is_still = not must_match or np.percentile(change, 99.5) < _MOVED
    return bool(is_still and np.linalg.norm(log_chroma(colours[0]) - log_chroma(colours[1])) < _SAME_LAMP)


def _step(shape: tuple[int, ...], side: int) -> int:
    return min(-(-max(shape) // side), *shape)


def binned(values: Floats | NDArray[np.bool_], step: int) -> Floats:
    """The means of squares of `step` cells each way."""
    rows, columns = (count // step for count in values.shape[:2])
    strips = values[: rows * step, : columns * step].reshape(rows, step, -1).sum(axis=1, dtype=np.float32)
    blocks = strips.reshape(rows, columns, step, *values.shape[2:])
    return np.asarray(np.einsum("ijk...->ij...", blocks) / np.float32(step * step))
