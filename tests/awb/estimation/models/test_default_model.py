import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

import awb
from awb.estimation.estimator import load_predictor
from awb.estimation.models.cells import describe
from awb.estimation.models.histograms import feature_count, fill_histograms
from awb.estimation.models.model_file import DEFAULT_MODEL, METADATA_KEY
from awb.estimation.models.shrinking import limited
from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import InputError
from tests import default_reference as reference
from tests.photographs import view
from training.default.behaviour import hopeless_pictures

ROOT = Path(__file__).parents[4]
FIXTURE = ROOT / "tests/fixtures/default-v1.onnx"
PI = awb.Sensor.named("imx708", "pisp")
WHITE = 0.25, 0.45, 0.3


def documented_picture():
    """The one that docs/model-format.md defines."""
    y, x, c = np.indices((40, 48, 3))
    cells = (1 + (3 * (x // 6) + 5 * (y // 5) * (c + 1) + (x + y) % 2) % 11 + 4 * (c == 1)) / 20
    return (cells * (x + y >= 6)).astype(np.float32)


def vectors():
    cells, model = documented_picture(), load_predictor(FIXTURE)
    sensor = awb.Sensor.from_white(WHITE)
    coarse = describe(limited(cells, 32), model.setup(sensor).to_common)
    features = np.empty(feature_count(4), np.float32)
    fill_histograms(coarse, coarse.grey_edge, 4, features)
    light, confidence = model.predict(cells, sensor, None)
    return {
        "shrunk_cell_10_10": limited(cells, 32)[10, 10].tolist(),
        "first_guess": coarse.grey_edge,
        "variety": [coarse.variety()],
        "inputs_40_to_47": features[40:48].tolist(),
        "inputs_176_to_183": features[176:184].tolist(),
        "inputs_312_to_319": features[312:320].tolist(),
        "inputs_400_to_407": features[400:408].tolist(),
        "illuminant": light,
        "confidence": [confidence],
    }


def test_the_documented_vectors_hold():
    documented = json.loads(
        re.findall(r"```json\n(.*?)```", (ROOT / "docs/model-format.md").read_text(), re.S)[-1]
    )
    assert documented == {name: pytest.approx(values, abs=1e-4) for name, values in vectors().items()}


@pytest.mark.parametrize("path", [DEFAULT_MODEL, FIXTURE])
@pytest.mark.parametrize("lux", [None, 0, 400, 1e6])
def test_the_documented_formulas_give_our_answer(path, lux):
    model, cells = load_predictor(path), awb.estimation.thumbnail.make_thumbnail(view("tungsten").image, PI)
    known = awb.Sensor.from_white(model.settings.cameras[0].white)
    for sensor, extra in ((PI, (PI.to_srgb(), True, lux)), (known, ())):
        light, confidence = reference.estimate(path, cells, sensor.white, *extra)
        ours = model.predict(cells, sensor, lux)
        assert angle_deg(ours.illuminant, light) < 0.002
        assert ours.confidence == pytest.approx(confidence, abs=1e-3)


def test_the_shipped_model_is_small_and_standard():
    assert DEFAULT_MODEL.stat().st_size < 3e6
    assert {opset.domain for opset in onnx.load(DEFAULT_MODEL).opset_import} == {""}


@pytest.mark.parametrize("light", ["daylight", "shade", "tungsten", "fluorescent", "warm LED"])
def test_a_chart_is_balanced_with_confidence(light):
    seen = view(light, "chart")
    estimate = awb.Estimator(PI).estimate(seen.image, seen.lux)
    assert angle_deg(estimate.illuminant, seen.light) < 3
    assert estimate.confidence > 0.3


def test_pictures_without_evidence_get_little_confidence():
    for name, confidences in hopeless_pictures(load_predictor(DEFAULT_MODEL), 50).items():
        assert confidences.max() < 0.15, name


def test_any_thumbnail_gets_a_valid_answer():
    rng, model = np.random.default_rng(0), load_predictor(DEFAULT_MODEL)
    for _ in range(300):
        rows = int(2 ** rng.uniform(0, 12))
        shape = rows, rng.integers(1, 4096 // rows + 1), 3
        cells = rng.random(shape) ** rng.uniform(1, 30) * (rng.random(shape) < rng.random(3)) * 0.99
        cells[0, 0, rng.integers(3)] = 0.5
        light, confidence = model.predict(cells.astype(np.float32), PI, None)
        assert min(light) > 0.004
        assert sum(light) == pytest.approx(1)
        assert 0 <= confidence <= 1


def test_an_unknown_sensor_without_a_white_is_refused():
    with pytest.raises(InputError, match="no calibration"):
        awb.Estimator(awb.Sensor.uncalibrated("stranger"), DEFAULT_MODEL)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"stages": []}, "stages"),
        ({"stages": [{"side": 32, "bins": 10**9}]}, "bins"),
        ({"stages": [{"side": 32, "bins": 4}]}, "does not match"),
        ({"cameras": []}, "does not match"),
        ({"cameras": [{"name": "x", "white": [0, 1, 1]}]}, "white"),
    ],
)
def test_metadata_that_does_not_fit_is_refused(change, cause):
    model = onnx.load(FIXTURE)
    metadata = json.loads(model.metadata_props[0].value)
    metadata["features"] |= change
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    with pytest.raises(InputError, match=cause):
        load_predictor(model.SerializeToString())
