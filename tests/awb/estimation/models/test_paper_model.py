from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from awb.estimation.estimator import Estimator
from awb.estimation.models.paper_histograms import NO_GROWING, RegionGrowing
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from tests.labelled_shots import shots
from tests.raw_reference import CANON_5D
from training.paper.method import Options, fit

FIXTURE = Path(__file__).parents[3] / "fixtures" / "paper-v1.onnx"


def model_for(sensor, growing=NO_GROWING):
    return fit([replace(shots(), sensor=sensor)], Options(2, growing, "rbf", 0.02, 1.0))


def test_a_stored_model_gives_the_documented_answer():
    image = np.array([[[0.31, 0.45, 0.24], [0.1, 0.15, 0.06], [0, 0, 0], [0.05, 0.05, 0.4]]], np.float32)
    estimate = Estimator(Sensor.named("imx708"), FIXTURE).estimate(image)
    np.testing.assert_allclose(estimate.illuminant[:2], [0.40223, 0.33562], atol=1e-5)


@pytest.mark.parametrize(
    ("trained", "accepted", "refused"),
    [
        (
            Sensor.named("imx708", "pisp"),
            [Sensor.named("imx708", "vc4"), replace(Sensor.named("imx708"), name="custom")],
            [Sensor.named("imx219"), Sensor.named("imx708_noir"), Sensor.uncalibrated()],
        ),
        (
            Sensor.from_colour_matrix(CANON_5D),
            [Sensor.from_colour_matrix(CANON_5D, "Canon EOS 5D")],
            [Sensor.from_colour_matrix(np.eye(3)), Sensor.named("imx708")],
        ),
        (
            Sensor.from_white([0.5, 1, 0.6], "toy"),
            [Sensor.uncalibrated("TOY"), Sensor.uncalibrated(), Sensor.from_white([1, 1, 1])],
            [Sensor.uncalibrated("other"), Sensor.named("imx708")],
        ),
    ],
)
def test_a_model_is_tied_to_its_sensor(trained, accepted, refused):
    model = model_for(trained)
    for sensor in accepted:
        assert Estimator(sensor, model).estimate(shots().thumbnails[0]).confidence > 0
    for sensor in refused:
        with pytest.raises(InputError, match=f"trained for the sensor {trained.name}"):
            Estimator(sensor, model)


def test_a_picture_with_no_region_gets_no_confidence():
    estimator = Estimator(shots().sensor, model_for(shots().sensor, RegionGrowing()))
    assert estimator.estimate(np.random.default_rng(0).random((16, 24, 3))).confidence == 0


@pytest.mark.parametrize(("old", "new"), [('"dimensions":2', '"dimensions":3'), ('"histogram"', '"other"')])
def test_metadata_that_does_not_fit_the_graph_is_refused_on_loading(old, new):
    model = onnx.load(FIXTURE)
    model.metadata_props[0].value = model.metadata_props[0].value.replace(old, new)
    with pytest.raises(InputError, match="not a usable model"):
        Estimator(Sensor.named("imx708"), model.SerializeToString())
