"""Whole folders, and ten times as many pictures. Needs AWB_DATA."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.harness import Row
from tests.scene_trials import linear_photographs, thumbnail_of
from training.near_duplicates import assign_folds


def elapsed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def command(*arguments):
    awb = Path(sys.executable).with_name("awb")
    return elapsed(subprocess.run, [awb, "scenes", *arguments], check=True, capture_output=True)


def run():
    data = Path(os.environ["AWB_DATA"]).resolve()
    pictures = sorted((data / "wang").glob("*/*.jpg"))
    command("search", pictures[0], pictures[0].parent)  # compile
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            for picture in pictures:
                Path(folder, picture.parent.name).mkdir(exist_ok=True)
                for copy in range(copies):
                    Path(folder, picture.parent.name, f"{copy}-{picture.name}").symlink_to(picture)
            count = f"{copies * len(pictures):,} pictures"
            yield Row(f"`awb scenes search`, {count}", command("search", pictures[0], folder))
            for method in ("paper", "default"):
                time_s = command("evaluate", folder, "--method", method, "--splits", "2")
                yield Row(f"`awb scenes evaluate --method {method} --splits 2`, {count}", time_s)
    thumbnails = [thumbnail_of(cells) for cells in linear_photographs(data, "intel_tau/NikonD810")]
    assign_folds(thumbnails[:10])
    for count in (200, 2000):
        yield Row(f"Near-duplicate folds of {count:,} shots", elapsed(assign_folds, thumbnails[:count]))
