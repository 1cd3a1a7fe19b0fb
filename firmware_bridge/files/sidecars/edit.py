"""What an editor has to do to one shot, in the terms of the file's own pixels."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.files.dng import Tags
from firmware_bridge.files.gain_maps import gain_grid
from firmware_bridge.files.images import ImageFile
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import Region


class Edit(NamedTuple):
    path: Path
    file: ImageFile
    tags: Tags
    gains: Gains
    exposure_ev: float
    usual_k: float  # of the whole series; 0 if that is unknown
    area: Region

    @property
    def temperature_k(self) -> float | None:
        return self.file.sensor.temperature_and_tint(self.gains.illuminant)[0]

    @property
    def pi_frame(self) -> RawFrame | None:
        """The frame, if our gains assume a tuning's shading and matrices."""
        frame = self.file.image
        return frame if isinstance(frame, RawFrame) and self.file.sensor.tuning else None

    @property
    def own_shading(self) -> Floats | None:
        """The correction that a Pi's file carries, if it does."""
        frame = self.pi_frame
        return gain_grid(*self.tags.opcodes, frame.size[::-1], frame.layout.order) if frame else None

    def multipliers(self, corrected: Floats | None) -> tuple[Floats, float]:
        """R, G and B with green at 1, and stops, for an editor that has `corrected` the lens by this grid of gains."""
        factors = np.array([self.gains.red, 1, self.gains.blue]) / min(*self.gains, 1)
        if frame := self.pi_frame:
            missing = frame.shading(self.file.sensor, self.temperature_k) / (
                1 if corrected is None else corrected
            )
            factors *= missing[self.area.slices(*missing.shape[:2])].mean(axis=(0, 1))
        return factors / factors[1], self.exposure_ev + float(np.log2(factors[1]))


class Editor(ABC):
    def __init__(self) -> None:
        self.notes: set[str] = set()  # what the user should know of the result

    @abstractmethod
    def sidecar_of(self, path: Path) -> Path: ...

    @abstractmethod
    def edited(self, old: bytes, edit: Edit) -> bytes:
        """`old` is empty if there is no sidecar yet. Raises ValueError if it can't be understood."""
