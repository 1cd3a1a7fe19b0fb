"""The stand-in for tests: `from tests.libcamera_stand_in.fixtures import pi`, or `command(...)`."""

import json
import os
import sys
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import msgspec
import pytest

from firmware_bridge.sensor import lookup
from tests.libcamera_stand_in import Module, plug_in

ROOT = Path(__file__).parents[2]


def require_picamera2():
    if "picamera2" not in sys.modules and find_spec("picamera2") is None:
        pytest.skip("needs picamera2: run make setup")


class Pi:
    """A Pi with one IMX708, `module`, until others are plugged in."""

    def __init__(self, platform):
        warnings.filterwarnings("ignore", "setDaemon", DeprecationWarning)  # in picamera2
        self.platform = platform
        self.plug_in(Module(speed=4))

    def plug_in(self, *modules):
        self.module = modules[0] if modules else None
        self.picamera2 = plug_in(self.platform, *modules)
        self.Picamera2 = self.picamera2.Picamera2


@pytest.fixture(params=["vc4", "pisp"])
def pi(request, monkeypatch):
    """Runs the test on a Pi 4 and on a Pi 5, and closes the cameras that it leaves open."""
    require_picamera2()
    monkeypatch.setenv("LIBCAMERA_RPI_TUNING_FILE", "")  # so that the one that picamera2 leaves is removed
    board = Pi(request.param)
    yield board
    for picam2 in list(board.Picamera2._cm.cameras.values()):
        picam2.close()


def command(*arguments):
    """Keyword arguments for subprocess.run or Popen: the stand-in's options, a script or "awb", and its own."""
    require_picamera2()
    args = [sys.executable, "-m", "tests.libcamera_stand_in", *map(str, arguments)]
    return {"args": args, "env": os.environ | {"PYTHONPATH": str(ROOT)}}


def tuning_document(name, platform, folder):
    """A built-in profile as a libcamera tuning file: its path, and its contents."""
    sections = msgspec.to_builtins(lookup.find(name, platform)[1])
    target = sections.pop("target", "bcm2835")
    document = {"version": 2.0, "target": target, "algorithms": [{k: v} for k, v in sections.items()]}
    path = folder / f"{name}.json"
    path.write_text(json.dumps(document))
    return path, document


def wait_until(condition, timeout_s=60):
    """The timeout is long enough for Numba to compile on a busy machine."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return result
