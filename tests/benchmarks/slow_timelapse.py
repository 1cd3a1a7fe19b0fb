"""Finishing and shooting, as whole commands, by their CPU time and peak memory. Needs rawtherapee-cli."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from tests.benchmarks.harness import Row
from tests.libcamera_stand_in.fixtures import command
from tests.photographs import view
from tests.raw_reference import write_dng

LIBRAW = """
import pathlib, sys, rawpy, PIL.Image
for path in pathlib.Path(sys.argv[1]).glob("*.dng"):
    fastest = {"demosaic_algorithm": rawpy.DemosaicAlgorithm.LINEAR, "no_auto_bright": True}
    PIL.Image.fromarray(rawpy.imread(str(path)).postprocess(**fastest)).save(f"{path}.jpg", quality=92)
"""
FASTEST = "[RAW Bayer]\nMethod=fast\n"
PICAMERA2 = """
import sys
from picamera2 import Picamera2
with Picamera2() as picam2:
    picam2.start(picam2.create_still_configuration())
    picam2.capture_file(sys.argv[1])
"""


def cost(args, env=None):
    """Seconds of CPU, and MiB at the peak. Python starts it afresh, or it would inherit our own peak."""
    report = "import os, subprocess as s, sys; u = os.wait4(s.Popen(sys.argv[1:], stdout=-3).pid, 0)"
    report += "; assert not u[1]; print(u[2].ru_utime + u[2].ru_stime, u[2].ru_maxrss / 1024)"
    words = subprocess.check_output([sys.executable, "-c", report, *map(str, args)], env=env).split()
    return tuple(map(float, words))


def series(folder, size, count):
    folder.mkdir()
    image = cv2.resize(view().image, size)
    image += np.random.default_rng(0).standard_normal(image.shape, np.float32) * 0.004
    first = write_dng(folder / "0.dng", image, make="Raspberry Pi", model="imx708", bits=16)
    for n in range(1, count):
        os.link(first, folder / f"{n}.dng")
    return sys.executable, "-m", "awb", "estimate", folder, "--smooth", "-j", 1, "-o", f"{folder}-out"


def developing(folder):
    ours, _ = cost(series(shots := folder / "large", (4608, 2592), 16))
    (folder / "fast.pp3").write_text(FASTEST)
    editor = "rawtherapee-cli", "-q", "-Y", "-o", folder, "-p", folder / "fast.pp3", "-js1", "-c", shots
    task = "16 DNGs of 4608×2592 to JPEGs, start-up included"
    yield Row(task, ours, "rawtherapee-cli", cost(editor)[0], "≥ 2×")
    yield Row(task, ours, "LibRaw and Pillow", cost([sys.executable, "-c", LIBRAW, shots])[0], "≥ 1×")


def scaling(folder):
    few, many = (cost(series(folder / str(count), (320, 240), count)) for count in (200, 2000))
    yield Row("2,000 DNGs of 320×240 to JPEGs", many[0], "200", few[0], "≥ 0.091×")
    yield Row("Their peak memory", many[1], "200", few[1], unit="MiB")


def shooting(folder):
    (folder / "alone.py").write_text(PICAMERA2)
    _, theirs = cost(**command(folder / "alone.py", folder / "a.jpg"))
    for name in ("a.jpg", "a.dng", "a.tif"):
        _, ours = cost(**command("awb", "still", folder / name))
        yield Row(f"Peak memory of `awb still {name}`", ours, "picamera2's JPEG", theirs, unit="MiB")


def run():
    for part in (developing, scaling, shooting):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Path(folder))
