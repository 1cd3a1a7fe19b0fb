"""A ColorChecker to a colour matrix, and to this unit's own white."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw

from awb.calibration import pictures, reference
from awb.calibration.blemishes import Mask
from awb.calibration.draft import Draft
from awb.calibration.finding import find_chart
from awb.calibration.greys import Patches, read_patches
from awb.calibration.layout import Chart, pixels_at
from awb.calibration.matrix import Fit, fit_matrix, noise_gain
from awb.calibration.outcome import KnownLight, Outcome, with_known_white
from awb.calibration.record import Part, Step
from awb.calibration.reference import COLOURS, COLUMNS, GREYS, ROWS
from awb.calibration.views import View
from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import REFERENCE_K

_DAYLIGHT_K = 5000
_MIN_PATCHES = 19
_MIN_GREY = 0.01  # of white, in the weakest channel
_ODD_ERROR, _ODD_FACTOR = (
    10.0,
    4.0,
)  # a patch that misses by more, and by so many medians, is not what it should be
_PATCH_PIXELS = 80


def calibrate_chart(
    draft: Draft,
    view: View,
    light: KnownLight | None = None,
    corners: Floats | None = None,
    edition: str | None = None,
) -> Outcome:
    """Without an `edition`, the one that fits better is taken. A matrix that is no better is left out."""
    picture = view.shaded(draft.sensor, REFERENCE_K, in_full=True)
    chart = find_chart(picture, corners, is_noir=draft.sensor.locus is None)
    patches = read_patches(view, chart, draft.sensor, in_full=True)
    _check(patches)
    white, present = Illuminant.from_rgb(patches.grey), draft.sensor.to_srgb(patches.temperature_k)
    fits = {name: _fit(patches, name, present) for name in ([edition] if edition else reference.EDITIONS)}
    edition = min(fits, key=lambda name: np.mean(fits[name][0].after[fits[name][1]] ** 2))
    fit, usable = fits[edition]
    before, after = (float(errors[COLOURS][usable[COLOURS]].mean()) for errors in (fit.before, fit.after))

    changed: list[Part] = []
    mended, matrix, errors = draft, present, fit.before
    if light:
        mended = with_known_white(mended, white, light)
        changed.append("white")
    kelvin = mended.temperature_under(white)
    if after < before:
        matrix, errors = fit.matrix, fit.after
        changed.append("matrix")
    # A matrix that stays is written too, or a new white or a later lamp would move it.
    mended = mended.with_matrix(matrix, kelvin, is_daylight=bool(light and light[0] >= _DAYLIGHT_K))
    step = Step(
        target="chart",
        files=view.names,
        frames=view.frames,
        temperature_k=round(kelvin),
        gains=white.gains,
        changed=tuple(changed),
        before={"delta_e": round(before, 2), "noise_gain": round(float(noise_gain(present)), 2)},
        after={"delta_e": round(min(after, before), 2), "noise_gain": round(float(noise_gain(matrix)), 2)},
        edition=edition,
    )
    true = reference.patches(edition)
    flat = _upright(view.shaded(draft.sensor, patches.temperature_k, in_full=True), chart)
    flat *= true[GREYS][patches.usable[GREYS]].mean() / patches.grey
    shown = [_with_true_colours(pictures.developed(flat, own), true) for own in (present, matrix)]
    captions = [f"dE {figures['delta_e']:.2f}; dots are true" for figures in (step.before, step.after)]
    left = np.where(usable, errors, np.nan).reshape(ROWS, COLUMNS)
    return Outcome(
        mended.with_step(step),
        step,
        pictures.comparison(shown, captions, left, 8, " dE"),
    )


def _check(patches: Patches) -> None:
    if np.count_nonzero(~patches.clipped) < _MIN_PATCHES + 2:
        raise InputError("the chart is clipped: lower the exposure, until its white patch looks light grey")
    if patches.grey.min() < _MIN_GREY:
        raise InputError("the chart is too dark: raise the exposure, or light it better")


def _fit(patches: Patches, edition: str, present: Floats) -> tuple[Fit, Mask]:
    """With the patches that it rests on."""
    usable = patches.usable.copy()
    while usable.sum() >= _MIN_PATCHES:
        fit = fit_matrix(patches.colours / patches.grey, reference.patches(edition), usable, present)
        errors = np.where(usable, fit.after, 0)
        if errors.max() < max(_ODD_ERROR, _ODD_FACTOR * np.median(errors[usable])):
            return fit, usable
        usable[errors.argmax()] = False
    raise InputError("too many of the chart's patches are covered or glinting: clear them, or tilt the chart")


def _upright(picture: Floats, chart: Chart) -> Floats:
    size = np.array([COLUMNS, ROWS]) * _PATCH_PIXELS
    return pixels_at(picture, chart.corners, (np.indices(size).T + 0.5) / size).astype(float)


def _with_true_colours(picture: Image.Image, true: Floats) -> Image.Image:
    draw = ImageDraw.Draw(picture)
    for index, colour in enumerate(np.asarray(pictures.developed(true[None].clip(0), np.eye(3)))[0]):
        x, y = ((place + 0.5) * _PATCH_PIXELS for place in divmod(index, COLUMNS)[::-1])
        draw.ellipse((x - 16, y - 16, x + 16, y + 16), tuple(colour.tolist()))
    return picture
