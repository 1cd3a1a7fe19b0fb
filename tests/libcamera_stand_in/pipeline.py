"""From controls to pixels and metadata, by way of the simulator.

Frames have their real sizes. To be quick, a small one is simulated and its pixels are repeated.
"""

import mmap
from collections import deque
from dataclasses import astuple, replace
from functools import cache, lru_cache

import numpy as np

from firmware_bridge.colour import Gains, Illuminant
from firmware_bridge.frames.formats import RUN_BYTES, RUN_PIXELS
from firmware_bridge.region import Region
from firmware_bridge.sensor import Sensor, lookup
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.isp import VirtualIsp
from firmware_bridge.simulator.scenes import Studio
from tests.libcamera_stand_in.api import Rectangle, StreamRole, controls
from tests.libcamera_stand_in.configuration import PIXEL_BYTES

_SIMULATED_SIZE = (512, 192)
_PICTURE_SIZE = (160, 96)  # any narrower would be made from only some of the pixels, and be a little off
_COLOUR_CONTROLS = ("AwbEnable", "ColourGains", "ColourTemperature")
_AE_FRAMES = 3
_SHORT, _LONG = 1, 3


@cache
def named_sensor(name, platform):
    return Sensor.tuned(name, lookup.built_in(name, platform), f"built-in profile {platform}/{name}")


@lru_cache(maxsize=32)
def lit_scene(sensor, scene, light):
    return Studio(sensor).view(scene, light, card=True)


class Pipeline:
    def __init__(self, module, platform, tuning_file, version):
        self._module, self._is_bookworm = module, version.startswith("v0.5")
        tuning_file = tuning_file or lookup.installed_tuning(module.announced, platform)
        self.sensor = (
            Sensor.from_tuning(tuning_file) if tuning_file else named_sensor(module.announced, platform)
        )
        self._optics = named_sensor(module.model, platform)  # what it really is, whatever the tuning says
        self.isp, self._imager = VirtualIsp(self.sensor), Imager(self._optics)
        self._settings, self._late = {}, deque()
        self.frames, self.time_s = 0, 0.0
        self.dropped, self._to_drop = 0, None  # frames that the first start keeps back

    @property
    def view(self):
        module = self._module
        return (
            module.world(self.time_s) if module.world else lit_scene(self._optics, module.scene, module.light)
        )

    @property
    def lift(self):
        return self._module.lift if self.sensor.tuning.alsc.adaptive else (1.0, 1.0)

    @property
    def light(self):
        """As it reaches the colour gains, which must cancel the shading's lift as well."""
        return Illuminant.from_rgb(np.multiply(self.view.light, (self.lift[0], 1, self.lift[1])))

    def configure(self, configuration):
        self._configuration = configuration
        x, y, width, height = configuration.mode.covers
        size = configuration.at(0).size
        fit = min(width / size.width, height / size.height)
        crop_width, crop_height = round(size.width * fit), round(size.height * fit)
        left, top = x + (width - crop_width) // 2, y + (height - crop_height) // 2
        self._settings["ScalerCrop"] = Rectangle(left, top, crop_width, crop_height)

    def start(self, sent):
        self._late.clear()
        self._apply(sent)
        if self._to_drop is None:
            is_fixed = self._settings.get("ExposureTime") and self._settings.get("AnalogueGain")
            self._to_drop = 7 if not is_fixed else 4 if self.isp.automatic else 0
        else:
            self._to_drop = 0

    def drops_frame(self):
        if not self._to_drop:
            return False
        self._to_drop, self.dropped = self._to_drop - 1, self.dropped + 1
        self.time_s += self.frame_duration_us / 1e6
        if not self._to_drop:  # the stock white balance has had them to look at
            self.isp.process(self._imager.expose(self.view, self._mode()), self.view.lux)
        return True

    @property
    def frame_duration_us(self):
        shortest, longest = self._settings.get("FrameDurationLimits", (0, 1e9))
        wanted = max(self._settings.get("ExposureTime", 0), 33333)
        return round(max(min(max(wanted, shortest), longest), 1e6 / self._configuration.mode.fps))

    def fill(self, request):
        self._receive(request.sent)
        self.frames += 1
        self.time_s += self.frame_duration_us / 1e6
        view, hdr_channel = self.view, 0
        if self._settings.get("HdrMode") in (1, 2):
            hdr_channel = (_SHORT, _LONG)[self.frames % 2]
            view = replace(view, exposure=view.exposure * (0.5 if hdr_channel == _SHORT else 4))
        raw, kelvin = self._imager.expose(view, self._mode()), self.isp.temperature_k
        gains = self.isp.process(raw, view.lux)
        lifted = replace(raw, lift=self.lift)
        is_binned = self._module.model.startswith("imx708") and self._configuration.mode.size[0] <= 2304
        for stream in self._configuration:
            with mmap.mmap(request.buffers[stream.stream].planes[0].fd, stream.frame_size) as memory:
                if stream.role == StreamRole.Raw:
                    _write_raw(raw, stream, memory)
                else:
                    _write_picture(self.isp.picture(lifted, gains, _PICTURE_SIZE), stream, memory)
        metadata = {
            "FrameDuration": self.frame_duration_us,
            "ExposureTime": self._settings.get("ExposureTime") or 20000,
            "AnalogueGain": view.gain,
            "DigitalGain": 1.0,
            "AeState": 1 if self.frames <= _AE_FRAMES else 2,
            "Lux": view.lux and view.lux * (2 if is_binned and self._is_bookworm else 1),
            "ColourGains": tuple(np.float32(gains).tolist()),
            "ColourTemperature": round(kelvin),
            "ColourCorrectionMatrix": tuple(self.sensor.to_srgb(kelvin).ravel().tolist()),
            "SensorBlackLevels": (int(self.sensor.black_level),) * 4,
            "ScalerCrop": self._settings["ScalerCrop"],
            "HdrChannel": hdr_channel or None,
        }
        request.metadata = {getattr(controls, k): v for k, v in metadata.items() if v is not None}

    def _receive(self, sent):
        colour = {name: sent.pop(name) for name in _COLOUR_CONTROLS if name in sent}
        self._apply(sent)
        if colour and self._module.controls_to_lose:
            self._module.controls_to_lose -= 1
        elif colour:
            self._late.append((self.frames + self._module.extra_delay_frames, colour))
        while self._late and self._late[0][0] <= self.frames:
            self._apply(self._late.popleft()[1])

    def _apply(self, sent):
        self._settings |= sent
        if "AwbEnable" in sent:
            self.isp.automatic = sent["AwbEnable"]
        if "ColourGains" in sent:
            self.isp.set_gains(Gains(*sent["ColourGains"]))
        if "ColourTemperature" in sent:
            self.isp.set_gains(self.sensor.illuminant_at(sent["ColourTemperature"]).gains)

    def _mode(self):
        configuration, chip = self._configuration, self._module.chip
        x, y, width, height = configuration.mode.covers
        *_, full_width, full_height = chip.modes[-1].covers
        left, top, crop_width, crop_height = astuple(self._settings["ScalerCrop"])
        crop_width, crop_height = min(crop_width, width), min(crop_height, height)
        left, top = np.clip(left - x, 0, width - crop_width), np.clip(top - y, 0, height - crop_height)
        raw = [stream.pixel_format for stream in configuration if stream.role == StreamRole.Raw]
        return Mode(
            _SIMULATED_SIZE,
            raw[0] if raw and self._module.kind == "colour" else f"S{configuration.order}16",
            Region(x / full_width, y / full_height, width / full_width, height / full_height),
            Region(left / width, top / height, crop_width / width, crop_height / height),
            *configuration.flips,
            configuration.mode.bits,
        )


