"""The picture that shows what a calibration did: before, after, and a map of what is left."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.frames.rendering import to_srgb8

_PANEL, _GAP, _CAPTION = 240, 6, 18  # the captions are drawn at this size, and all is then doubled
_BACKGROUND, _TEXT = (22, 22, 22), (240, 240, 240)
_SCALE = np.array([(28, 52, 84), (62, 140, 150), (240, 200, 90), (230, 80, 60)])  # from none to the limit


def developed(balanced: Floats, matrix: Floats) -> Image.Image:
    return Image.fromarray(to_srgb8(balanced, Gains(1.0, 1.0), matrix, exposure=1.0))


def comparison(
    pictures: Sequence[Image.Image], captions: Sequence[str], errors: Floats, limit: float, unit: str
) -> Image.Image:
    """`errors` is a grid with NaN where nothing was measured. Its colours run from 0 to `limit`."""
    height = min(round(_PANEL * pictures[0].height / pictures[0].width), 2 * _PANEL)
    sheet = Image.new("RGB", (3 * _PANEL + 4 * _GAP, height + _CAPTION + _GAP), _BACKGROUND)
    lefts = [_GAP + index * (_PANEL + _GAP) for index in range(3)]
    draw = ImageDraw.Draw(sheet)
    for left, text in zip(
        lefts, (f"Before: {captions[0]}", f"After: {captions[1]}", "What is left"), strict=True
    ):
        draw.text((left, 3), text, _TEXT)
    draw.text((lefts[2] + 102, 3), "0", _TEXT)
    draw.text((lefts[2] + 196, 3), f"{limit:g}{unit}", _TEXT)
    sheet.paste(_heat(np.linspace(0, 1, 80)[None]).resize((80, 6)), (lefts[2] + 112, 7))
    sheet = sheet.resize((2 * sheet.width, 2 * sheet.height), Image.Resampling.LANCZOS)
    size = (2 * _PANEL, 2 * height)
    panels = [picture.resize(size, Image.Resampling.BILINEAR) for picture in pictures]
    for left, panel in zip(
        lefts, [*panels, _heat(errors / limit).resize(size, Image.Resampling.NEAREST)], strict=True
    ):
        sheet.paste(panel, (2 * left, 2 * _CAPTION))
    return sheet


def _heat(shares: Floats) -> Image.Image:
    colours = np.stack(
        [np.interp(shares, np.linspace(0, 1, len(_SCALE)), channel) for channel in _SCALE.T], -1
    )
    return Image.fromarray(np.nan_to_num(colours).astype(np.uint8))
