"""When and how a picture was taken, into EXIF and out of it."""

from __future__ import annotations

import math
import warnings
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import IFDRational

from firmware_bridge.colour import Gains

SOFTWARE = "pi-awb"
TIME_FORMAT = "%Y:%m:%d %H:%M:%S"


class Exposure(NamedTuple):
    """Whatever is unknown is None."""

    taken: datetime | None = None
    duration_s: float | None = None
    iso: float | None = None
    f_number: float | None = None
    make: str | None = None
    model: str | None = None

    @property
    def stops(self) -> float:
        """It rises by 1 when the camera's settings double a picture's brightness. NaN if they are unknown."""
        if not self.duration_s:
            return math.nan
        return math.log2(self.duration_s * (self.iso or 100) / (self.f_number or 1) ** 2)

    def tags(self) -> tuple[dict[int, Any], dict[int, Any]]:
        """Those of the main directory, and those of the EXIF directory."""
        stamp, offset = (self.taken and self.taken.strftime(form) for form in (TIME_FORMAT, "%z"))
        main = {Base.Make: self.make, Base.Model: self.model, Base.Software: SOFTWARE, Base.DateTime: stamp}
        details = {
            Base.DateTimeOriginal: stamp,
            Base.OffsetTimeOriginal: offset and f"{offset[:3]}:{offset[3:5]}",
            Base.SubsecTimeOriginal: self.taken and self.taken.microsecond and f"{self.taken:%f}"[:3],
            Base.ExposureTime: self.duration_s and _rational(self.duration_s),
            Base.FNumber: self.f_number and _rational(self.f_number),
            Base.ISOSpeedRatings: self.iso and min(round(self.iso), 65535),
        }
        return {int(k): v for k, v in main.items() if v}, {int(k): v for k, v in details.items() if v}


def balance_in_words(gains: Gains | None, temperature_k: float | None) -> str:
    """EXIF has no field for either.

    >>> balance_in_words(Gains(2, 1.5), 5012.3)
    'ColourGains=2.0000,1.5000 ColourTemperature=5012'
    """
    words = [f"ColourGains={gains.red:.4f},{gains.blue:.4f}"] if gains else []
    return " ".join(words + ([f"ColourTemperature={temperature_k:.0f}"] if temperature_k else []))


def exif_bytes(exposure: Exposure, gains: Gains | None, temperature_k: float | None) -> bytes:
    exif, (main, details) = Image.Exif(), exposure.tags()
    if words := balance_in_words(gains, temperature_k):
        main[Base.ImageDescription], details[Base.UserComment] = words, b"ASCII\0\0\0" + words.encode()
    exif.update(main | {IFD.Exif: details | {Base.ExifVersion: b"0231", Base.ColorSpace: 1}})
    return exif.tobytes()


def read_exposure(path: Path) -> Exposure:
    """From a JPEG, or a file that is laid out as a TIFF, as most raw files are. Damaged tags count as none."""
    tags: dict[int, Any] = {}
    with path.open("rb") as file, suppress(Exception):  # Pillow fails in many ways
        exif, is_jpeg = Image.Exif(), file.read(2) == b"\xff\xd8"
        file.seek(0)
        if is_jpeg:
            exif = Image.open(file).getexif()
        else:
            exif.load_from_fp(file)
        tags = {code: exif[code] for code in _READ if code in exif}
        tags |= exif.get_ifd(IFD.Exif)
    taken = None
    with suppress(ValueError):
        stamp = _text(tags.get(Base.DateTimeOriginal) or tags.get(Base.DateTime))
        taken = datetime.strptime(stamp, TIME_FORMAT)
        taken = taken.replace(microsecond=int(_text(tags.get(Base.SubsecTimeOriginal)).ljust(6, "0")[:6]))
        taken = taken.replace(tzinfo=datetime.strptime(_text(tags.get(Base.OffsetTimeOriginal)), "%z").tzinfo)
    duration_s, iso, f_number = (_number(tags.get(code)) for code in _READ[:3])
    return Exposure(taken, duration_s, iso, f_number, *(_text(tags.get(code)) or None for code in _READ[3:5]))


_READ = (
    *(Base.ExposureTime, Base.ISOSpeedRatings, Base.FNumber, Base.Make, Base.Model),
    *(Base.DateTime, Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal),
)

warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # of damaged tags


def _text(value: object) -> str:
    return value.strip("\0 ")[:200] if isinstance(value, str) else ""


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, IndexError, ZeroDivisionError):
        number = float(value[0] if isinstance(value, tuple) else value)
        return number if 1e-7 < number < 1e7 else None
    return None


def _rational(value: float) -> IFDRational:
    return IFDRational(Fraction(value).limit_denominator(min(10**6, int(2**31 / value))))
