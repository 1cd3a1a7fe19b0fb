"""What a DNG's tags say, through tifffile."""

from __future__ import annotations

import logging
import struct
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.errors import InputError
from firmware_bridge.region import Region
from firmware_bridge.sensor.shading import Framing

# The kelvin of each CalibrationIlluminant.
ILLUMINANT_K = {3: 2850, 17: 2850, 24: 3200, 2: 4150, 14: 4150, 23: 5000, 11: 7500, 22: 7500}
ILLUMINANT_K |= dict.fromkeys((1, 4, 9, 18, 20), 5500) | dict.fromkeys((10, 19, 21), 6500)
PRIVATE_MARK, PRIVATE = b"pi-awb\0", struct.Struct("<4d2?")  # then the sensor's area, and both flips
_CFA, _LINEAR_RAW = 32803, 34892  # as a PhotometricInterpretation
_OPCODE_LISTS = (51009, 51022)

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # we name a broken file's fault ourselves


class PlainPixels(NamedTuple):
    """Where a file holds its Bayer pixels as the camera's buffer did: upright, in 16-bit little-endian words."""

    offset: int
    size: tuple[int, int]
    order: str
    black_levels: tuple[float, ...]  # of the four sites of a quad, row by row
    white_level: float


@dataclass(frozen=True)
class Tags:
    model: str = "camera"
    from_pi: bool = False  # then its matrix follows the gains in force, and is no calibration
    xyz_to_camera: Floats | None = None
    calibrations: tuple[tuple[float, Floats], ...] = ()  # each such matrix, with its kelvin
    baseline_ev: float = 0.0  # that editors add
    platform: str | None = None  # the ISP, which only our own files name
    framing: Framing | None = None  # likewise
    time_s: float | None = None
    as_shot: Gains | None = None
    plain: PlainPixels | None = None
    opcodes: tuple[bytes, bytes] = (b"", b"")  # for before and after demosaicing
    order: str | None = None  # of the Bayer pattern at the active area's corner, where opcodes count from
    gain_map: Floats | None = None  # from those, once the pixels' layout is known


def read_tags(path: Path) -> Tags:
    import tifffile

    damaged = InputError(f"{path} is truncated or is not a DNG: copy it from the camera again")
    try:
        with tifffile.TiffFile(path) as file, np.errstate(all="ignore"):
            first = file.pages.first
            pages = [first, *(first.pages or ())]
            end = max(
                sum(piece) for p in pages for piece in zip(p.dataoffsets, p.databytecounts, strict=True)
            )
            tags = _interpret({name: first.tags.valueof(name) for name in _WANTED})
            if raw := next(
                (p for p in pages if p.photometric in (_CFA, _LINEAR_RAW) and not p.is_reduced), None
            ):
                if raw.axes == "SYX":  # which LibRaw would misread
                    raise InputError(
                        f"{path} keeps its colours in separate planes: export it as a linear TIFF"
                    )
                before, after = (bytes(raw.tags.valueof(code, b"")) for code in _OPCODE_LISTS)
                tags = replace(tags, opcodes=(before, after), order=_bayer_order(raw))
            if tags.from_pi and file.byteorder == "<" and first.tags.valueof("Orientation", 1) == 1:
                tags = replace(tags, plain=next(filter(None, map(_plain_pixels, pages)), None))
    except (InputError, PermissionError):
        raise
    except Exception as error:  # a damaged header trips tifffile in many ways
        raise damaged from error
    if end > path.stat().st_size:
        raise damaged
    return tags


def _bayer_order(page: Any) -> str | None:
    pattern = list(page.tags.valueof("CFAPattern", ()))
    return "".join("RGB"[colour] for colour in pattern) if sorted(pattern) == [0, 1, 1, 2] else None


def _plain_pixels(page: Any) -> PlainPixels | None:
    order, black, white = _bayer_order(page), page.tags.get("BlackLevel"), page.tags.get("WhiteLevel")
    is_plain = page.photometric == _CFA and page.bitspersample == 16 and page.is_contiguous
    if (
        not (is_plain and order and black and white)
        or "LinearizationTable" in page.tags
        or "ActiveArea" in page.tags
    ):
        return None
    levels = np.ravel(black.value)
    levels = levels[::2] / levels[1::2] if len(levels) == 2 * black.count else levels  # rationals
    size = page.imagewidth, page.imagelength
    if sum(page.databytecounts) < 2 * size[0] * size[1] or min(size) <= 0:
        return None
    return PlainPixels(page.dataoffsets[0], size, order, tuple(np.resize(levels, 4)), float(white.value))


_WANTED = (
    *("Make", "Model", "Software", "DateTime", "ExifTag", "AsShotNeutral", "AnalogBalance"),
    *("DateTimeOriginal", "BaselineExposure", "DNGPrivateData"),
    *(f"{name}{n}" for name in ("ColorMatrix", "CameraCalibration", "CalibrationIlluminant") for n in (1, 2)),
)


def _interpret(tags: dict[str, Any]) -> Tags:
    def rationals(name: str, default: Any = None) -> Any:
        return np.divide(tags[name][::2], tags[name][1::2]) if tags[name] else default

    matrices = {}
    for n in (1, 2):
        if len(matrix := rationals(f"ColorMatrix{n}", ())) == 9:
            unit = rationals(f"CameraCalibration{n}", np.eye(3)).reshape(3, 3)
            matrix = np.diag(rationals("AnalogBalance", np.ones(3))) @ unit @ matrix.reshape(3, 3)
            matrices[ILLUMINANT_K.get(tags[f"CalibrationIlluminant{n}"], 5500)] = matrix
    neutral = rationals("AsShotNeutral", np.zeros(3))
    time_s = None
    with suppress(TypeError, ValueError):
        stamp = (
            (tags["ExifTag"] or {}).get("DateTimeOriginal") or tags["DateTimeOriginal"] or tags["DateTime"]
        )
        time_s = datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
    framing, private = None, tags["DNGPrivateData"]
    if isinstance(private, bytes) and private.startswith(PRIVATE_MARK):
        *area, hflip, vflip = PRIVATE.unpack_from(private, len(PRIVATE_MARK))
        framing = Framing(Region.checked(area), hflip=hflip, vflip=vflip)
    maker = f"{tags['Make']} {tags['Software']}".lower()
    return Tags(
        model=" ".join(str(tags["Model"] or "camera").split()),
        from_pi=any(word in maker for word in ("raspberry", "pidng", "rpicam", "libcamera")),
        xyz_to_camera=matrices.get(6500, [None, *matrices.values()][-1]),
        calibrations=tuple(matrices.items()),
        baseline_ev=float(np.nan_to_num(rationals("BaselineExposure", [0])[0], posinf=0, neginf=0)),
        platform=next((name for name in ("pisp", "vc4") if f"pi-awb ({name})" in maker), None),
        framing=framing,
        time_s=time_s,
        as_shot=Gains.checked(neutral[1] / neutral[::2]) if len(neutral) == 3 and neutral.min() > 0 else None,
    )
