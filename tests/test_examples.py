"""Every example, run as it stands over the real picamera2, must turn a grey card grey."""

import runpy
import subprocess
import sys

import pytest
from PIL import Image

from firmware_bridge.region import Region
from firmware_bridge.simulator.stock_awb import StockAwb
from tests.camera_checks import CARD, cast_deg, decoded
from tests.libcamera_stand_in import Module, fixtures
from tests.libcamera_stand_in.fixtures import ROOT, command, tuning_document

pi = fixtures.pi
MAX_CAST_DEG = 6  # the model's error, magnified by the colour matrix; the wrong lamp's gains leave 20
EXAMPLES = ROOT / "examples"
BETWEEN_PATCHES = Region(0.496, 0.4, 0.008, 0.2)  # the chart's grey backing, which no centred crop moves

# Arguments, and the pictures that it writes.
RUNS = {
    "take_a_still.py": ([], ["still.jpg"]),
    "record_video.py": (["0.3"], ["video.mp4"]),
    "timelapse.py": (["2", "0"], ["frame-00000.jpg", "frame-00001.jpg"]),
    "balance_on_a_grey_card.py": (CARD, ["card.jpg"]),
    "noir_bird_box.py": (["{tuning}"], ["bird_box.jpg"]),
    "match_two_cameras.py": ([], ["left.jpg", "right.jpg"]),
    "estimate_from_a_raw_frame.py": ([], ["estimated.jpg"]),
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example(pi, name, tmp_path, monkeypatch):
    arguments, outputs = RUNS[name]
    models, light = (["imx219_noir"], "tungsten") if "noir" in name else (["imx708", "imx477"], "shade")
    pi.plug_in(*(Module(model, scene="chart", light=light, speed=4) for model in models))
    tuning, _ = tuning_document("imx219_noir", pi.platform, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, *(str(word).format(tuning=tuning) for word in arguments)])
    monkeypatch.setattr(StockAwb, "update", lambda *_: None)  # so that it can't do an example's work
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    for output in outputs:
        picture = decoded(output)[-1] if output.endswith(".mp4") else Image.open(output).reduce(4)
        assert cast_deg(picture, BETWEEN_PATCHES) < MAX_CAST_DEG


def test_a_script_runs_on_the_stand_in_in_a_process_of_its_own(tmp_path):
    module = "--platform", "vc4", "--model", "imx296", "--scene", "chart", "--light", "shade"
    options = command(*module, EXAMPLES / "take_a_still.py")
    subprocess.run(**options, cwd=tmp_path, check=True, timeout=120)
    assert cast_deg(Image.open(tmp_path / "still.jpg"), BETWEEN_PATCHES) < MAX_CAST_DEG
