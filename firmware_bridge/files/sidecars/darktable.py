"""White balance, exposure, and for a Pi's file its shading and matrix, as darktable's modules."""

from __future__ import annotations

import math
import struct
from functools import lru_cache
from pathlib import Path

import numpy as np

from firmware_bridge.colour import Floats
from firmware_bridge.files.sidecars.circles import Circle, fit_circles
from firmware_bridge.files.sidecars.darktable_history import OURS, History
from firmware_bridge.files.sidecars.edit import Edit, Editor
from firmware_bridge.sensor.calibration import XYZ_TO_SRGB

_EXPOSURE = 6, struct.pack("<i4fi", 0, 0, 0, 50, -4, 0)  # mode, black, exposure, and three that are unused
_ADAPTATION_AT, _NO_ADAPTATION = 132, 4  # in the colour calibration module
_REC2020_TO_XYZ = np.array([[0.6370, 0.1446, 0.1689], [0.2627, 0.6780, 0.0593], [0, 0.0281, 1.0610]])
_BRIGHTNESS_WITHIN, _COLOUR_WITHIN = 0.05, 0.006


class Darktable(Editor):
    def sidecar_of(self, path: Path) -> Path:
        return path.with_name(f"{path.name}.xmp")

    def edited(self, old: bytes, edit: Edit) -> bytes:
        history, corrected = History(old), edit.own_shading
        masked: list[tuple[bytes, Circle, int | None]] = []
        if (frame := edit.pi_frame) and corrected is None:
            if history.takes_instances:
                shading = frame.shading(edit.file.sensor, edit.usual_k)
                masked, corrected = _as_masks(shading.tobytes(), shading.shape, frame.size)
            else:
                self.notes.add(
                    "some sidecars' order of modules keeps the lens's shading out: choose v3.0 there"
                )
        (red, _, blue), stops = edit.multipliers(corrected)
        history.put("temperature", 3, struct.pack("<4f", red, 1, blue, 1), enabled=1)
        version, exposure = history.parameters("exposure") or _EXPOSURE
        history.put("exposure", version, _exposed(exposure, stops), enabled=1)
        if found := history.parameters("channelmixerrgb"):  # it would balance the picture a second time
            version, mixer = found
            mixer = mixer[:_ADAPTATION_AT] + struct.pack("<i", _NO_ADAPTATION) + mixer[_ADAPTATION_AT + 4 :]
            history.put("channelmixerrgb", version, mixer)
        if frame and history.is_free("channelmixer"):
            history.put("channelmixer", 2, _mixer(edit), enabled=1, multi_name=OURS)
        if masked:
            history.put_masked("exposure", _EXPOSURE[0], masked)
        return bytes(history.xmp)


def _exposed(parameters: bytes, stops: float) -> bytes:
    """In the manual mode, with the same black level."""
    return bytes(4) + parameters[4:8] + struct.pack("<f", stops) + parameters[12:]


@lru_cache(maxsize=4)
def _as_masks(
    table: bytes, shape: tuple[int, ...], size: tuple[int, int]
) -> tuple[list[tuple[bytes, Circle, int | None]], Floats]:
    """Exposures through soft circles that correct a lens's shading, and the gains that they come to."""
    shading, corrected, steps = np.frombuffer(table, np.float32).reshape(shape), np.ones(shape), []
    for channel in (None, 0, 2):
        wanted = shading[..., 1] if channel is None else shading[..., channel] / shading[..., 1]
        circles, product = fit_circles(
            wanted, size, _BRIGHTNESS_WITHIN if channel is None else _COLOUR_WITHIN
        )
        corrected[..., slice(3) if channel is None else [channel]] *= product[..., None]
        steps += [(_exposed(_EXPOSURE[1], math.log2(circle.gain)), circle, channel) for circle in circles]
    return steps, corrected


def _mixer(edit: Edit) -> bytes:
    """From the colours that the file's matrix gives to those of the tuning's, in darktable's working space."""
    assert edit.tags.xyz_to_camera is not None
    to_camera = edit.tags.xyz_to_camera @ np.linalg.inv(XYZ_TO_SRGB)
    change = edit.file.sensor.to_srgb(edit.temperature_k) @ (to_camera / to_camera.sum(axis=1, keepdims=True))
    to_srgb = XYZ_TO_SRGB @ _REC2020_TO_XYZ
    outputs = np.zeros((3, 7), "<f4")  # for each input: hue, saturation, lightness, R, G, B and grey
    outputs[:, 3:6] = np.linalg.solve(to_srgb, change @ to_srgb).T
    return outputs.tobytes() + struct.pack("<i", 1)
