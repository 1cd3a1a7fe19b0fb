"""The picture's colours before any gains, in log-chroma, with the sensor's curve and the estimate among them."""

from __future__ import annotations

import numpy as np

from awb.control.status import Status
from firmware_bridge.colour import log_chroma
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import Sensor

BINS = 48
_REACH = 1.25  # each way from the middle
_MIDDLE_K = 4000.0
_CURVE_K = (2000, 2250, 2500, 2750, 3000, 3500, 4000, 4500, 5000, 5500, 6500, 8000, 10000, 15000)


def histogram(thumbnail: Thumbnail | None, sensor: Sensor, status: Status) -> dict[str, object]:
    """Every point is (log R/G, log B/G). `bins` lists [red index, blue index, cells] for those not empty."""
    locus = sensor.locus
    middle = locus.illuminant(_MIDDLE_K) if locus else sensor.white
    bounds = [(centre - _REACH, centre + _REACH) for centre in (middle.log_chroma if middle else (0.0, 0.0))]
    cells = np.zeros((0, 3)) if thumbnail is None else thumbnail[(thumbnail > 0).all(axis=2)]
    counts, _ = np.histogramdd(log_chroma(cells), BINS, bounds)
    return {
        "bounds": bounds,
        "size": BINS,
        "bins": np.column_stack([*counts.nonzero(), counts[counts > 0]]).astype(int).tolist(),
        "curve": [(kelvin, *locus.illuminant(kelvin).log_chroma) for kelvin in _CURVE_K] if locus else [],
        "estimate": None if status.estimate.problem else status.estimate.illuminant.log_chroma,
        "applied": status.gains.illuminant.log_chroma,
    }
