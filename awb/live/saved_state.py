"""What a camera knew of its light, kept so that the first frame after a restart is already right."""

from __future__ import annotations

import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from awb.control.controller import Controller
from awb.control.status import State, Status
from awb.control.tracking.belief import Belief
from awb.control.tracking.view import Blocks, colour_of
from awb.stored.calibration import CalibratedFile, CalibratedRecord
from firmware_bridge.cameras.interface import CameraIdentity
from firmware_bridge.colour import Gains

SAVE_EVERY_S = 60.0  # at most, and only if the light has moved, to spare the SD card
MEMORY_S = 3600.0  # after this long the view is forgotten, and only the gains are used
_MOVED = 0.02


class SavedBelief(msgspec.Struct, frozen=True):
    """A cache of what the tracker knew of the present place. Any release may change what `packed` holds."""

    basis: str  # the model and metering that it holds for
    packed: bytes
    checksum: int

    @classmethod
    def of(cls, belief: Belief, basis: str) -> SavedBelief:
        packed = msgspec.msgpack.encode(belief._replace(others=()), enc_hook=_pack)
        return cls(basis, packed, zlib.crc32(packed))

    def belief(self, basis: str) -> Belief | None:
        if (self.basis, self.checksum) == (basis, zlib.crc32(self.packed)):
            with suppress(msgspec.DecodeError):
                return msgspec.msgpack.decode(self.packed, type=Belief, dec_hook=_unpack)
        return None


def _pack(value: complex | Blocks) -> object:
    return (value.real, value.imag) if isinstance(value, complex) else value.astype("<f2").tobytes()


def _unpack(kind: type, value: Any) -> complex | Blocks:
    return (
        complex(*value) if kind is complex else np.frombuffer(value, "<f2").reshape(4, -1).astype(np.float32)
    )


class SavedState(CalibratedRecord, frozen=True, kw_only=True):
    format_version: int = 1
    camera: CameraIdentity
    saved_at: float  # Unix time
    gains: Gains
    night: bool = False
    memory: SavedBelief | None = None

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

    def start_again(self, controller: Controller) -> None:
        """For another calibration of the same camera, under which the saved gains mean nothing."""
        self._controller, self._trusted, self._saved, self._saved_s = controller, None, None, None
        self._file = CalibratedFile(self._camera, controller.estimator.sensor, "state", SavedState)

    def restore(self) -> None:
        if saved := self._saved:
            age_s = time.time() - saved.saved_at
            belief = saved.memory.belief(self._basis()) if saved.memory and 0 <= age_s < MEMORY_S else None
            self._controller.resume(saved.gains, belief, age_s)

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
        belief = self._controller.tracker.belief
        state = SavedState(
            camera=self._camera,
            calibration=self._file.calibration,
            saved_at=time.time(),
            gains=gains,
            night=self.night,
            memory=SavedBelief.of(belief, self._basis()) if belief else None,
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
