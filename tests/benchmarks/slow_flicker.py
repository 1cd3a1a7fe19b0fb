"""What `--smooth` leaves of known flicker, on real photographs, beside ffmpeg's `deflicker`. Needs AWB_DATA."""

import contextlib
import io
import os
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

import awb.cli
from tests.benchmarks.harness import Row
from tests.photographs import real_scenes, studio
from tests.timelapses import colours, levels, rms_step, with_subject, write_jpegs, write_raws

SHOTS, SCENES = 60, 6


def finished(folder):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        awb.cli.main(["estimate", str(folder), "--smooth", "-j", "1", "--output", f"{folder}-out"])
    return levels(Path(f"{folder}-out"))


def by_ffmpeg(folder):
    (out := Path(f"{folder}-ffmpeg")).mkdir()
    command = "ffmpeg", "-v", "error", "-i", folder / "%04d.jpg", "-vf", "deflicker=size=25", "-q:v", "2"
    subprocess.run([*command, out / "%04d.jpg"], check=True)
    return levels(out)


def trial(folder, images, light, random):
    """Steps left, in per cent: of a raw's brightness; then of each kind of JPEG's jumps."""
    raws = write_raws(folder / "raw", images, random.uniform(-0.15, 0.15, SHOTS))
    left = [100 * (2 ** rms_step(finished(raws)[:, 1]) - 1)]
    for hold in (1, 12):
        jumps = random.uniform(-0.25, 0.25, (SHOTS // hold, 1)) + random.uniform(
            -0.1, 0.1, (SHOTS // hold, 3)
        )
        jpegs = write_jpegs(folder / f"jpeg{hold}", images, light, jumps.repeat(hold, axis=0))
        before, after, theirs = levels(jpegs), finished(jpegs), by_ffmpeg(jpegs)
        left += [100 * rms_step(each[:, 1]) / rms_step(before[:, 1]) for each in (after, theirs)]
        left.append(100 * rms_step(colours(after)) / rms_step(colours(before)))
    return left


def run(fold=1):
    views = [
        studio().view(scene, "daylight") for scene in real_scenes(Path(os.environ["AWB_DATA"]), SCENES, fold)
    ]
    scenes = [cv2.resize(view.image, (256, 192)) for view in views]
    scenes = [scene * 0.5 / np.percentile(scene, 99) for scene in scenes]
    for share, words in ((0, "a still view"), (0.6, "a passing subject")):
        trials = []
        for k, scene in enumerate(scenes):
            images = [with_subject(scene, n, scenes[k - 1], share) for n in range(SHOTS)]
            with tempfile.TemporaryDirectory() as folder:
                trials.append(trial(Path(folder), images, views[k].light, np.random.default_rng([fold, k])))
        raw, *rest = np.max(trials, axis=0)
        yield Row(f"Raw, {words}: steps of brightness", raw, goal="< 1%", unit="%")
        for (ours, theirs, colour), kind in zip(
            np.reshape(rest, (2, 3)), ("every shot", "every 12"), strict=True
        ):
            task = f"JPEGs that jump {kind}, {words}"
            yield Row(f"{task}: brightness left", ours, "ffmpeg", theirs, "≤ 20%", "%")
            yield Row(f"{task}: colour left", colour, goal="≤ 20%", unit="%")
