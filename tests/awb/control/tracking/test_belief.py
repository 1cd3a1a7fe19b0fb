import numpy as np
import pytest

from awb.control.tracking.belief import Belief
from awb.control.tracking.view import DEGREE, light_of
from tests.views import DAY, LAMP, apart_deg, evidence, surfaces, with_rows

SCENE, ORANGE = surfaces(0), (0.6, 0.2, 0.06)


def believed(first, *others, gap_s=2.0):
    belief = Belief.of(first)
    for each in others:
        belief = belief.after(each, gap_s, gap_s)
    return belief


def error_deg(belief, light=DAY):
    return apart_deg(belief.light.colour, light)


def test_a_good_estimate_is_carried_to_a_light_that_is_harder_to_judge():
    belief = believed(evidence(SCENE, confidence=0.9), evidence(SCENE, LAMP, 4, 0.4, seed=1))
    assert max(error_deg(belief, LAMP), apart_deg(belief.moved, LAMP - DAY)) < 0.2


def test_errors_do_not_add_up_as_lamps_go_round():
    lamps = [DAY, LAMP, DAY + 0.2] * 60 + [DAY]
    assert error_deg(believed(*(evidence(SCENE, lamp, seed=n) for n, lamp in enumerate(lamps)))) < 0.1


def test_looks_at_one_view_are_averaged_and_then_it_stays_still():
    looks = [evidence(SCENE, DAY, 0.3 * (-1) ** n, seed=n) for n in range(30)]
    assert error_deg(believed(*looks[:8])) < 0.05
    assert apart_deg(believed(*looks[:9]).light.colour, believed(*looks).light.colour) < 0.05
    assert believed(*looks).light.confidence == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("share", [0.3, 0.5])
def test_a_part_that_slowly_changes_colour_is_not_the_light(share):
    views = [
        evidence(with_rows(SCENE, share, SCENE * [1 + 0.6 * age, 1, 1]), DAY, 3 * age, seed=n)
        for n, age in enumerate(np.linspace(0, 1, 60))
    ]
    assert error_deg(believed(*views)) < 1


@pytest.mark.parametrize("share", [0.2, 0.3, 0.42])
def test_a_lamp_is_followed_beside_a_window_though_the_estimate_is_at_a_loss(share):
    view_out = surfaces(1) * np.array(light_of(DAY)) / light_of(LAMP) * light_of(LAMP).g / light_of(DAY).g
    before = evidence(with_rows(SCENE, share, surfaces(1)))
    after = evidence(with_rows(SCENE, share, view_out), LAMP, -6 + 9j, 0.1, seed=1)
    assert error_deg(believed(before, after), LAMP) < 0.5


def test_people_who_pass_hardly_move_the_light_and_one_who_stays_counts_in_full():
    passing = [
        evidence(with_rows(SCENE, 0.2, surfaces(n)), DAY, 1.5 * (-1) ** n, seed=n) for n in range(1, 13)
    ]
    lights = [believed(*passing[:count]).light.colour for count in range(2, 13)]
    assert abs(np.diff(lights)).max() < 0.8 * DEGREE
    stayed = believed(*passing, passing[-1])
    assert (stayed.is_busy, stayed.light) == (False, stayed.here.pooled().reading)


def test_the_light_is_followed_behind_a_subject_that_hides_the_whole_scene():
    part = surfaces(1).mean(axis=2, keepdims=True) * ORANGE * 3
    growing = [evidence(with_rows(SCENE, s, part), DAY, 9 * s, 0.8 - 0.7 * s) for s in np.linspace(0, 1, 9)]
    assert error_deg(believed(*growing, evidence(part, LAMP, 9, 0.1, seed=1)), LAMP) < 0.3


def test_views_of_other_places_are_pooled_unless_their_light_is_new():
    errors = [1.5, -1.5, 1.5j, -1.5j, 1.5]
    views = [evidence(surfaces(n), DAY, error) for n, error in enumerate(errors)]
    assert error_deg(believed(*views)) < 0.6
    assert error_deg(believed(*views, evidence(surfaces(9), LAMP)), LAMP) < 0.1


def test_coming_back_to_a_place_gives_its_colour_again_and_does_not_count_it_twice():
    here, there = evidence(SCENE, DAY, 1), evidence(surfaces(1), DAY, -1)
    once, often = believed(here, there), believed(*[here, there] * 10)
    assert often.light == pytest.approx(once.light, abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_no_history_keeps_the_light_from_a_confident_estimate_of_a_varied_view(seed):
    random, history = np.random.default_rng(seed), []
    for n in range(30):
        scene = with_rows(
            surfaces(random.integers(3)), random.choice([0, 0.3, 0.8]), surfaces(random.integers(9))
        )
        error = complex(*random.normal(0, 8, 2))
        history.append(evidence(scene, random.choice([DAY, LAMP]), error, random.uniform(0.1, 0.99), n))
    belief = believed(*history, evidence(SCENE, confidence=0.9, seed=99), gap_s=random.choice([0.2, 600]))
    assert abs(belief.light.colour - DAY) < 3.5 * DEGREE
    assert len(belief.others) < 5
