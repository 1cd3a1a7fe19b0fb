"""What a camera knew of its light, kept so that the first frame after a restart is already right."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from awb.control.controller import Controller
from awb.control.status import State, Status
from awb.control.tracking.evidence import Evidence
from awb.control.tracking.tracker import Memory
from awb.control.tracking.view import Blocks, colour_of
from awb.stored.calibration import CalibratedFile, CalibratedRecord
from firmware_bridge.cameras.interface import CameraIdentity
from firmware_bridge.colour import Gains

SAVE_EVERY_S = 60.0  # at most, and only if the light has moved, to spare the SD card
MEMORY_S = 3600.0  # after this long the view is forgotten, and only the gains are used
_MOVED = 0.02

_Coordinate = Annotated[float, msgspec.Meta(ge=-20, le=20)]
Pair = tuple[_Coordinate, _Coordinate]


class SavedView(msgspec.Struct, frozen=True):
    """A tracker's Memory. Colours are log-chroma pairs, and blocks are little-endian 16-bit floats."""

    basis: str  # the model and metering that it holds for
    light: Pair
    background: bytes
    evidence: bytes
    colour: Pair
    quality: Annotated[float, msgspec.Meta(gt=0, le=1)]
    shift: Pair
    correction: Pair

    def __post_init__(self) -> None:
        if len(self.background) != len(self.evidence) or len(self.evidence) % 8:
            raise ValueError("its view is cut short")

    @classmethod
    def of(cls, memory: Memory, basis: str) -> SavedView:
        def pair(colour: complex) -> Pair:
            return colour.real, colour.imag

        light, background, (blocks, colour, quality, shift, correction) = memory
        first, second = (array.astype("<f2").tobytes() for array in (background, blocks))
        return cls(basis, pair(light), first, second, pair(colour), quality, pair(shift), pair(correction))

    def memory(self) -> Memory:
        def blocks(data: bytes) -> Blocks:
            return np.frombuffer(data, "<f2").reshape(4, -1).astype(np.float32)

        colour, shift, correction = (complex(*pair) for pair in (self.colour, self.shift, self.correction))
        evidence = Evidence(blocks(self.evidence), colour, self.quality, shift, correction)
        return Memory(complex(*self.light), blocks(self.background), evidence)


class SavedState(CalibratedRecord, frozen=True, kw_only=True):
    format_version: int = 1
    camera: CameraIdentity
    saved_at: float  # Unix time
    gains: Gains
    night: bool = False
    view: SavedView | None = None

    def __post_init__(self) -> None:
        Gains.checked(self.gains)


class StateKeeper:
    """Loads and saves one camera's state. No trouble with the disk ever stops the camera."""

    def __init__(
        self, camera: CameraIdentity, controller: Controller, model: str | None, enabled: bool
    ) -> None:
        self._camera, self._controller, self._model = camera, controller, model
        self._file = CalibratedFile(camera, controller.estimator.sensor, "state", SavedState)
        self._trusted: Gains | None = None  # the latest gains of this run that came from a picture
        self._saved_s: float | None = None
        self._enabled = enabled
        self._saved = self._file.load() if enabled else None
        self.night = bool(self._saved and self._saved.night)

    def restore(self) -> None:
        if saved := self._saved:
            age_s = time.time() - saved.saved_at
            view = (
                saved.view
                if 0 <= age_s < MEMORY_S and saved.view and saved.view.basis == self._basis()
                else None
            )
            self._controller.resume(saved.gains, view.memory() if view else None, age_s)

    def note(self, status: Status, time_s: float) -> None:
        """Call for every frame. Saves now and then."""
        if not (self._enabled and (status.lagging or status.state in (State.SETTLED, State.LOCKED))):
            return
        self._trusted, saved = status.gains, self._saved
        if self._saved_s is not None and 0 <= time_s - self._saved_s < SAVE_EVERY_S:
            return
        if (
            saved is None
            or abs(colour_of(status.gains.illuminant) - colour_of(saved.gains.illuminant)) > _MOVED
        ):
            self._saved_s = time_s
            self.save()

    def save(self) -> None:
        gains = self._trusted or (
            self._saved.gains if self._saved and self._saved.night != self.night else None
        )
        if gains is None:
            return
        memory = self._controller.tracker.memory
        view = SavedView.of(memory, self._basis()) if memory else None
        state = SavedState(
            camera=self._camera,
            calibration=self._file.calibration,
            saved_at=time.time(),
            gains=gains,
            night=self.night,
            view=view,
        )
        if self._file.save(state):
            self._saved = state

    def _basis(self) -> str:
        model = (
            f"{self._model} {Path(self._model).stat().st_mtime}"
            if self._model and Path(self._model).exists()
            else ""
        )
        return f"{model} {self._controller.settings.metering}"
