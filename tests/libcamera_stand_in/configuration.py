"""How the Pi's pipelines adjust a requested configuration."""

import re
from enum import Enum
from types import SimpleNamespace

from firmware_bridge.frames.formats import parse_format
from tests.libcamera_stand_in.api import ColorSpace, Orientation, PixelFormat, Size, StreamRole

_FLIPS = {
    Orientation.Rotate0: (False, False),
    Orientation.Rotate0Mirror: (True, False),
    Orientation.Rotate180Mirror: (False, True),
    Orientation.Rotate180: (True, True),
}
PIXEL_BYTES = {"XBGR8888": 4, "XRGB8888": 4, "BGR888": 3, "RGB888": 3, "YUV420": 1, "YUYV": 2}


class StreamConfiguration:
    def __init__(self, role, module):
        self.role, self.stream = role, object()
        self.size, self.pixel_format, self.color_space = (
            Size(800, 600),
            PixelFormat("XRGB8888"),
            ColorSpace.Sycc(),
        )
        self.stride = self.frame_size = self.buffer_count = 0
        sizes = {}
        for mode in module.chip.modes:
            sizes.setdefault(_sensor_format(module, mode.bits), []).append(Size(*mode.size))
        self.formats = SimpleNamespace(pixel_formats=list(sizes), sizes=sizes.get)


class CameraConfiguration:
    Status = Enum("Status", "Valid Adjusted Invalid")

    def __init__(self, roles, module, platform):
        self._module, self._platform = module, platform
        self._streams = [StreamConfiguration(role, module) for role in roles]
        self.orientation, self.sensor_config = Orientation.Rotate0, None

    def __iter__(self):
        return iter(self._streams)

    def at(self, index):
        return self._streams[index]

    @property
    def mode(self):
        modes, wanted = self._module.chip.modes, self.sensor_config
        chosen = wanted and ((wanted.output_size.width, wanted.output_size.height), wanted.bit_depth)
        return next((mode for mode in modes if mode[:2] == chosen), modes[-1])

    @property
    def flips(self):
        """The application's, which are all that libcamera's algorithms hear of."""
        return _FLIPS[self.orientation]

    @property
    def sensor_flips(self):
        return tuple(flip != (self._module.chip.rotation == 180) for flip in self.flips)

    @property
    def order(self):
        hflip, vflip = self.sensor_flips
        return "".join(self._module.chip.order[site ^ hflip ^ 2 * vflip] for site in range(4))

    def validate(self):
        for stream in self._streams:
            if stream.role == StreamRole.Raw:
                stream.size = Size(*self.mode.size)
                stream.pixel_format = PixelFormat(self._raw_format(stream.pixel_format))
                mono = self._module.kind == "mono"
                row_bytes = parse_format("SRGGB16" if mono else stream.pixel_format).row_bytes(
                    stream.size.width
                )
            else:
                row_bytes = stream.size.width * PIXEL_BYTES[stream.pixel_format]
            stream.stride = row_bytes + -row_bytes % (32 if self._platform == "vc4" else 64)
            stream.frame_size = (
                stream.stride * stream.size.height * (3 if stream.pixel_format == "YUV420" else 2) // 2
            )
        return self.Status.Adjusted

    def _raw_format(self, requested):
        if self._module.kind == "mono":
            return "R16" if self._platform == "pisp" else "R10"
        packed = re.search("CSI2P|COMP1", requested)
        if self._platform == "pisp":
            return f"{self.order}_PISP_COMP1" if packed else f"S{self.order}16"
        return f"S{self.order}{self.mode.bits}" + ("_CSI2P" if packed and self.mode.bits > 8 else "")


def _sensor_format(module, bits):
    colour = f"S{module.chip.order}{bits}" + ("_CSI2P" if bits > 8 else "")
    return PixelFormat({"colour": colour, "mono": f"R{bits}_CSI2P", "usb": "YUYV"}[module.kind])
