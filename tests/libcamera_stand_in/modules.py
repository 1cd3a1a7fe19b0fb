"""The camera modules that can be plugged in, with their real sensor modes."""

from dataclasses import dataclass
from typing import NamedTuple


class SensorMode(NamedTuple):
    size: tuple
    bits: int
    fps: float
    covers: tuple  # x, y, width, height on the full sensor


class Chip(NamedTuple):
    order: str  # without flips
    rotation: int
    modes: list  # the last is the whole sensor


CHIPS = {
    "imx708": Chip(
        "RGGB",
        180,
        [
            SensorMode((1536, 864), 10, 120.13, (768, 432, 3072, 1728)),
            SensorMode((2304, 1296), 10, 56.03, (0, 0, 4608, 2592)),
            SensorMode((4608, 2592), 10, 14.35, (0, 0, 4608, 2592)),
        ],
    ),
    "imx219": Chip(
        "RGGB",
        180,
        [
            SensorMode((640, 480), 10, 103.33, (1000, 752, 1280, 960)),
            SensorMode((1640, 1232), 8, 41.85, (0, 0, 3280, 2464)),
            SensorMode((1640, 1232), 10, 41.85, (0, 0, 3280, 2464)),
            SensorMode((1920, 1080), 10, 47.57, (680, 692, 1920, 1080)),
            SensorMode((3280, 2464), 10, 21.19, (0, 0, 3280, 2464)),
        ],
    ),
    "imx477": Chip(
        "RGGB",
        180,
        [
            SensorMode((1332, 990), 10, 120.05, (696, 528, 2664, 1980)),
            SensorMode((2028, 1080), 12, 50.03, (0, 440, 4056, 2160)),
            SensorMode((2028, 1520), 12, 40.01, (0, 0, 4056, 3040)),
            SensorMode((4056, 3040), 12, 10.0, (0, 0, 4056, 3040)),
        ],
    ),
    "ov5647": Chip(
        "GBRG",
        0,
        [
            SensorMode((640, 480), 10, 58.92, (16, 0, 2560, 1920)),
            SensorMode((1296, 972), 10, 46.34, (0, 0, 2592, 1944)),
            SensorMode((1920, 1080), 10, 32.81, (348, 434, 1928, 1080)),
            SensorMode((2592, 1944), 10, 15.63, (0, 0, 2592, 1944)),
        ],
    ),
    "imx296": Chip("RGGB", 180, [SensorMode((1456, 1088), 10, 60.38, (0, 0, 1456, 1088))]),
}
SENSOR_HDR_MODE = SensorMode((2304, 1296), 10, 30.01, (0, 0, 4608, 2592))


@dataclass
class Module:
    """A camera on a port. Tests may change the fields from `light` on while it runs."""

    model: str = "imx708"
    kind: str = "colour"  # or "mono", or "usb"
    sensor_hdr: bool = False
    speed: float = 1.0  # how much faster than real time its clock runs
    light: object = "tungsten"  # as Studio.view takes them
    scene: object = "temple"  # it has a grey card
    world: object = None  # from seconds to a View; takes the place of scene and light
    lift: tuple = (1.017, 1.012)  # of red and blue, while the tuning's shading is adaptive
    busy: bool = False  # another process has it
    stalled: bool = False
    extra_delay_frames: int = 0  # before colour controls apply, beyond picamera2's own queue
    controls_to_lose: int = 0  # how many of the next requests with colour controls lose them

    @property
    def announced(self):
        """Only the IMX708 says that it has no infrared filter."""
        return self.model if self.model.startswith("imx708") else self.model.removesuffix("_noir")

    @property
    def chip(self):
        chip = CHIPS[self.model.split("_")[0]]
        return chip._replace(modes=[SENSOR_HDR_MODE]) if self.sensor_hdr else chip
