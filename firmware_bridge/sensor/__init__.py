"""A sensor's calibration: its tuning, its lens shading, and what white looks like to it under each light."""

from firmware_bridge.sensor.calibration import REFERENCE_K, Sensor

__all__ = ["REFERENCE_K", "Sensor"]
