"""The tuning that a Pi camera runs under: found as libcamera finds it, and read as that libcamera reads it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from firmware_bridge.cameras.pi.versions import Version
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor, lookup
from firmware_bridge.sensor.documents import read_document
from firmware_bridge.sensor.tuning_file import as_document, parse_tuning, sections_of

TuningSource = str | os.PathLike[str] | Mapping[str, Any]

TUNING_VARIABLE = "LIBCAMERA_RPI_TUNING_FILE"
_HAS_SWITCHES = (0, 7, 0)  # the first libcamera with "enabled", and with a neural AWB


class CameraTuning(NamedTuple):
    name: str
    document: Any
    source: str

    @classmethod
    def read(cls, tuning: TuningSource) -> CameraTuning:
        if isinstance(tuning, Mapping):
            return cls("custom", as_document(tuning, source := "the application's tuning"), source)
        path = Path(tuning)
        return cls(path.stem, read_document(path, "tuning file"), str(path))

    def sensor(self, libcamera: Version) -> Sensor:
        document = self.document
        if libcamera < _HAS_SWITCHES:
            document = self._with({name: {"enabled": name != "rpi.nn.awb"} for name, _ in self._sections})
        tuning = parse_tuning(document, self.source)
        if not tuning.awb.enabled:
            raise InputError(
                f"{self.source} turns the AWB off, so libcamera would ignore gains: enable rpi.awb"
            )
        return Sensor.tuned(self.name, tuning, self.source)

    def without_adaptive_shading(self) -> CameraTuning:
        """Adapting the tables lifts red and blue by a percent or two, and libcamera does not say how much."""
        return self._replace(document=self._with({"rpi.alsc": {"n_iter": 0}}))

    @property
    def _sections(self) -> list[tuple[str, Any]]:
        return sections_of(self.document, self.source)

    def _with(self, changes: dict[str, dict[str, Any]]) -> dict[str, Any]:
        sections = [
            {name: body | changes.get(name, {}) if isinstance(body, dict) else body}
            for name, body in self._sections
            if name not in ("version", "target")
        ]
        return {"version": 2.0, "target": self.document.get("target", "bcm2835"), "algorithms": sections}


def sensor_in_use(
    model: str, platform: str, tuning: TuningSource | CameraTuning | None, libcamera: Version
) -> Sensor:
    """For a camera that is open. `tuning` is the one that it was opened with, if that is known."""
    # Picamera2(tuning=...) leaves a trace here: the file, or for a dict a temporary file that is gone.
    if tuning is None and (tuning := os.environ.get(TUNING_VARIABLE) or None) and not Path(tuning).is_file():
        raise InputError(
            "the camera was opened with a tuning that can't be read back: "
            "pass it here too, as in awb.attach(picam2, tuning=tuning)"
        )
    if (tuning := lookup.installed_tuning(model, platform) if tuning is None else tuning) is None:
        return Sensor.named(model, platform)
    return (tuning if isinstance(tuning, CameraTuning) else CameraTuning.read(tuning)).sensor(libcamera)
