import numpy as np
import pytest

from awb.control.tracking.comparison import Comparison
from awb.control.tracking.view import colours
from tests.views import DAY, LAMP, apart_deg, blocks, surfaces, with_rows

SEEDS = range(8)


def steps(now, then):
    return [change.step for change in Comparison(now, then).accounts(0j, DAY)]


@pytest.mark.parametrize("seed", SEEDS)
def test_any_change_of_light_is_measured_whatever_the_exposure_and_a_subject(seed):
    random, scene = np.random.default_rng(seed), surfaces(seed)
    step = complex(*random.uniform(-0.5, 0.5, 2))
    later = with_rows(scene, random.uniform(0, 0.4), surfaces(seed + 100)) * random.uniform(0.3, 1.2)
    (found,) = steps(blocks(later, DAY + step, 1), blocks(scene))
    assert apart_deg(found, step) < 0.2


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("subject", [(0.6, 0.2, 0.06), surfaces(100)], ids=["plain", "varied"])
def test_a_subject_over_most_of_the_view_is_no_change_of_light(seed, subject):
    scene = surfaces(seed)
    (found,) = steps(blocks(with_rows(scene, 0.8, subject), seed=1), blocks(scene))
    assert apart_deg(found, 0) < 0.2


@pytest.mark.parametrize("seed", SEEDS)
def test_unrelated_views_say_nothing(seed):
    assert steps(blocks(surfaces(seed), (DAY, LAMP)[seed % 2]), blocks(surfaces(seed + 100))) == []


def test_a_window_that_keeps_its_colour_gives_two_accounts():
    then, lamplit = blocks(surfaces(0)), blocks(surfaces(0), LAMP, 1)
    now = np.where(np.arange(768) < 192, blocks(surfaces(0), seed=1), lamplit)
    window, room = Comparison(now, then).accounts(0j, LAMP)
    assert max(apart_deg(window.step, 0), apart_deg(room.step, LAMP - DAY)) < 0.2
    assert (window.support, room.support) == pytest.approx((0.25, 0.75), abs=0.02)


@pytest.mark.parametrize("colour", [DAY, LAMP])
def test_a_nudged_camera_still_measures_the_light_but_proves_nothing(colour):
    scene = surfaces(0, (48, 72))
    (change,) = Comparison(blocks(scene[:, 2:66], colour, 1), blocks(scene[:, :64])).accounts(0j, colour)
    assert apart_deg(change.step, colour - DAY) < 0.3
    assert change.support == 0


def test_a_blank_field_shows_a_change_of_lamp_but_a_card_over_a_scene_does_not():
    blank = np.full((48, 64, 3), 0.5)
    (found,) = steps(blocks(blank, LAMP, 1), blocks(blank))
    assert apart_deg(found, LAMP - DAY) < 0.1
    assert steps(blocks(blank, LAMP, 1), blocks(with_rows(surfaces(0), 0.4, blank))) == []


@pytest.mark.parametrize("electrons", [2e3, 2e4, 1e6])
def test_noise_is_not_taken_for_a_subject_and_its_error_is_known(electrons):
    pairs = [[blocks(surfaces(0), DAY, 2 * n + i, electrons) for i in (0, 1)] for n in range(40)]
    glances = [Comparison(*pair).glance() for pair in pairs]
    assert max(seen.differing.mean() for seen in glances) < 0.02
    assert np.std([seen.drift.real for seen in glances]) < 1.5 * glances[0].error


def test_a_glance_agrees_with_plain_numpy():
    scene = surfaces(0)
    now, then = blocks(with_rows(scene, 0.25, scene * [2, 1, 1]), seed=1), blocks(scene)
    seen = Comparison(now, then).glance()
    assert seen.jolt == pytest.approx((colours(now) - colours(then)).mean(), abs=1e-5)
    assert (seen.differing == (np.arange(768) >= 576)).all()
    assert (seen.common, seen.matching) == (1, 0.75)


@pytest.mark.parametrize("other", [blocks(surfaces(0, (16, 16))), blocks(np.zeros((48, 64, 3)))])
def test_a_view_of_another_size_or_of_nothing_has_nothing_in_common(other):
    comparison = Comparison(blocks(surfaces(0)), other)
    assert (comparison.glance().common, comparison.accounts(0j, DAY)) == (0, [])
