import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

import awb
from awb.cli import main
from awb.estimation.models.model_file import DEFAULT_MODEL, METADATA_KEY
from firmware_bridge.colour import angle_deg
from firmware_bridge.frames.encoding import encode_rgb
from tests.photographs import SENSOR, enlarged, real_scenes, studio, view
from tests.raw_reference import CANON_5D, FORMATS

UNSHADED = awb.Sensor.from_colour_matrix(CANON_5D)


def test_an_estimate_is_plain_numbers_that_agree_with_each_other():
    estimate = awb.Estimator(SENSOR).estimate(view("tungsten").image, lux=100)
    r, g, b = estimate.illuminant
    assert (r + g + b, estimate.gains) == (pytest.approx(1), pytest.approx((g / r, g / b)))
    assert angle_deg(estimate.illuminant, view("tungsten").light) < 4
    assert angle_deg(SENSOR.illuminant_at(estimate.temperature_k, estimate.tint), (r, g, b)) < 0.01
    assert {type(value) for value in (r, *estimate.gains, *estimate[1:4])} == {float}
    assert json.loads(json.dumps(estimate.to_json()))["gains"] == list(estimate.gains)


def test_one_scene_gives_one_answer_in_every_raw_format(data):
    estimator, gaps = awb.Estimator(UNSHADED), {name: [] for name in FORMATS}
    between_lossless = []
    for n, scene in enumerate(real_scenes(data, 12)):
        rgb = studio(UNSHADED).view(scene, ("daylight", "tungsten")[n % 2]).image[8:56].clip(0, 0.95)
        rgb = enlarged(rgb, 8)
        lights = {
            name: estimator.estimate(encode_rgb(rgb, name, stride_multiple=64)).illuminant for name in FORMATS
        }
        for name, light in lights.items():
            gaps[name].append(angle_deg(light, estimator.estimate(rgb).illuminant))
        lossless = np.array([light for name, light in lights.items() if not name.endswith(("8", "COMP1"))])
        between_lossless.append(angle_deg(lossless[:, None], lossless))
    worst = {name: float(np.mean(values)) for name, values in gaps.items()}
    worst_pair = np.mean(between_lossless, axis=0).max()
    print(f"\nmean gap: {worst_pair:.3f} between lossless formats, {max(worst.values()):.3f} to the original")
    assert worst_pair <= 0.2
    assert max(worst.values()) <= 0.5


@pytest.mark.parametrize(
    ("value", "cause"), [(0, "dark"), (1e-5, "dark"), (1, "saturated"), (np.nan, "dark"), (np.inf, "dark")]
)
@pytest.mark.parametrize("sensor", [SENSOR, awb.Sensor.named("imx219_noir")])
def test_an_empty_picture_gets_no_confidence_and_valid_gains(value, cause, sensor):
    estimate = awb.Estimator(sensor).estimate(np.full((48, 64, 3), value, float))
    assert (estimate.confidence, cause in estimate.problem) == (0, True)
    assert all(0.5 < gain < 5 for gain in estimate.gains)


def test_without_a_calibration_there_is_no_kelvin():
    image = view("tungsten").image[:48, :64]
    grey_world = awb.Estimator(awb.Sensor.named("imx708_noir")).estimate(image)
    assert angle_deg(grey_world.illuminant, image.mean(axis=(0, 1), dtype=float)) < 0.001
    measured = awb.Estimator(awb.Sensor.from_white(SENSOR.white)).estimate(view("tungsten").image)
    assert angle_deg(measured.illuminant, view("tungsten").light) < 4
    assert grey_world[1:3] == measured[1:3] == (None, None)


def test_threads_may_share_an_estimator():
    estimator, images = (
        awb.Estimator(SENSOR),
        [view(light, "chart").image for light in ("daylight", "tungsten")] * 100,
    )
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(estimator.estimate, images)) == [estimator.estimate(image) for image in images]


def test_onnx_runtime_is_told_to_send_no_telemetry_before_it_starts():
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    for package in ("awb", "training"):
        script = f"import os, sys, {package}; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
        assert subprocess.check_output([sys.executable, "-c", script], env=environment).split() == [
            b"1",
            b"False",
        ]


def with_metadata(**changes):
    model = onnx.load(DEFAULT_MODEL)
    (entry,) = (entry for entry in model.metadata_props if entry.key == METADATA_KEY)
    entry.value = json.dumps(json.loads(entry.value) | changes) if changes else "{"
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: DEFAULT_MODEL.read_bytes()[:100_000], "not a whole ONNX file"),
        (with_metadata, "no pi-awb metadata"),
        (lambda: with_metadata(format_version=99), "upgrade"),
        (lambda: with_metadata(kind="other"), "kind"),
        (lambda: with_metadata(kind="paper"), "not a usable model"),
    ],
)
def test_a_broken_model_is_named_with_its_cause(tmp_path, contents, cause, capfd):
    (tmp_path / "m.onnx").write_bytes(contents())
    with pytest.raises(awb.InputError, match=rf"m\.onnx.*{cause}"):
        awb.Estimator(SENSOR, tmp_path / "m.onnx")
    assert capfd.readouterr().err == ""


def test_a_model_made_for_another_camera_is_named(tmp_path, capsys, caplog):
    model = onnx.load(Path(__file__).parents[2] / "fixtures/default-v1.onnx")
    metadata, own = json.loads(model.metadata_props[0].value), awb.Sensor.named("imx477")
    metadata["features"] |= {"adaptation": None, "cameras": [{"name": "imx477", "white": own.white}]}
    metadata["provenance"] = {"images": {"shots/imx477": 40}}
    model.metadata_props[0].value = json.dumps(metadata)
    onnx.save(model, tmp_path / "mine.onnx")
    for sensor in (own, SENSOR):
        status = awb.Controller(awb.Estimator(sensor, tmp_path / "mine.onnx")).status
        assert status.model == "mine.onnx"
        assert ("mine.onnx was made for imx477, but this is imx708" in status.advice) == (sensor is not own)
    assert not awb.Estimator(own).mismatch
    np.save(tmp_path / "a.npy", view().image)
    for command in (["estimate", tmp_path / "a.npy"], ["still", tmp_path / "a.png", "--camera", "sim"]):
        assert main([*map(str, command), "--sensor", "imx708", "--model", str(tmp_path / "mine.onnx")]) == 0
        assert "was made for imx477" in capsys.readouterr().err + caplog.text
