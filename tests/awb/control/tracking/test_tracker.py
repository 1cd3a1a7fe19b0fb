"""Frames to gains, through a Controller. The estimates are scripted, unless a test is about the model too."""

import numpy as np
import pytest

import awb
from awb.control.tracking.view import DEGREE, colour_of, light_of
from awb.estimation.models.predictor import Prediction
from firmware_bridge.colour import angle_deg
from tests.photographs import SENSOR, view
from tests.rig import largest_step_deg
from tests.views import DAY, LAMP, apart_deg, lit, surfaces, with_rows

SCENE = surfaces(0)
WITH_SCREEN = with_rows(SCENE, 0.25, surfaces(1) * [0.8, 2, 5])


class Script:
    """A model that says what it is told to, and a Controller around it."""

    def __init__(self):
        self.calls, self._time_s = 0, 0.0
        self.controller = awb.Controller(awb.Estimator(SENSOR, self))

    def check_sensor(self, sensor):
        pass

    def predict(self, thumbnail, sensor, lux):
        self.calls += 1
        return self._prediction

    def run(self, seconds, scene, colour=DAY, error_deg=0, confidence=0.8, frame_rate=30):
        self._prediction = Prediction(light_of(colour + error_deg * DEGREE), confidence)
        frames, lights = [lit(scene, colour, seed) for seed in range(5)], []
        for n in range(round(seconds * frame_rate)):
            self._time_s += 1 / frame_rate
            self.status = self.controller.update(frames[n % 5], self._time_s)
            lights.append(self.status.gains.illuminant)
        self.error_deg = apart_deg(colour_of(lights[-1]), colour)
        return np.array(lights)


@pytest.fixture
def script():
    return Script()


@pytest.mark.parametrize("after", [SCENE, with_rows(SCENE, 0.25, 0.02)], ids=["moved away", "switched off"])
def test_the_colour_glides_right_once_a_screen_is_gone(script, after):
    script.run(2, WITH_SCREEN, LAMP, -8 + 8j, 0.85)
    lights = script.run(10, after, LAMP)
    assert largest_step_deg(lights) < 0.7
    assert (script.error_deg < 0.2, script.status.state) == (True, "settled")


def test_a_screen_that_comes_on_does_not_move_the_colour(script):
    script.run(1, SCENE, LAMP)
    script.run(5, WITH_SCREEN, LAMP, -5 + 5j, 0.6)
    assert script.error_deg < 0.2


def test_something_too_small_to_notice_is_still_corrected_for(script):
    script.run(1, SCENE, error_deg=8, confidence=0.5)
    script.run(10, SCENE, confidence=0.9)
    assert script.error_deg < 0.2


def test_a_still_picture_keeps_its_gains_and_is_seldom_estimated(script):
    script.run(2, SCENE)
    calls, lights = script.calls, script.run(20, SCENE, error_deg=0.3)
    assert (largest_step_deg(lights), script.calls - calls < 8) == (0, True)


def test_a_confident_estimate_is_never_contradicted_by_a_settled_status(script):
    script.run(1, SCENE)
    script.run(5, with_rows(SCENE, 0.8, (0.5, 0.42, 0.3)), error_deg=7, confidence=0.9)
    assert (script.error_deg < 0.2, script.status.state) == (True, "holding")
    assert "plain subject" in script.status.reason
    script.run(3, with_rows(SCENE, 0.8, (0.5, 0.42, 0.3)), LAMP, confidence=0.4)
    assert (script.error_deg < 0.3, script.status.state) == (True, "settled")


@pytest.mark.parametrize(("before", "then", "wanted"), [(0.45, 0.4, LAMP), (0.9, 0.4, DAY), (0.1, 0.05, DAY)])
def test_a_plain_view_is_believed_if_it_says_as_much_as_the_last(script, before, then, wanted):
    random = np.random.default_rng(0)
    script.run(1, SCENE, confidence=before)
    lights = script.run(3, random.uniform(0.1, 0.3, (48, 64, 1)) * np.ones(3), LAMP, confidence=then)
    assert apart_deg(colour_of(awb.Illuminant(*lights[-1])), wanted) < 2


def test_the_status_gives_the_tracked_lights_own_confidence(script):
    assert script.controller.status.confidence == 0
    for seed in range(6):
        script.run(4, surfaces(seed), confidence=0.6, frame_rate=1)
    assert (script.status.estimate.confidence, script.status.confidence > 0.8) == (0.6, True)


@pytest.mark.parametrize("share", [0.95, 1])
@pytest.mark.parametrize("seconds", [0, 3])
@pytest.mark.parametrize("light", ["daylight", "warm LED"])
def test_a_pink_subject_is_not_infrared(share, seconds, light):
    scene, controller, lights = view(light), awb.Controller(awb.Estimator(SENSOR)), []
    image = scene.image[::6, ::6]
    shading = 0.6 + 0.4 * image.mean(axis=2, keepdims=True) if seconds or share < 1 else 0.7
    pink = shading * np.array([0.6, 0.3, 0.45]) * scene.light / max(scene.light)
    for n in range(60):
        part = share * np.clip((n - 10) / max(10 * seconds, 1), 0, 1)
        status = controller.update(with_rows(image, part, pink), n / 10)
        assert "infrared" not in status.reason
        lights.append(status.gains.illuminant)
    assert angle_deg(lights, lights[0]).max() < 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sensor", [SENSOR, awb.Sensor.named("imx708_noir")], ids=["filtered", "noir"])
def test_any_frames_at_any_times_give_finite_gains(sensor):
    random, controller, time_s = np.random.default_rng(0), awb.Controller(awb.Estimator(sensor)), 0.0
    for n in range(600):
        scene = surfaces(random.integers(3)) if random.random() < 0.8 else np.full_like(SCENE, 0.4)
        scene = with_rows(scene, random.choice([0, 0.5, 0.97]), random.choice([0, 0.004, 0.3, 9], 3))
        rows, columns = [(48, 64), (48, 64), (48, 64), (1, 1), (2, 40), (12, 16)][n // 10 % 6]
        frame = lit(scene, DAY + random.choice([0, 0, 0.4 - 0.6j, 2j]), n)[:rows, :columns]
        time_s += random.choice([0, -5, 0.03, 3, 1e7])
        status = controller.update(frame, time_s)
        assert np.isfinite(status.gains).all()
        assert 0 <= status.confidence <= 1
