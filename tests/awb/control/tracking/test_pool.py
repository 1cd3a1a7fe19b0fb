from functools import reduce

import numpy as np
import pytest

from awb.control.tracking.pool import Pool
from awb.control.tracking.view import DEGREE
from tests.views import DAY, LAMP, apart_deg, reading


def estimates(lights, seed=0):
    """With the errors that their confidence implies."""
    own = reading(0j)
    noise = np.random.default_rng(seed).normal(0, own.variance**0.5, (len(lights), 2)) @ [1, 1j]
    return [own.moved(light, 0) for light in np.array(lights) + noise]


def pooled(readings, pool=None):
    return reduce(Pool.joined, readings, pool or Pool())


def test_views_in_one_light_come_close_to_their_plain_mean():
    runs = [estimates([DAY] * 10, seed) for seed in range(40)]
    ours = np.mean([apart_deg(pooled(run).reading.colour, DAY) for run in runs])
    ideal = np.mean([apart_deg(np.mean([each.colour for each in run]), DAY) for run in runs])
    assert ours < 1.25 * ideal
    assert pooled(runs[0]).reading.confidence > 0.93


def test_a_new_light_is_not_pooled_with_the_old():
    pool = pooled([*estimates([DAY] * 10), reading(LAMP)])
    assert pool.views == 1
    assert apart_deg(pool.reading.colour, LAMP) < 0.1


def test_one_wild_view_does_not_lose_what_was_known():
    pool = pooled([reading(DAY)] * 10 + [reading(DAY + 9 * DEGREE), reading(DAY + 1.5j * DEGREE)])
    assert apart_deg(pool.reading.colour, DAY) < 1
    assert pool.views > 5


def test_a_small_change_of_light_wins_in_the_end():
    pool = pooled([reading(DAY)] * 200 + [reading(DAY + 3 * DEGREE)] * 8)
    assert apart_deg(pool.reading.colour, DAY + 3 * DEGREE) < 0.5


def test_a_camera_whose_every_view_has_a_new_light_stops_pooling():
    pool = pooled([reading(DAY), reading(LAMP), reading(DAY + 0.4j)] * 4 + [reading(DAY)])
    assert apart_deg(pool.joined(reading(DAY + 3 * DEGREE)).reading.colour, DAY + 3 * DEGREE) < 0.5


def test_glimpses_and_old_views_count_for_less():
    old, new = pooled([reading(DAY)] * 3), reading(DAY + 4 * DEGREE)
    glimpsed, usual, stale = (
        apart_deg(pool.reading.colour, DAY)
        for pool in (old.joined(new, 0.1), old.joined(new), old.unwatched(3600).joined(new))
    )
    assert glimpsed < usual / 3 < usual < stale


def test_a_measured_change_carries_every_run():
    pool = pooled(estimates([DAY] * 5))
    assert pool.moved(0.3j, 0.01).reading == pytest.approx(pool.reading.moved(0.3j, 0.01))


def test_it_stays_small_and_a_distribution():
    random = np.random.default_rng(0)
    pool = pooled(reading(complex(*random.normal(0, 2, 2)), random.random()) for _ in range(1000))
    assert len(pool.runs) < 12
    assert sum(run.chance for run in pool.runs) == pytest.approx(1)


def test_views_may_differ_more_in_warmth_than_in_tint_and_still_share_a_light():
    old, warmer = pooled([reading(DAY)] * 4), (LAMP - DAY) / abs(LAMP - DAY)
    along, across = (
        old.joined(reading(DAY + 7 * DEGREE * way)).runs[0].chance for way in (warmer, 1j * warmer)
    )
    assert along < across / 3
