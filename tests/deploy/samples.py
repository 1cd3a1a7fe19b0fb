"""`python -m tests.deploy.samples FOLDER`: pictures of every kind, for installs that have no simulator."""

import sys
from pathlib import Path

import numpy as np
import tifffile

from firmware_bridge.simulator.imager import Imager, Mode
from tests.photographs import SENSOR, view
from tests.raw_reference import write_dng

FORMATS = ("SRGGB10_CSI2P", "SBGGR12_CSI2P", "SGRBG8", "SGBRG16", "RGGB_PISP_COMP1")
SHOTS = (("tungsten", "temple"), ("daylight", "temple"), ("fluorescent", "flower"), ("shade", "chart"))


def write_samples(folder):
    folder.mkdir(parents=True)
    image = view("tungsten").image[:426]
    write_dng(folder / "photo.dng", image, make="RaspberryPi", model="imx708")
    tifffile.imwrite(folder / "linear.tiff", (image.clip(0, 1) * 65535).astype(np.uint16), photometric="rgb")
    frames = {
        name: [Imager(SENSOR).expose(view(*shot), Mode((1024, 384), name)).buffer for shot in SHOTS]
        for name in FORMATS
    }
    np.savez(folder / "frames.npz", **frames)


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]))
