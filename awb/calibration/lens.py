"""From a view of a blank field to the tables that flatten it."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from awb.calibration import refusals
from awb.calibration.blemishes import Mask, Outliner, blurred, noise_of, specks
from awb.calibration.tables import TableFitter
from awb.calibration.views import View
from firmware_bridge.colour import Floats

_BENDS = (1.2, 1.0, 1.2)  # see TableFitter.fit
_TRUEST = 0.002  # however little noise a cell has, the field itself is no more even than this
_ROUNDS = 3


class Lens(NamedTuple):
    tables: Floats  # (3, rows, columns): red against green, brightness, and blue against green
    usable: Mask  # the cells that they rest on


def measure_lens(view: View, lit: Mask, known: Floats) -> Lens:
    """`known` has the tables in use for this light, which guide the new ones where the field says little."""
    assert view.framing
    fitter = TableFitter(known.shape[1:], lit.shape, view.framing)
    cells = np.maximum(view.cells.astype(float), 1e-4)
    red, green, blue = np.log(cells).transpose(2, 0, 1)
    logs, level = np.array([red - green, green, blue - green]), blurred(cells[..., 1], 2)

    @cache
    def noise(channel: int, radius: int) -> Floats:
        return noise_of(logs[channel], level, lit, radius)

    def true_noise(radius: int) -> Floats:
        """Of green. Noise shows more in the colour than in the brightness, and a texture does not."""
        return np.asarray(np.minimum(noise(1, radius), noise(0, radius)))

    usable = clear = lit & (view.clipped < 0.05)
    outliner, stock = Outliner(lit), np.log([fitter.spread(table) for table in known])
    for _ in range(2):  # the dust bends the first outline
        usable = clear & ~specks(green - outliner.fit(green, usable, stock[1]), lit, true_noise)
    refusals.check_texture(usable, lit, float(np.median((noise(1, 0) - true_noise(0))[lit])))
    refusals.check_surround(level, lit)
    outlines = np.array([outliner.fit(logs[c], usable, stock[c]) for c in range(3)])
    refusals.check_evenness(logs, outlines, lit, view.framing.crop)

    support = fitter.gathered(lit.astype(float))
    seen, tables = support > 0.02 * support.max(), []
    for channel, (before, bend) in enumerate(zip(known, _BENDS, strict=True)):
        weights = usable / ((3 * noise(channel, 1)) ** 2 + _TRUEST**2)
        fitted = fitter.fit(-logs[channel], weights, before, bend, _ROUNDS)
        change = fitted / before  # where nothing was seen, it keeps within what it is elsewhere
        tables.append(before * change.clip(change[seen].min(), change[seen].max()) / fitted[seen].min())
    return Lens(np.array(tables), usable)
