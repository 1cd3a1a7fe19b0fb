"""RawTherapee's processing profile, with a flat field and a colour profile for a Pi's files."""

from __future__ import annotations

import hashlib
import io
import re
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.files.dng_writing import colour_tags, dng_bytes
from firmware_bridge.files.exif import Exposure, read_exposure
from firmware_bridge.files.sidecars.edit import Edit, Editor
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.calibration import SRGB_TO_D50, XYZ_TO_SRGB
from firmware_bridge.sensor.shading import resample
from firmware_bridge.support.storage import write_atomically

_FOLDER = ".pi-awb"  # beside the shots, and hidden so that a flat field is not taken for one
_NEW = "[Version]\nAppVersion=5.9\nVersion=349\n"
_BLUR = 8
_MARK, _UNSEEN = "SetByPiAwb", 0.01
_D50_TO_PROPHOTO = np.array([[1.3460, -0.2556, -0.0511], [-0.5446, 1.5082, 0.0205], [0, 0, 1.2123]])

# Kelvin, X/Y and Z/Y of the whites that RawTherapee 5.9 was measured to take for its 10° observer, which lie
# over a degree from the CIE's. They are black bodies up to 4000 K, and daylight above.
_WHITES = (
    *((1500, 1.4996, 0.0549), (1750, 1.3840, 0.0983), (2000, 1.2965, 0.1519), (2250, 1.2296, 0.2127)),
    *((2500, 1.1778, 0.2779), (2850, 1.1236, 0.3728), (3200, 1.0847, 0.4680), (3600, 1.0530, 0.5739)),
    *((4000, 1.0305, 0.6744), (4001, 1.0124, 0.6308), (4500, 0.9921, 0.7437), (5000, 0.9788, 0.8497)),
    *((5700, 0.9678, 0.9833), (6500, 0.9612, 1.1145), (8000, 0.9569, 1.3084), (10000, 0.9571, 1.4893)),
    *((14000, 0.9610, 1.7039), (25000, 0.9685, 1.9364)),
)


