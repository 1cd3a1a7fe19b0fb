"""`awb estimate` on folders of DNGs, as whole commands."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2

from tests.benchmarks.harness import Row, seconds
from tests.photographs import view
from tests.raw_reference import write_dng

DECODE = """
import pathlib, sys, rawpy
for path in pathlib.Path(sys.argv[1]).iterdir():
    rawpy.imread(str(path)).raw_image_visible
"""


def command(*arguments):
    return lambda: subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL
    )


def run():
    for size, count in (((2304, 1296), 200), ((4608, 2592), 200), ((2304, 1296), 2000)):
        with tempfile.TemporaryDirectory() as folder:
            first = write_dng(
                Path(folder, "0.dng"),
                cv2.resize(view("tungsten").image, size),
                make="Raspberry Pi",
                model="imx708",
            )
            for n in range(1, count):
                os.link(first, Path(folder, f"{n}.dng"))
            estimate = "-m", "awb", "estimate", folder
            decode, one, every, smooth = seconds(
                command("-c", DECODE, folder),
                command(*estimate, "-j", 1),
                command(*estimate),
                command(*estimate, "-j", 1, "--smooth"),
                budget_s=0,
            )
        task = f"{count} DNGs of {size[0]}×{size[1]}"
        yield Row(f"`awb estimate -j 1`, {task}", one, "decoding with LibRaw", decode, "≥ 0.83×")
        yield Row(f"`awb estimate`, {task}", every, "ours on one core", one)
        yield Row(f"`awb estimate -j 1 --smooth`, {task}", smooth, "decoding with LibRaw", decode)
    help_s, python_s = seconds(command("-m", "awb", "--help"), command("-c", "import numpy"))
    yield Row("`awb --help`", help_s, "importing NumPy", python_s)
