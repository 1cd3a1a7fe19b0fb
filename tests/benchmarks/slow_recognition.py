"""The recognition figures in docs/scenes.md. Needs AWB_DATA."""

import os
import tempfile
from pathlib import Path

import numpy as np

from awb.scenes import SceneStore
from awb.scenes.pictures import find_pictures, picture_thumbnail
from tests.benchmarks.harness import Row
from tests.scene_trials import linear_photographs, trial

DRAWS = 20


def run():
    data = Path(os.environ["AWB_DATA"])
    packs = ("intel_tau/SonyIMX135", "intel_tau/NikonD810", "raspberry_pi_pisp/imx708")
    for name in (*packs, "wang"):
        if name in packs:
            photographs = linear_photographs(data, name)
        else:
            photographs = np.array([picture_thumbnail(path) for path in find_pictures(data / name)[::4]])
        rng, results = np.random.default_rng(1), []
        for _ in range(DRAWS):
            with tempfile.TemporaryDirectory() as folder:
                store, draw = SceneStore(folder, name), rng.choice(photographs, 20, replace=False)
                results.append(trial(store, draw, rng, ceiling=np.inf if name in packs else 0.999))
        recognised, accepted, flaps = np.mean(results, axis=0)
        yield Row(f"{name}: taught scenes missed", 100 - 100 * recognised, goal="≤ 5%", unit="%")
        yield Row(f"{name}: untaught scenes accepted", 100 * accepted, goal="≤ 5%", unit="%")
        yield Row(f"{name}: flaps", flaps * DRAWS, goal="0", unit="")