class RawTherapee(Editor):
    def __init__(self) -> None:
        super().__init__()
        self._lock, self._made = threading.Lock(), dict[object, str]()

    def sidecar_of(self, path: Path) -> Path:
        return path.with_name(f"{path.name}.pp3")

    def edited(self, old: bytes, edit: Edit) -> bytes:
        profile, sensor, corrected = _KeyFile(old), edit.file.sensor, None
        if frame := edit.pi_frame:
            if profile.is_free("Color Management", "InputProfile", "(cameraICC)", "(camera)"):
                name = self._beside(edit, sensor, ".dcp", lambda: _colour_profile(sensor))
                profile.set("Color Management", InputProfile=f"file:{name}", DCPIlluminant=0)
            shading = frame.shading(sensor, edit.usual_k)
            is_own = profile.get("RAW", "FlatFieldAutoSelect") == "true" or not profile.is_free(
                "RAW", "FlatFieldFile"
            )
            if shading.size > 3 and not is_own:
                key = sensor, frame.size, frame.layout.order, frame.framing, frame.black_levels, frame.white
                name = self._beside(edit, key, ".dng", lambda: _flat_field(edit, frame, shading))
                profile.set(
                    "RAW", FlatFieldFile=name, FlatFieldFromMetaData="false", FlatFieldBlurRadius=_BLUR
                )
                profile.set("RAW", FlatFieldBlurType="Area Flatfield")
            corrected = (
                shading / shading[len(shading) // 2, shading.shape[1] // 2]
            )  # it leaves the centre alone
        factors, stops = edit.multipliers(corrected)
        assert edit.tags.xyz_to_camera is not None
        kelvin, green, equal, white = _sliders(np.linalg.solve(edit.tags.xyz_to_camera, 1 / factors))
        reached = 1 / (edit.tags.xyz_to_camera @ white)
        reached /= reached[1]
        self._make_up(profile, edit, factors / reached)
        profile.set(
            "White Balance", Enabled="true", Setting="Custom", Temperature=kelvin, Green=f"{green:.5f}"
        )
        profile.set("White Balance", Equal=f"{equal:g}", TemperatureBias=0, StandardObserver="TEN_DEGREES")
        stops += np.log2(reached.min()) - edit.tags.baseline_ev  # it raises the weakest multiplier to 1
        profile.set("Exposure", Auto="false", Compensation=f"{stops:.4f}")
        return bytes(profile)

    def _make_up(self, profile: _KeyFile, edit: Edit, missing: Floats) -> None:
        """A file's matrix can put a light beyond the sliders' reach. The channel mixer then does the rest."""
        group, is_needed = "Channel Mixer", abs(np.log(missing)).max() > _UNSEEN
        is_ours = profile.get(group, _MARK) == "true"
        if is_needed and not is_ours and profile.get(group, "Enabled") == "true":
            self.notes.add(
                "some lights are beyond RawTherapee's sliders: turn off its channel mixer, and run this again"
            )
        elif is_needed or is_ours:
            to_working = _D50_TO_PROPHOTO @ SRGB_TO_D50 @ edit.file.sensor.to_srgb(edit.temperature_k)
            mixer = np.round(1000 * to_working * missing @ np.linalg.inv(to_working))
            rows = ("".join(f"{term:.0f};" for term in row) for row in mixer)
            values = dict(zip(("Red", "Green", "Blue"), rows, strict=True)) | {_MARK: "true"}
            profile.set(group, Enabled=str(is_needed).lower(), **values)

    def _beside(self, edit: Edit, key: object, suffix: str, make: Callable[[], bytes]) -> str:
        """A file that many shots share. Its name follows from its contents, so it never replaces another's."""
        folder = edit.path.absolute().parent / _FOLDER
        with self._lock:
            if (folder, key) not in self._made:
                data = make()
                write_atomically(path := folder / f"{hashlib.sha256(data).hexdigest()[:16]}{suffix}", data)
                self._made[folder, key] = str(path).replace("\\", "\\\\").replace("\n", "\\n")
            return self._made[folder, key]


def _sliders(xyz: Floats) -> tuple[int, float, float, Floats]:
    """Temperature, tint and the blue/red equaliser nearest to a white, and the XYZ that they stand for."""
    red, green, blue = XYZ_TO_SRGB @ xyz
    kelvins, table = np.round(1e6 / np.linspace(1e6 / 1500, 1e6 / 25000, 4000)), np.array(_WHITES)
    x, z = (np.interp(-1 / kelvins, -1 / table[:, 0], column) for column in table.T[1:])
    equals = np.array([1, 0.9, 0.8, 1.1, 1.25, 1.5])
    shifts = 1 + (1 - equals[:, None]) / 2
    whites = np.stack(np.broadcast_arrays(x * shifts, 1, z / shifts), axis=-1) @ XYZ_TO_SRGB.T
    misses = abs(np.arctan2(whites[..., 2], whites[..., 0]) - np.arctan2(blue, red))
    which = int(np.maximum(misses.min(axis=1), 0.002).argmin())  # the equaliser stays at 1 if that will do
    white = whites[which, best := int(misses[which].argmin())]
    own_green = XYZ_TO_SRGB[1] @ (x[best], 1, z[best])
    tint = float(np.clip(own_green / green * np.hypot(red, blue) / np.hypot(*white[::2]), 0.02, 10))
    white[1] = own_green / tint
    return int(kelvins[best]), tint, float(equals[which]), np.linalg.solve(XYZ_TO_SRGB, white)


def _flat_field(edit: Edit, frame: RawFrame, shading: Floats) -> bytes:
    """What the lens makes of an even field. RawTherapee takes it to have the shot's own levels."""
    (width, height), black = frame.size, frame.black_levels or edit.file.sensor.black_levels
    pixels, field = np.zeros((height, width), "<u2"), 0.9 * shading.min() / shading
    for site, channel, level in zip(frame.layout.sites, (0, 1, 1, 2), black, strict=True):
        plane = pixels[site // 2 :: 2, site % 2 :: 2]
        plane[:] = (level + resample(field[..., channel], plane.shape) * (frame.white - level)).round()
    flat = RawFrame(pixels.view(np.uint8), f"S{frame.layout.order}16", frame.size, black, frame.white)
    source = read_exposure(edit.path)
    return dng_bytes(flat, Sensor.uncalibrated(), Gains(1, 1), Exposure(make=source.make, model=source.model))


def _colour_profile(sensor: Sensor) -> bytes:
    """A DCP, which is a TIFF's directory under another mark."""
    import tifffile

    data, tags = io.BytesIO(), [(50708, "s", 0, sensor.name.encode()), *colour_tags(sensor)]
    tifffile.imwrite(
        data, np.zeros((1, 1), np.uint8), byteorder="<", extratags=[(*tag, True) for tag in tags]
    )
    return b"IIRC" + data.getvalue()[4:]


class _KeyFile:
    """Lines that we don't set stay as they are, comments included."""

    def __init__(self, data: bytes) -> None:
        text = data.decode("utf-8-sig", "surrogateescape")
        text = text if text.strip() else _NEW
        if "\0" in text or not re.search(r"(?:^|[\r\n])[ \t]*\[.+\]", text):
            raise ValueError("it is not a processing profile in UTF-8")
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._lines = re.split(r"\r\n|\r|\n", text.rstrip("\r\n"))

    def get(self, group: str, key: str) -> str:
        return next(
            (self._lines[n].partition("=")[2].strip() for n in reversed(self._places(group, key))), ""
        )

    def is_free(self, group: str, key: str, *defaults: str) -> bool:
        """Whether it names no file of the user's own."""
        value = self.get(group, key)
        return value in ("", *defaults) or _FOLDER in re.split(r"[\\/:]", value)

    def set(self, group: str, **values: object) -> None:
        if f"[{group}]" not in map(str.strip, self._lines):
            self._lines += ["", f"[{group}]"]
        for key, value in values.items():
            if not (places := self._places(group, key)):
                places = [[line.strip() for line in self._lines].index(f"[{group}]") + 1]
                self._lines.insert(places[0], "")
            for place in places:
                self._lines[place] = f"{key}={value}"

    def __bytes__(self) -> bytes:
        return self._newline.join([*self._lines, ""]).encode(errors="surrogateescape")

    def _places(self, group: str, key: str) -> list[int]:
        places, heading = [], ""
        for number, line in enumerate(map(str.strip, self._lines)):
            heading = line if line.startswith("[") else heading
            if heading == f"[{group}]" and line.partition("=")[0].strip() == key:
                places.append(number)
        return places
