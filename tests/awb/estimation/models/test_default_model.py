import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

import awb
from awb.estimation.estimator import load_predictor
from awb.estimation.models.histograms import feature_count, fill_histograms
from awb.estimation.models.model_file import DEFAULT_MODEL, METADATA_KEY
from awb.estimation.models.shrinking import limited
from awb.estimation.thumbnail import make_thumbnail
from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import InputError
from tests import default_reference as reference
from tests.photographs import view
from training.default.behaviour import hopeless_pictures

ROOT = Path(__file__).parents[4]
OLD_FIXTURE, FIXTURE = (ROOT / f"tests/fixtures/default-v{version}.onnx" for version in (1, 2))
PI = awb.Sensor.named("imx708", "pisp")
WHITE = 0.25, 0.45, 0.3


def documented_picture():
    """The one that docs/background/model-format.md defines."""
    y, x, c = np.indices((40, 48, 3))
    cells = (1 + (3 * (x // 6) + 5 * (y // 5) * (c + 1) + (x + y) % 2) % 11 + 4 * (c == 1)) / 20
    return (cells * (x + y >= 6)).astype(np.float32)


def vectors():
    cells, model = documented_picture(), load_predictor(FIXTURE)
    sensor = awb.Sensor.from_white(WHITE)
    stage = model.settings.stages[0]
    coarse = stage.cells(cells, model.setup(sensor).to_common)
    features = np.empty(feature_count(4), np.float32)
    fill_histograms(coarse, stage.first_guess(coarse), 4, stage.zoom, features)
    light, confidence, _ = model.predict(cells, sensor, None)
    return {
        "shrunk_cell_10_10": limited(cells, 32)[10, 10].tolist(),
        "first_guess": stage.first_guess(coarse),
        "variety": [coarse.variety],
        "inputs_40_to_47": features[40:48].tolist(),
        "inputs_176_to_183": features[176:184].tolist(),
        "inputs_312_to_319": features[312:320].tolist(),
        "inputs_400_to_407": features[400:408].tolist(),
        "illuminant": light,
        "confidence": [confidence],
    }


def test_the_documented_vectors_hold():
    documented = json.loads(
        re.findall(r"```json\n(.*?)```", (ROOT / "docs/background/model-format.md").read_text(), re.S)[-1]
    )
    assert documented == {name: pytest.approx(values, abs=1e-4) for name, values in vectors().items()}


def lamplit(window=False):
    room = make_thumbnail(view("tungsten").image, PI)
    room *= 0.25 / room.max()
    if window:
        outside = make_thumbnail(view("cloudy", "patches").image, PI)
        room[4:28, 6:30] = (0.9 * outside / outside.max())[::2, ::2][:24, :24]
    return room


def with_features(path, change):
    model = onnx.load(path)
    metadata = json.loads(model.metadata_props[0].value)
    metadata["features"] |= change
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    return load_predictor(model.SerializeToString())


@pytest.mark.parametrize("path", [DEFAULT_MODEL, FIXTURE, OLD_FIXTURE])
@pytest.mark.parametrize("window", [False, True])
def test_the_documented_formulas_give_our_answer(path, window):
    model, cells = load_predictor(path), lamplit(window)
    known = awb.Sensor.from_white(model.settings.cameras[0].white)
    for sensor, to_srgb in ((PI, PI.to_srgb()), (known, None)):
        light, confidence, other = reference.estimate(path, cells, sensor.white, to_srgb)
        ours = model.predict(cells, sensor, None)
        assert angle_deg(ours.illuminant, light) < 0.002
        assert ours.confidence == pytest.approx(confidence, abs=1e-3)
        assert np.hstack(ours.other_light or [0]) == pytest.approx(np.hstack(other or [0]), abs=1e-3)


def test_a_version_1_model_treats_a_pi_like_any_other_camera_at_any_lux():
    pulled, plain = (with_features(OLD_FIXTURE, {"pi_pull": pull}) for pull in (True, False))
    assert {pulled.predict(lamplit(), PI, lux) for lux in (None, 10, 1e5)} == {
        plain.predict(lamplit(), PI, None)
    }


def test_a_version_1_adaptation_gives_the_answer_that_it_was_fitted_to_give():
    warmer, pinker = (0.02, -0.05, -0.2, 0.1), (-0.01, 0.03, 0.1, 0.2)
    camera = {"name": PI.name, "white": PI.white}
    adaptation = {"camera": camera, "shift": (0.01, 0.02), "warmer": warmer, "pinker": pinker}
    model = with_features(OLD_FIXTURE, {"pi_pull": True, "adaptation": adaptation})
    setup = model.setup(PI)
    warmth, tint, _, grey_warmth, grey_tint, _ = model.read(lamplit(), setup)
    warmth += 0.475 * (grey_warmth - warmth)
    terms = 1, warmth, grey_warmth - warmth, grey_tint - tint
    warmth, tint = warmth + np.dot(warmer, terms), tint + np.dot(pinker, terms)
    expected = setup.to_sensor @ np.exp([tint + warmth, 0, tint - warmth])
    assert angle_deg(model.predict(lamplit(), PI, 50).illuminant, expected) < 1e-6


def test_a_window_is_reported_and_does_not_take_over():
    alone, both = (awb.Estimator(PI).estimate(lamplit(window)) for window in (False, True))
    assert alone.other_light is None
    assert angle_deg(both.illuminant, view("tungsten").light) < 4
    assert 4500 < both.other_light.temperature_k < 10_000
    assert 0.08 < both.other_light.share < 0.35


@pytest.mark.parametrize("window", [False, True])
def test_the_status_tells_of_a_second_light(window):
    controller, cells = awb.Controller(awb.Estimator(PI)), lamplit(window)
    status = [controller.update(cells, frame / 30) for frame in range(30)][-1]
    assert status.state == "settled"
    assert ("another light" in status.reason) == window


def test_threads_that_share_a_model_get_their_own_answers():
    model, pictures = load_predictor(DEFAULT_MODEL), [lamplit(), lamplit(True), documented_picture()] * 100
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda cells: model.predict(cells, PI, None), pictures))
    assert answers == [model.predict(cells, PI, None) for cells in pictures[:3]] * 100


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
        light, confidence, _ = model.predict(cells.astype(np.float32), PI, None)
        assert min(light) > 0.004
        assert sum(light) == pytest.approx(1)
        assert 0 <= confidence <= 1


def test_an_unknown_sensor_without_a_white_is_refused():
    with pytest.raises(InputError, match="no calibration"):
        awb.Estimator(awb.Sensor.uncalibrated("stranger"), DEFAULT_MODEL)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "version 3"),
        ({"version": 1}, "do not match"),
        ({"stages": []}, "stages"),
        ({"stages": [{"side": 32, "bins": 10**9}]}, "bins"),
        ({"stages": [{"side": 32, "bins": 4}]}, "not match"),
        ({"stages": [{"side": 32, "bins": 4, "passes": 0}]}, "passes"),
        ({"cameras": []}, "does not match"),
        ({"cameras": [{"name": "x", "white": [0, 1, 1]}]}, "white"),
    ],
)
def test_metadata_that_does_not_fit_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        with_features(FIXTURE, change)
