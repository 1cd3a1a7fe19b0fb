"""The values, enums and control ids of libcamera's Python bindings, as far as picamera2 uses them."""

import os
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from types import SimpleNamespace

StreamRole = Enum("StreamRole", "Raw StillCapture VideoRecording Viewfinder")
Orientation = Enum(
    "Orientation",
    "Rotate0 Rotate0Mirror Rotate180 Rotate180Mirror Rotate90Mirror Rotate270 Rotate270Mirror Rotate90",
)
ControlType = Enum("ControlType", "Bool Integer32 Integer64 Float String Rectangle Size")


@dataclass
class Size:
    width: int = 0
    height: int = 0


@dataclass
class Rectangle:
    x: int = 0
    y: int = 0
    width: int = 0
    height: int = 0


class Transform:
    def __init__(self, other=None, *, hflip=False, vflip=False, transpose=False):
        flips = (other.hflip, other.vflip, other.transpose) if other else (hflip, vflip, transpose)
        self.hflip, self.vflip, self.transpose = map(bool, flips)

    def __str__(self):
        return f"<libcamera.Transform {vars(self)}>"


class ColorSpace:
    YcbcrEncoding = Enum("YcbcrEncoding", "Null Rec601 Rec709")
    Range = Enum("Range", "Full Limited")

    def __init__(self, *values):
        self.primaries, self.transferFunction, self.ycbcrEncoding, self.range = (
            vars(values[0]).values() if len(values) == 1 else values
        )

    def __str__(self):
        return f"<libcamera.ColorSpace {self.primaries}/{self.transferFunction}>"

    @classmethod
    def Raw(cls):
        return cls("Raw", "Linear", cls.YcbcrEncoding.Null, cls.Range.Full)

    @classmethod
    def Sycc(cls):
        return cls("Rec709", "Srgb", cls.YcbcrEncoding.Rec601, cls.Range.Full)

    @classmethod
    def Smpte170m(cls):
        return cls("Smpte170m", "Rec709", cls.YcbcrEncoding.Rec601, cls.Range.Limited)

    @classmethod
    def Rec709(cls):
        return cls("Rec709", "Rec709", cls.YcbcrEncoding.Rec709, cls.Range.Limited)


class PixelFormat(str):
    pass


@dataclass
class SensorConfiguration:
    bit_depth: int = 0
    output_size: Size = field(default_factory=Size)


class FrameMetadata:
    Status = Enum("Status", "Success Error Cancelled Startup")


class FrameBuffer:
    class Plane:
        """Like libcamera's, it owns a duplicate of the descriptor that it is given."""

        _fd = -1

        @property
        def fd(self):
            return self._fd

        @fd.setter
        def fd(self, value):
            self._fd = os.dup(value)

        def __del__(self, close=os.close):
            if self._fd >= 0:
                close(self._fd)

    def __init__(self, planes):
        self.planes = planes
        used = [SimpleNamespace(bytes_used=plane.length) for plane in planes]
        self.metadata = SimpleNamespace(status=FrameMetadata.Status.Success, planes=used)


@dataclass(frozen=True)
class ControlId:
    name: str
    type: ControlType


class Request:
    Status = Enum("Status", "Pending Complete Cancelled")

    def __init__(self, cookie):
        self.cookie, self.buffers = cookie, {}
        self.reuse()

    def add_buffer(self, stream, buffer):
        self.buffers[stream] = buffer

    def reuse(self):
        self.status, self.metadata, self.sent = self.Status.Pending, {}, {}

    def set_control(self, control, value):
        self.sent[control.name] = checked(value)


def checked(value):
    """The real bindings convert numbers, tuples and lists, and nothing else."""
    items = value if isinstance(value, tuple | list) else [value]
    if not all(isinstance(item, int | float | Rectangle) for item in items):
        raise RuntimeError(f"Unable to cast Python instance of type {type(value)} to C++ type")
    return value


def _ids(**names_by_type):
    return {
        name: ControlId(name, ControlType[kind])
        for kind, names in names_by_type.items()
        for name in names.split()
    }


controls = SimpleNamespace(
    **_ids(
        Bool="AeEnable AwbEnable",
        Integer32="AeState AnalogueGainMode AwbMode ColourTemperature ExposureTime ExposureTimeMode "
        "HdrChannel HdrMode NoiseReductionMode SensorBlackLevels",
        Integer64="FrameDuration FrameDurationLimits SensorTimestamp",
        Float="AnalogueGain Brightness ColourCorrectionMatrix ColourGains Contrast DigitalGain "
        "ExposureValue Lux Saturation Sharpness",
        Rectangle="ScalerCrop",
    ),
    AfModeEnum=IntEnum("AfModeEnum", "Manual Auto Continuous", start=0),
    AfSpeedEnum=IntEnum("AfSpeedEnum", "Normal Fast", start=0),
    AwbModeEnum=IntEnum(
        "AwbModeEnum", "Auto Incandescent Tungsten Fluorescent Indoor Daylight Cloudy Custom", start=0
    ),
    HdrModeEnum=IntEnum(
        "HdrModeEnum", "Off MultiExposureUnmerged MultiExposure SingleExposure Night", start=0
    ),
    draft=SimpleNamespace(
        NoiseReductionModeEnum=IntEnum("NoiseReductionModeEnum", "Off Fast HighQuality Minimal ZSL", start=0)
    ),
)
properties = SimpleNamespace(
    **_ids(
        String="Model",
        Integer32="ColorFilterArrangement Location Rotation",
        Size="PixelArraySize",
        Rectangle="PixelArrayActiveAreas ScalerCropMaximum",
    ),
    draft=SimpleNamespace(
        ColorFilterArrangementEnum=IntEnum(
            "ColorFilterArrangementEnum", "RGGB GRBG GBRG BGGR RGB MONO", start=0
        )
    ),
)
