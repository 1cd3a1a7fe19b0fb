from dataclasses import replace

import numpy as np
import pytest

from awb.estimation.estimator import load_predictor
from awb.estimation.models.default_model import Cascade
from awb.estimation.models.grey_world import GreyWorld
from firmware_bridge.colour import angle_deg
from firmware_bridge.sensor import Sensor
from tests.labelled_shots import shots
from training.datasets import load
from training.default import fit
from training.default.kernel_learning import KernelLearner
from training.default.recipe import fit_model
from training.evaluation import predict
from training.metrics import score
from training.shots import split, with_label_whites


@pytest.fixture(scope="module")
def fitted():
    return fit_model(with_label_whites([shots(40)]), 0, 0.3)


def mean_error(model, test):
    return score([predict(model, part) for part in test], test).mean


def test_onnx_matches_scikit_learn(fitted):
    exported = load_predictor(fitted.to_onnx())
    original = Cascade(
        fitted.settings, lambda number, inputs: fitted.svrs[number].predict(inputs[None])[0].tolist()
    )
    test = shots(12, seed=1)
    for cells in test.thumbnails:
        ours, theirs = (model.predict(cells, test.sensor, None) for model in (exported, original))
        assert angle_deg(ours.illuminant, theirs.illuminant) < 0.001
        assert ours.confidence == pytest.approx(theirs.confidence, abs=1e-4)


def test_a_model_serves_the_uncalibrated_camera_that_it_was_fitted_to(fitted):
    test = shots(12, seed=1)
    assert test.sensor.white is None
    assert mean_error(load_predictor(fitted.to_onnx()), [test]) < 0.8 * mean_error(GreyWorld(), [test])


def test_three_shots_are_enough_and_a_seed_repeats():
    few = with_label_whites([shots().subset([0, 8, 16])])
    model = fit(few, 3, 0.02)
    assert model == fit(few, 3, 0.02)
    assert mean_error(load_predictor(model), [shots(12, seed=1)]) < 2 * mean_error(
        GreyWorld(), [shots(12, seed=1)]
    )


def test_the_kernels_gradients_match_finite_differences(monkeypatch):
    rng, gradients = np.random.default_rng(0), []
    inputs, slopes = rng.random((20, 6), np.float32), rng.standard_normal((20, 2), np.float32)
    learner = KernelLearner(inputs, np.ones(6, np.float32), (3, 5), np.ones(2), rng)
    learner._readout[:] = rng.standard_normal((5, 2))
    monkeypatch.setattr("training.default.kernel_learning._adam", lambda _, own, *rest: gradients.append(own))
    learner.forward(inputs)
    learner.step(slopes, 1)
    # Adam ignores a gradient's scale, so the kernel's leave out their factor of 2.
    for parameter, gradient, factor in zip(learner._parameters, gradients, (2, 2, 1, 1), strict=True):
        direction, losses = 1e-3 * rng.standard_normal(parameter.shape), []
        for move in (direction, -2 * direction):
            parameter += move
            losses.append((learner.forward(inputs) * slopes).sum())
        parameter += direction
        assert factor * gradient @ direction.ravel() == pytest.approx((losses[0] - losses[1]) / 2, rel=0.02)


def test_a_quick_fit_to_gehler_shi_alone_is_accurate(data):
    training, test = split(load([data / "photos/gehler_shi"]), 2)
    assert mean_error(load_predictor(fit(training, 0, 0.4)), test) < 2.7  # the grey world has 4.7


def test_kelvin_labels_alone_beat_the_grey_world_and_leave_the_tint_free(data):
    training, test = split(load([data / "photos/raspberry_pi_pisp"]), 1)
    model = load_predictor(fit(training, 0, 0.4))
    assert mean_error(model, test) < 0.8 * mean_error(GreyWorld(), test)

    part = next(part for part in test if part.sensor.name == "imx708")
    greener = replace(part, thumbnails=[cells * np.float32([0.85, 1, 0.85]) for cells in part.thumbnails])
    sensor = Sensor.named("imx708", "pisp")
    tints = [
        np.mean([sensor.temperature_and_tint(light)[1] for light in predict(model, own)])
        for own in (part, greener)
    ]
    assert tints[1] > tints[0] + 0.004
