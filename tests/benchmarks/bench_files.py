"""`awb estimate` on folders of DNGs, as whole commands."""

import os
import subprocess
import sys
import tempfile
import timeit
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
    pi, other = {"make": "Raspberry Pi", "model": "imx708"}, {}
    for kind, tags, size, count in (
        ("Pi", pi, (2304, 1296), 200),
        ("Pi", pi, (4608, 2592), 200),
        ("Pi", pi, (2304, 1296), 2000),
        ("other cameras'", other, (4608, 2592), 200),
    ):
        with tempfile.TemporaryDirectory() as folder:
            first = write_dng(Path(folder, "0.dng"), cv2.resize(view("tungsten").image, size), **tags)
            for n in range(1, count):
                os.link(first, Path(folder, f"{n}.dng"))
            estimate = "-m", "awb", "estimate", folder
            commands = (
                ("-c", DECODE, folder),
                (*estimate, "-j", 1),
                estimate,
                (*estimate, "-j", 1, "--smooth"),
            )
            decode, one, every, smooth = (
                min(timeit.repeat(command(*words), number=1, repeat=2)) for words in commands
            )
        task = f"{count} {kind} DNGs of {size[0]}×{size[1]}"
        yield Row(f"`awb estimate -j 1`, {task}", one, "decoding with LibRaw", decode, "≥ 0.83×")
        yield Row("The same on every core", every, "ours on one core", one)
        yield Row("The same on one core, with `--smooth`", smooth, "decoding with LibRaw", decode)
    help_s, python_s = seconds(command("-m", "awb", "--help"), command("-c", "import numpy"))
    yield Row("`awb --help`", help_s, "importing NumPy", python_s)
