"""`gains.py SAMPLES` prints this install's gains; `gains.py SAMPLES REFERENCE.json` compares them with another's."""

import json
import platform
import sys
from pathlib import Path

import numpy as np

import awb
from firmware_bridge.files.images import ReadOptions, read_image

TOLERANCE_DEG = 0.01


def all_gains(samples):
    """Of files, of single frames in each raw format, and of a controller that is shown those frames in turn."""
    estimator = awb.Estimator(awb.Sensor.named("imx708", "pisp"))
    for name in ("photo.dng", "linear.tiff"):
        yield estimator.estimate(read_image(samples / name, ReadOptions(estimator.sensor)).image).gains
    for name, buffers in np.load(samples / "frames.npz").items():
        frames = [awb.RawFrame(buffer, name, (1024, 384)) for buffer in buffers]
        yield from (estimator.estimate(frame).gains for frame in frames)
        controller = awb.Controller(estimator)
        for step in range(20 * len(frames)):
            yield controller.update(frames[step // 20], time_s=step / 30).gains


def gaps_deg(first, second):
    a, b = (np.insert(1 / np.array(gains), 1, 1, axis=1) for gains in (first, second))
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), (a * b).sum(axis=1)))


if __name__ == "__main__":
    gains = list(all_gains(Path(sys.argv[1])))
    if len(sys.argv) == 2:
        print(json.dumps(gains))
    else:
        gap_deg = gaps_deg(gains, json.loads(Path(sys.argv[2]).read_text())).max()
        system = f"{platform.machine()}, Python {platform.python_version()}, NumPy {np.__version__}"
        print(f"{system}: {len(gains)} pairs of gains, at most {gap_deg:.5f}° from the checkout's")
        sys.exit(not gap_deg <= TOLERANCE_DEG)
