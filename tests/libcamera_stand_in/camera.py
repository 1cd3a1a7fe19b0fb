"""libcamera's CameraManager and Camera: ownership, the queue of requests, and the thread that fills them."""

import os
import threading
import time
import weakref
from collections import deque
from types import SimpleNamespace
from typing import ClassVar

from tests.libcamera_stand_in.api import Rectangle, Request, Size, checked, controls, properties
from tests.libcamera_stand_in.configuration import CameraConfiguration
from tests.libcamera_stand_in.pipeline import Pipeline


class CameraManager:
    """Like the real one, it lives while someone holds it, and finds cameras and tunings when it starts."""

    version = "v0.7.1 (stand-in)"
    platform = "pisp"
    modules: ClassVar[list] = []
    _current = staticmethod(lambda: None)

    @classmethod
    def singleton(cls):
        manager = cls._current() or cls()
        cls._current = weakref.ref(manager)
        return manager

    def __init__(self):
        self.event_fd = os.eventfd(0, os.EFD_NONBLOCK)
        weakref.finalize(self, os.close, self.event_fd).atexit = False
        self._ready = deque()
        self.cameras = [
            Camera(module, port, self.platform, self._ready, self.event_fd, self.version)
            for port, module in enumerate(self.modules)
        ]

    def get_ready_requests(self):
        os.eventfd_write(self.event_fd, 1)  # so that the read can't fail
        os.eventfd_read(self.event_fd)
        return [self._ready.popleft() for _ in range(len(self._ready))]


class Camera:
    def __init__(self, module, port, platform, ready, event_fd, version):
        self._module, self._platform, self._ready, self._event_fd = module, platform, ready, event_fd
        bus = "usb" if module.kind == "usb" else "i2c"
        self.id = f"/base/{platform}/{bus}@{9 - port}/{module.model.split('_')[0]}@1a"
        self.pipeline = Pipeline(module, platform, os.environ.get("LIBCAMERA_RPI_TUNING_FILE"), version)
        self._mode = module.chip.modes[-1]
        self._queue, self._changed, self._thread = deque(), threading.Condition(), None

    @property
    def properties(self):
        module, (*_, width, height) = self._module, self._module.chip.modes[-1].covers
        values = {"Model": module.announced, "Location": 2, "PixelArraySize": Size(width, height)}
        if module.kind != "usb":
            arrangements = properties.draft.ColorFilterArrangementEnum
            values |= {
                "Rotation": module.chip.rotation,
                "ColorFilterArrangement": arrangements[
                    "MONO" if module.kind == "mono" else module.chip.order
                ],
                "PixelArrayActiveAreas": (Rectangle(16, 24, width, height),),
                "ScalerCropMaximum": Rectangle(*self._mode.covers),
            }
        return {getattr(properties, name): value for name, value in values.items()}

    @property
    def controls(self):
        covers = Rectangle(*self._mode.covers)
        ranges = {"Brightness": (-1.0, 1.0, 0.0), "Contrast": (0.0, 32.0, 1.0), "Sharpness": (0.0, 16.0, 1.0)}
        if self._module.kind != "usb":
            ranges |= {
                "AeEnable": (False, True, True),
                "AnalogueGain": (1.0, 16.0, 1.0),
                "ExposureTime": (26, 112_000_000, 20000),
                "ExposureValue": (-8.0, 8.0, 0.0),
                "FrameDurationLimits": (round(1e6 / self._mode.fps), 112_000_000, 33333),
                "HdrMode": (0, 4, 0),
                "NoiseReductionMode": (0, 4, 0),
                "ScalerCrop": (Rectangle(covers.x, covers.y, 64, 64), covers, covers),
            }
        if self._module.kind == "colour":
            ranges |= {
                "AwbEnable": (False, True, None),
                "AwbMode": (0, 7, 0),
                "ColourCorrectionMatrix": (0.0, 8.0, None),
                "ColourGains": (0.0, 32.0, None),
                "ColourTemperature": (100, 100000, None),
                "Saturation": (0.0, 32.0, 1.0),
            }
        return {
            getattr(controls, name): SimpleNamespace(min=low, max=high, default=default)
            for name, (low, high, default) in ranges.items()
        }

    def acquire(self):
        if self._module.busy:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        self._module.busy = True

    def release(self):
        self._module.busy = False

    def generate_configuration(self, roles):
        return CameraConfiguration(roles, self._module, self._platform)

    def configure(self, configuration):
        self._mode = configuration.mode
        self.pipeline.configure(configuration)

    def create_request(self, cookie=0):
        return Request(cookie)

    def queue_request(self, request):
        with self._changed:
            self._queue.append(request)
            self._changed.notify()

    def start(self, sent):
        self.pipeline.start({control.name: checked(value) for control, value in sent.items()})
        self._queue.clear()
        self._running = True
        self._thread = threading.Thread(target=self._run, name="stand-in-camera", daemon=True)
        self._thread.start()

    def stop(self):
        with self._changed:
            self._running = False
            self._changed.notify()
        self._thread.join()
        self._queue.clear()

    def _run(self):
        due = time.monotonic()
        while True:
            due = max(due + self.pipeline.frame_duration_us / 1e6 / self._module.speed, time.monotonic())
            with self._changed:
                self._changed.wait_for(lambda: not self._running, due - time.monotonic())
                self._changed.wait_for(lambda: self._queue or not self._running)
                if not self._running:
                    return
                if self._module.stalled:
                    continue
                if self.pipeline.drops_frame():
                    continue
                request = self._queue.popleft()
            self.pipeline.fill(request)
            request.metadata[controls.SensorTimestamp] = round((1000 + self.pipeline.time_s) * 1e9)
            request.status = Request.Status.Complete
            self._ready.append(request)
            os.eventfd_write(self._event_fd, 1)
