"""Each shot's white balance and exposure, in the file that a raw editor keeps beside it."""

from __future__ import annotations

import os
import statistics
from collections.abc import Iterable
from pathlib import Path

from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError
from firmware_bridge.files.dng import Tags, read_tags
from firmware_bridge.files.images import RAW_SUFFIXES, ImageFile
from firmware_bridge.files.sidecars.darktable import Darktable
from firmware_bridge.files.sidecars.edit import Edit, Editor
from firmware_bridge.files.sidecars.lightroom import Lightroom
from firmware_bridge.files.sidecars.rawtherapee import RawTherapee
from firmware_bridge.region import Region
from firmware_bridge.support.storage import read_limited, write_atomically

MAX_SIDECAR_BYTES = 64 << 20

_EDITORS: dict[str, type[Editor]] = {
    "rawtherapee": RawTherapee,
    "darktable": Darktable,
    "lightroom": Lightroom,
}
_MIDDLE = Region(0.25, 0.25, 0.5, 0.5)


class Sidecars:
    """For one series. Threads may share it."""

    def __init__(self, editor: str, kelvins: Iterable[float | None], area: Region | None = None) -> None:
        """Where the editor can't correct all of the lens's shading, the colour will be right in `area`."""
        self._editor, self._area = _EDITORS[editor](), area or _MIDDLE
        self._usual_k = statistics.median_low([kelvin for kelvin in kelvins if kelvin] or [0])
        self.notes = self._editor.notes

    def write(self, path: Path, file: ImageFile, gains: Gains, exposure_ev: float) -> None:
        """A sidecar that can't be understood is left as it is."""
        if path.suffix.lower() not in RAW_SUFFIXES:
            raise InputError(f"{path} is not a camera's raw file, so it gets no sidecar: use --output for it")
        tags = (
            read_tags(path)
            if path.suffix.lower() == ".dng"
            else Tags(xyz_to_camera=file.sensor.xyz_to_camera)
        )
        if tags.xyz_to_camera is None:
            raise InputError(f"{path} has no colour matrix, so it gets no sidecar: use --output for it")
        sidecar = self._editor.sidecar_of(path)
        is_new = not os.path.lexists(sidecar) or sidecar.stat().st_size == 0
        old = b"" if is_new else read_limited(sidecar, MAX_SIDECAR_BYTES, "sidecar")
        try:
            new = self._editor.edited(
                old, Edit(path, file, tags, gains, exposure_ev, self._usual_k, self._area)
            )
        except InputError:
            raise
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{sidecar} is left as it is, since it can't be understood ({error}): "
                "save it again from the editor, or move it away"
            ) from error
        if new != old:
            write_atomically(sidecar, new)
