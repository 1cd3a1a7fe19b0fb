"""Finding the owner's contrast and saturation, from two pictures of one scene under different gains."""

from __future__ import annotations

from itertools import product

import numpy as np
from PIL import Image

from firmware_bridge.frames.finished import FinishedFrame, Look, linear_levels, undoing
from firmware_bridge.sensor import Sensor

_LOOKS = [Look(c / 10, s / 10) for c, s in product(range(5, 17), range(4, 18))]
# A best fit at the edge means that something else changed between the pictures.
_INNER = {look for look in _LOOKS if 0.5 < look.contrast < 1.6 and 0.4 < look.saturation < 1.7}
_SIZE = (32, 24)
_MIDDLE = (45, 210)  # the 8-bit values that no likely contrast has clipped
_FEWEST_CELLS = 40
_BETTER = 0.6  # a look takes over only if it leaves this share of the disagreement, or less


def fitted_look(before: FinishedFrame, after: FinishedFrame, sensor: Sensor) -> Look:
    """The look under which both give the same raw colours; or theirs, unless another is plainly better."""
    frames = before, after
    small = np.array(
        [Image.fromarray(f.picture.decode(_SIZE)).resize(_SIZE, Image.Resampling.BOX) for f in frames]
    )
    values = small[:, ((small > _MIDDLE[0]) & (small < _MIDDLE[1])).all(axis=(0, 3))]
    if values.shape[1] < _FEWEST_CELLS:
        return after.look

    def disagreement(look: Look) -> float:
        linear = linear_levels(sensor, look.contrast)[values]
        raw = np.log((linear @ [undoing(sensor, f.gains, look.saturation) for f in frames]).clip(1e-4))
        ratios = raw[1] - raw[0]
        return float(
            np.sqrt(np.hypot(*(ratios[:, ::2] - ratios[:, 1:2]).T)).mean() ** 2
        )  # movers count little

    best = min(_LOOKS, key=disagreement)
    is_found = best in _INNER and disagreement(best) < _BETTER * disagreement(after.look)
    return best if is_found else after.look
