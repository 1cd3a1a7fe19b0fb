"""A stand-in for libcamera, fed by the simulator, under the real picamera2.

In a test, import the fixture `pi` from `tests.libcamera_stand_in.fixtures`. To run a program on it:

    python -m tests.libcamera_stand_in [--platform vc4] [--model imx219] SCRIPT.py|awb [ARGUMENT...]
"""

import os
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from unittest.mock import MagicMock

from tests.libcamera_stand_in.modules import Module

__all__ = ["Module", "plug_in"]


def plug_in(platform, *modules):
    """Make this process a Pi 5 ("pisp") or a Pi 4 ("vc4") with these cameras. Returns picamera2."""
    picamera2 = _install()
    manager = sys.modules["libcamera"].CameraManager
    manager.platform, manager.modules, manager._current = platform, list(modules), lambda: None
    picamera2.Picamera2._cm._cms = None
    picamera2.Picamera2.platform = picamera2.platform._platform = picamera2.Platform[platform.upper()]

    from tests.libcamera_stand_in.encoders import ENCODERS

    for module in (picamera2.encoders, picamera2.picamera2):
        module.H264Encoder, module.MJPEGEncoder = ENCODERS[platform]
    return picamera2


@cache
def _install():
    from tests.libcamera_stand_in import api, camera, configuration

    libcamera = ModuleType("libcamera")
    vars(libcamera).update(
        {name: value for name, value in vars(api).items() if not name.startswith("_")},
        CameraManager=camera.CameraManager,
        Camera=camera.Camera,
        CameraConfiguration=configuration.CameraConfiguration,
        _libcamera=libcamera,
    )
    sys.modules["libcamera"] = libcamera
    # picamera2 imports these for screens, ffmpeg subprocesses and DNG files. Two need a compiler.
    for names in (["kms"], ["prctl"], ["pidng", "pidng.camdefs", "pidng.core"]):
        if find_spec(names[0]) is None:
            sys.modules.update({name: MagicMock() for name in names})

    import picamera2
    from picamera2.allocators import dmaallocator

    # The kernel's part: DMA buffers.
    dmaallocator.DmaHeap = _MemoryHeap
    dmaallocator.fcntl = SimpleNamespace(ioctl=lambda *_: 0)
    return picamera2


class _MemoryHeap:
    def alloc(self, name, size):
        if hasattr(os, "memfd_create"):
            fd = os.memfd_create(name)
        else:  # some builds of Python lack it
            with tempfile.TemporaryFile() as file:
                fd = os.dup(file.fileno())
        os.ftruncate(fd, size)
        return SimpleNamespace(get=lambda: fd, isValid=lambda: True)

    def close(self):
        pass
