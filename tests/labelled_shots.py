"""Small labelled data sets that need no files."""

from functools import cache

import numpy as np
import tifffile

from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.spectra import WAVELENGTHS_NM, Spectra, black_bodies
from training.synthesis import synthesize

LIGHTS = black_bodies([2800, 3400, 4200, 5200, 6500, 8500])
CURVES = Spectra(
    WAVELENGTHS_NM, ("R", "G", "B"), np.exp(-(((WAVELENGTHS_NM - [[600], [535], [460]]) / 45) ** 2))
)
_KNOTS = np.random.default_rng(0).uniform(0.15, 0.9, (80, 5))
SURFACES = Spectra(np.linspace(400, 700, 5), tuple(map(str, range(len(_KNOTS)))), _KNOTS)


@cache
def shots(scenes=12, seed=0, camera="toy"):
    """Six images of each scene."""
    return synthesize(scenes, SURFACES, LIGHTS, CURVES, Sensor.uncalibrated(camera), seed)


def write_folder(folder, count=9):
    """TIFFs of different scenes, called shot0 and so on, with a labels.csv. Gives their lights."""
    folder.mkdir(parents=True, exist_ok=True)
    chosen = shots().subset(np.arange(count) * 7)
    lines = ["image,r,g,b"]
    for index, (thumbnail, light) in enumerate(zip(chosen.thumbnails, chosen.illuminants, strict=True)):
        tifffile.imwrite(folder / f"shot{index}.tif", thumbnail, photometric="rgb")
        lines.append(",".join([f"shot{index}.tif", *map(str, light)]))
    (folder / "labels.csv").write_text("\n".join(lines) + "\n")
    return chosen.illuminants
