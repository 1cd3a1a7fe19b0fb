import numpy as np
import pytest

from awb.control.tracking.view import DEGREE, colour_of
from awb.offline.series import Series
from tests.views import DAY, LAMP, evidence, surfaces, with_rows

SCENE = surfaces(0)
DUSK = np.interp(range(48), (0, 28, 47), (DAY, LAMP, DAY - 0.15 + 0.25j))


def errors_deg(shots, lights, window=10, times_s=None):
    """Complex, so that their differences are the jumps that the light did not make."""
    series = Series()
    for n, shot in enumerate(shots):
        series.add(shot, times_s and times_s[n])
    return (np.array([colour_of(light) for light in series.lights(window)]) - lights) / DEGREE


def noise(count, size_deg):
    return np.random.default_rng(0).normal(0, size_deg, (count, 2)) @ [1, 1j]


def test_a_fast_dusk_loses_its_flicker_and_gains_no_lag():
    errors = errors_deg(
        [evidence(SCENE, DUSK[n], error, seed=n) for n, error in enumerate(noise(48, 1))], DUSK
    )
    assert abs(np.diff(errors)).max() < 0.2
    assert abs(errors).mean() < abs(noise(48, 1)).mean()


@pytest.mark.parametrize("length", [1, 2, 15])
def test_a_switched_lamp_stays_a_step_however_brief(length):
    lights = np.array([DAY] * 15 + [LAMP] * length + [DAY] * 5)
    assert (
        abs(errors_deg([evidence(SCENE, light, seed=n) for n, light in enumerate(lights)], lights)).max()
        < 0.2
    )


@pytest.mark.parametrize("order", [1, -1])
def test_clear_shots_correct_misled_ones_whether_they_come_before_or_after(order):
    misled = evidence(with_rows(SCENE, 0.25, surfaces(1) * [1, 2, 4]), DAY, 6, 0.6)
    assert abs(errors_deg(([misled] * 20 + [evidence(SCENE)] * 20)[::order], DAY)).max() < 0.3


def test_new_views_share_a_light_until_it_changes():
    lights = np.repeat([DAY, LAMP], 12)
    errors = errors_deg(
        [evidence(surfaces(n), lights[n], error) for n, error in enumerate(noise(24, 1))], lights
    )
    assert abs(errors).mean() < 0.6 * abs(noise(24, 1)).mean()
    assert abs(np.delete(np.diff(errors), 11)).max() < 0.2


def test_a_new_view_after_a_long_pause_keeps_its_own_light():
    lights = np.repeat([DAY, DAY + 5 * DEGREE], 10)
    shots = [evidence(surfaces(n // 10), light, seed=n) for n, light in enumerate(lights)]
    assert abs(errors_deg(shots, lights, times_s=[60 * n + 50_000 * (n >= 10) for n in range(20)])).max() < 1


def test_a_wider_window_spreads_a_second_thought_further():
    shots = [evidence(SCENE, DAY, 0, 0.97)] * 30 + [evidence(SCENE, DAY, 12, 0.85)] * 30
    narrow, wide = (abs(np.diff(errors_deg(shots, DAY, window))).max() for window in (2, 10))
    assert wide < min(narrow / 2, 0.5)


def test_shots_that_cannot_be_judged_take_their_neighbours_light():
    shots = [None if n in (0, 10, 11) or n > 40 else evidence(SCENE, light) for n, light in enumerate(DUSK)]
    assert abs(errors_deg(shots, DUSK[np.arange(48).clip(1, 40)])).max() < 0.2


@pytest.mark.parametrize("count", [0, 1, 2])
def test_very_short_series(count):
    errors = errors_deg([evidence(SCENE, light) for light in DUSK[:count]], DUSK[:count])
    assert (len(errors), abs(errors).sum() < 0.1) == (count, True)


@pytest.mark.parametrize("times_s", [[5] * 6, [9, 8, 7, 1e9, None, 2]])
def test_files_may_have_the_same_time_or_any_order(times_s):
    assert abs(errors_deg([evidence(surfaces(n)) for n in range(6)], DAY, times_s=times_s)).max() < 0.01