def _spread(known, wanted):
    return ((np.arange(wanted) + 0.5) * known / wanted).astype(int)


def _write_raw(raw, stream, memory):
    """Every packing stores runs of eight pixels whole, so runs and pairs of rows can be repeated."""
    (width, height), run_bytes = raw.size, RUN_BYTES[raw.layout.packing]
    runs = raw.buffer[:, : width // RUN_PIXELS * run_bytes].reshape(height, -1, run_bytes)
    wide = runs.take(_spread(width // RUN_PIXELS, -(-stream.size.width // RUN_PIXELS)), axis=1).reshape(
        height, -1
    )
    rows = np.zeros((height, stream.stride), np.uint8)
    rows[:, : wide.shape[1]] = wide[:, : stream.stride]
    pairs = np.frombuffer(memory, np.uint8).reshape(-1, 2 * stream.stride)
    rows.reshape(height // 2, -1).take(_spread(height // 2, len(pairs)), axis=0, out=pairs, mode="clip")


def _ycbcr(pixels, space):
    weights = (0.2126, 0.7152, 0.0722) if space.ycbcrEncoding.name == "Rec709" else (0.299, 0.587, 0.114)
    luma = pixels @ weights
    blue, red = ((pixels[..., channel] - luma) / (2 - 2 * weights[channel]) for channel in (2, 0))
    scale, black = (np.array([219, 224, 224]) / 255, 16) if space.range.name == "Limited" else (1, 0)
    return (np.dstack([luma, blue, red]) * scale + (black, 128, 128)).round().clip(0, 255).astype(np.uint8)


def _write_picture(pixels, stream, memory):
    width, height, name = stream.size.width, stream.size.height, stream.pixel_format
    if name == "YUV420":
        y, u, v = np.split(_ycbcr(pixels, stream.color_space), 3, axis=-1)
        planes = [(y, 1), (u, 2), (v, 2)]
    else:
        ordered = pixels if "BGR" in name else pixels[..., ::-1]
        planes = [(np.pad(ordered, ((0, 0), (0, 0), (0, PIXEL_BYTES[name] - 3)), constant_values=255), 1)]
    rest = np.frombuffer(memory, np.uint8)
    for plane, shrink in planes:
        wide = plane.take(_spread(plane.shape[1], width // shrink), axis=1).reshape(len(plane), -1)
        rows = np.pad(wide, ((0, 0), (0, stream.stride // shrink - wide.shape[1])))
        out, rest = np.split(rest, [rows.shape[1] * (height // shrink)])
        rows.take(
            _spread(len(rows), height // shrink), axis=0, out=out.reshape(-1, rows.shape[1]), mode="clip"
        )
