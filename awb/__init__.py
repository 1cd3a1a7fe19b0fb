"""Automatic white balance for Raspberry Pi cameras.

Names load on first use, so that the command line can answer without starting Numba.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from awb.control.controller import Controller as Controller
    from awb.control.settings import Settings as Settings
    from awb.control.status import State as State
    from awb.control.status import Status as Status
    from awb.estimation.estimate import Estimate as Estimate
    from awb.estimation.estimator import Estimator as Estimator
    from awb.live.balance import Balance as Balance
    from awb.live.balance import attach as attach
    from firmware_bridge.colour import Gains as Gains
    from firmware_bridge.colour import Illuminant as Illuminant
    from firmware_bridge.errors import AwbError as AwbError
    from firmware_bridge.errors import CameraError as CameraError
    from firmware_bridge.errors import InputError as InputError
    from firmware_bridge.frames.raw import RawFrame as RawFrame
    from firmware_bridge.region import Region as Region
    from firmware_bridge.sensor import Sensor as Sensor

# ONNX Runtime sends usage reports to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"

_HOMES = {
    "awb.live.balance": ("Balance", "attach"),
    "awb.control.controller": ("Controller",),
    "awb.estimation.estimate": ("Estimate",),
    "awb.estimation.estimator": ("Estimator",),
    "awb.control.settings": ("Settings",),
    "awb.control.status": ("State", "Status"),
    "firmware_bridge.colour": ("Gains", "Illuminant"),
    "firmware_bridge.errors": ("AwbError", "CameraError", "InputError"),
    "firmware_bridge.frames.raw": ("RawFrame",),
    "firmware_bridge.region": ("Region",),
    "firmware_bridge.sensor": ("Sensor",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(home), name))
    raise AttributeError(f"module 'awb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
