"""The colours of a ColorChecker's 24 patches, row by row from dark skin to black.

`python -m awb.calibration.reference` rebuilds them from colour-science, which a Pi then need not have.
"""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path

import numpy as np

from firmware_bridge.colour import Floats

ROWS, COLUMNS = 4, 6
COLOURS = slice(0, 18)
GREYS = slice(19, 22)  # the white patch is yellowish, and the darkest two are bluish and show flare
EDITIONS = {
    "before-2014": "ColorChecker24 - Before November 2014",
    "after-2014": "ColorChecker24 - After November 2014",
}

_FILE = Path(__file__).with_name("charts.json")


@cache
def patches(edition: str = "after-2014") -> Floats:
    """(24, 3) linear sRGB."""
    return np.array(json.loads(_FILE.read_text())[edition])


def from_colour_science(edition: str) -> Floats:
    """X-Rite's published colours, carried from D50 to D65 by the Bradford transform."""
    import colour

    chart = colour.CCS_COLOURCHECKERS[EDITIONS[edition]]
    xyz = colour.xyY_to_XYZ(np.array(list(chart.data.values())))
    return np.asarray(colour.XYZ_to_sRGB(xyz, chart.illuminant, "Bradford", apply_cctf_encoding=False))


if __name__ == "__main__":
    _FILE.write_text(
        json.dumps({name: from_colour_science(name).round(5).tolist() for name in EDITIONS}) + "\n"
    )
