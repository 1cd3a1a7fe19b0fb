"""Cameras and their facts: raw frames, sensor calibration, the Pi camera and its stand-ins."""
