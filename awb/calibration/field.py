"""A blank field to shading tables."""

from __future__ import annotations

import numpy as np

from awb.calibration import pictures, refusals
from awb.calibration.blemishes import Mask, lit_part
from awb.calibration.draft import Draft
from awb.calibration.lens import Lens, measure_lens
from awb.calibration.outcome import KnownLight, Outcome, with_known_white
from awb.calibration.record import Step
from awb.calibration.views import View, binned
from firmware_bridge.colour import Floats, Illuminant, angle_deg
from firmware_bridge.sensor import REFERENCE_K

CELLS_ACROSS = 256

_BLOCKS_ACROSS = 32  # on which a field's flatness is judged
_ANOTHER_LENS = 0.15  # a change in log brightness that no lamp makes
_SAME_WHITE = 0.01


def calibrate_field(
    draft: Draft, view: View, light: KnownLight | None = None, strength: float = 1.0
) -> Outcome:
    """`strength` is the share of the fall in brightness to correct. A known `light` needs a neutral field."""
    lit = lit_part(view.cells.mean(axis=2))
    refusals.check_size(lit)
    white, kelvin = _light(draft, view, lit)
    known = draft.tables_at(kelvin)
    lens = measure_lens(view, lit, known)
    is_another_lens = np.ptp(np.percentile(np.log(lens.tables[1] / known[1]), (2, 98))) > _ANOTHER_LENS
    mended = (draft.without_lamps("shading") if is_another_lens else draft).with_shading(
        lens.tables, kelvin, strength
    )

    # libcamera scales each colour table by its least value, so new tables can tint the middle of the picture.
    tinted = _middle(view.shaded(mended.sensor, kelvin), lit)
    scales = np.divide(white.gains, tinted.gains)
    moves_whites = draft.tuning.awb.is_calibrated and abs(np.log(scales)).max() > _SAME_WHITE
    if moves_whites:
        mended = mended.with_whites_scaled(scales, "shading", kelvin)
    if light:
        mended = with_known_white(mended, tinted, light)

    white_after, kelvin_after = _light(mended, view, lit)
    before = view.shaded(draft.sensor, kelvin) / np.array(white)
    after = view.shaded(mended.sensor, kelvin_after) / np.array(white_after)
    angles_deg, figures = _flatness(after, lens)
    step = Step(
        target="field",
        files=view.names,
        frames=view.frames,
        temperature_k=round(kelvin_after),
        gains=white_after.gains,
        changed=("shading", "white") if light or moves_whites else ("shading",),
        before=_flatness(before, lens)[1],
        after=figures,
    )
    shown = (
        pictures.developed(cells / np.percentile(cells[lit], 99) * 0.6, own.sensor.to_srgb(k))
        for cells, own, k in ((before, draft, kelvin), (after, mended, kelvin_after))
    )
    captions = [f"{f['colour_deg']:.2f}°, {f['brightness_percent']:.1f}%" for f in (step.before, step.after)]
    picture = pictures.comparison(list(shown), captions, angles_deg, 1.0, "°")
    return Outcome(mended.with_step(step), step, picture)


def _light(draft: Draft, view: View, lit: Mask) -> tuple[Illuminant, float]:
    """The lamp's colour after shading, and its temperature. Each depends a little on the other."""
    kelvin = REFERENCE_K
    for _ in range(3):
        white = _middle(view.shaded(draft.sensor, kelvin), lit)
        kelvin = draft.temperature_under(white)
    return white, kelvin


def _middle(cells: Floats, lit: Mask) -> Illuminant:
    """Light falls straight on the middle of a sensor, so the colour there is the same with any lens."""
    places = np.argwhere(lit)
    centre, reach = places.mean(axis=0), np.ptp(places, axis=0) / 12 + 1
    (top, left), (bottom, right) = (centre - reach).clip(0).astype(int), (centre + reach + 1).astype(int)
    return Illuminant.from_rgb(np.maximum(cells[top:bottom, left:right].mean(axis=(0, 1)), 1e-6))


def _flatness(balanced: Floats, lens: Lens) -> tuple[Floats, dict[str, float]]:
    """Each block's angle from the field's mean colour, or NaN; and the worst in colour and in brightness."""
    step = max(max(lens.usable.shape) // _BLOCKS_ACROSS, 1)
    shares = binned(lens.usable, step)
    is_seen = shares > 0.5
    blocks = binned(balanced * lens.usable[..., None], step)[is_seen] / shares[is_seen, None]
    angles_deg = np.full(shares.shape, np.nan)
    angles_deg[is_seen] = angle_deg(blocks, blocks.mean(axis=0))
    brightness = 100 * abs(blocks[:, 1] / np.median(blocks[:, 1]) - 1).max()
    return angles_deg, {
        "colour_deg": round(float(np.nanmax(angles_deg)), 2),
        "brightness_percent": round(float(brightness), 1),
    }
