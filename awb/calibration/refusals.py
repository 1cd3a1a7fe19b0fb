"""Fields that would make a wrong table, each refused with its cure."""

from __future__ import annotations

import numpy as np

from awb.calibration.blemishes import UNLIT, Mask, blurred, grown, without_specks
from awb.calibration.views import View
from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError
from firmware_bridge.region import Region

MIN_CELLS = 24

_MAX_CLIPPED = 0.01  # of the cells
_MIN_LEVELS = (0.012, 0.04)  # of white, in the field's weakest and strongest channel
_MIN_LIT = 0.08  # of the picture
_MAX_SPECKS = 0.35  # of the lit cells, fringes included
_MAX_GRAIN = 0.03  # from cell to cell, in log brightness
_MAX_BLOTCHES = (
    0.06  # what no lens explains, in log brightness or log-chroma, in the worst hundredth of a field
)
_MAX_TILT, _MAX_PLAIN_TILT = 1.9, 1.3  # from one side to the other: with a bright middle, and without one


def check_exposure(view: View) -> None:
    if view.framing is None:
        raise InputError(
            "this picture no longer has the lens's shading in it: give a raw file, such as a DNG"
        )
    if min(view.clipped.shape) < MIN_CELLS:
        raise InputError(f"the field is too small: give one that is {2 * MIN_CELLS} pixels or more each way")
    if np.mean(view.clipped > 0.05) > _MAX_CLIPPED:
        raise InputError(
            "the field is clipped: lower the exposure or dim the lamp, until it looks light grey"
        )
    levels = np.percentile(view.cells[::2, ::2], 90, axis=(0, 1))
    if levels.max() < _MIN_LEVELS[1]:
        raise InputError("the field is too dark: raise the exposure or the lamp, until it looks light grey")
    if levels.min() < _MIN_LEVELS[0]:
        colour = ("red", "green", "blue")[levels.argmin()]
        raise InputError(f"the field is too dark in {colour}: raise the exposure, or use a whiter lamp")


def check_size(lit: Mask) -> None:
    if lit.mean() < _MIN_LIT:
        raise InputError("too little of the picture is lit: fill it with a blank field")


def check_texture(usable: Mask, lit: Mask, grain: float) -> None:
    """`grain` is by how much neighbouring cells differ beyond their noise."""
    if usable.sum() < (1 - _MAX_SPECKS) * lit.sum() or grain > _MAX_GRAIN:
        raise InputError(
            "the field is textured, or uneven with sharp edges: fill the picture with something blank and clean, "
            "and defocus or lay a diffuser over the lens"
        )


def check_surround(brightness: Floats, lit: Mask) -> None:
    """Only the round image of an eyepiece or a fisheye may leave a part of the picture dark."""
    rim, far = grown(~lit, 1) & lit, ~grown(lit, max(lit.shape) // 16)
    is_black = not far.any() or np.median(brightness[far]) < 0.7 * UNLIT * np.percentile(brightness, 99)
    if rim.any() and not (is_black and _is_round(rim, lit)):
        raise InputError(
            "the field is uneven, with dark parts that are not the surround of a round image: "
            "fill the whole picture with something blank, or give the region that it fills"
        )


def check_evenness(logs: Floats, outlines: Floats, lit: Mask, crop: Region) -> None:
    """A lens shades smoothly, about an axis near the middle. Shadows and a lamp to one side do not.

    `logs` and their `outlines` are (3, rows, columns): red against green, green, and blue against green.
    """
    red, green, blue = np.where(lit, logs - outlines, 0)
    radius = max(max(lit.shape) // 50, 1)
    misses = np.array([blurred(red, radius), without_specks(green), blurred(blue, radius)])[:, lit]
    if (
        np.percentile(abs(misses - np.median(misses, axis=1, keepdims=True)), 99, axis=1).max()
        > _MAX_BLOTCHES
    ):
        raise InputError(
            "the field is uneven, with shadows, bands or an edge in it: "
            "fill the whole picture with something blank, under a steady and even light"
        )
    places, brightness = np.argwhere(lit), outlines[1][lit]
    y, x = ((places - places.min(axis=0)) / np.ptp(places, axis=0) * 2 - 1).T
    slopes = np.linalg.lstsq(np.column_stack([x, y, x * x, y * y, x**0]), brightness, rcond=None)[0][:2]
    tilt, peak = np.exp(2 * np.hypot(*slopes)), brightness.argmax()
    is_central = max(abs(crop.left + crop.width / 2 - 0.5), abs(crop.top + crop.height / 2 - 0.5)) < 0.05
    if is_central and tilt > (_MAX_PLAIN_TILT if np.hypot(x[peak], y[peak]) > 0.75 else _MAX_TILT):
        raise InputError(
            f"the field is uneven, with one side {tilt:.1f} times as bright as the other: "
            "centre the lamp, or lay a diffuser over the lens"
        )


def _is_round(rim: Mask, lit: Mask) -> bool:
    """Whether the rim is an arc of one circle, which lies around the light and is not much larger than the picture."""
    points = np.argwhere(rim) / max(rim.shape)
    terms = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(terms, (points**2).sum(axis=1), rcond=None)[0][:2]
    radii = np.linalg.norm(points - centre, axis=1)
    inside = np.linalg.norm(np.argwhere(lit) / max(rim.shape) - centre, axis=1) < radii.mean()
    return bool(rim.mean() < 0.002 or (radii.std() < 0.015 and radii.mean() < 0.9 and inside.mean() > 0.9))
