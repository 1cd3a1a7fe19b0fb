import numpy as np
import pytest

from awb.offline import flicker
from awb.offline.ratios import Levels
from firmware_bridge.frames.sample import Sample
from tests.timelapses import rms_step

SHOTS = np.arange(80)
UNKNOWN = np.full(80, np.nan)
LIGHTS = {
    "steady": 0 * SHOTS,
    "ramp": -0.04 * SHOTS,
    "lamp": 0.7 * (SHOTS >= 31),
    "brief lamp": 1.5 * (abs(SHOTS - 40) < 2),
    "lamp at dusk": -0.03 * SHOTS + (SHOTS >= 55),
}


def steadied(levels, settings=UNKNOWN):
    return flicker.trend(levels, flicker.switches(levels, settings, flicker.LAMP_STOPS), 10)


@pytest.mark.parametrize("light", LIGHTS)
def test_flicker_goes_and_the_light_stays(light):
    errors = [
        steadied(LIGHTS[light] + np.random.default_rng(seed).uniform(-0.15, 0.15, 80)) - LIGHTS[light]
        for seed in range(20)
    ]
    between_switches = abs(np.diff(LIGHTS[light])) < 0.1
    assert max(np.sqrt(np.mean(np.diff(error)[between_switches] ** 2)) for error in errors) < np.log2(1.01)
    assert abs(np.array(errors)).max() < 0.2


def test_one_badly_exposed_shot_is_flicker():
    assert abs(steadied(1.5 * (SHOTS == 30))).max() < 0.05


def test_the_steps_of_a_cameras_exposure_are_not_lamps():
    settings = (SHOTS // 16).astype(float)
    assert rms_step(steadied(settings - SHOTS / 16, settings)) < 0.01


@pytest.mark.parametrize("count", range(1, 6))
def test_very_short_series(count):
    assert steadied(np.full(count, -2.0), UNKNOWN[:count]) == pytest.approx(-2)


def test_dusk_is_lifted_only_as_far_as_it_needs_or_is_asked():
    slight, deep = np.linspace(-2, -4, 9), np.linspace(-2, -10, 9)
    assert flicker.lifted(slight, None) == pytest.approx(slight)
    assert flicker.lifted(deep, None) == pytest.approx(np.linspace(-2, np.log2(0.02), 9))
    assert flicker.lifted(deep, 0.5) == pytest.approx(np.linspace(-2, -6, 9))


def test_levels_see_past_a_blocked_view_and_a_black_one():
    random = np.random.default_rng(0)
    scene, other = random.uniform(0.02, 0.4, (2, 24, 32, 3)).repeat(2, 1).repeat(2, 2).astype(np.float32)
    stops, levels = random.uniform(-0.3, 0.3, (12, 3)), Levels()
    for n, gains in enumerate(np.exp2(stops)):
        cells = {4: other, 8: 0 * scene}.get(n, scene).copy()
        cells[:, : 44 * (n == 2)] = 0.05  # a plain subject that hides most of it
        levels.add(Sample(cells * gains.astype(np.float32), 0))
    errors = levels.stops() - stops
    assert np.isnan(errors[[4, 8]]).all()
    assert np.ptp(np.delete(errors, [4, 8], axis=0), axis=0).max() < 0.01
