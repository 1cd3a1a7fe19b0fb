import itertools

import numpy as np

from awb.scenes import Match, Scene, SceneWatcher

DAY, NIGHT = Scene("day"), Scene("night", "infrared")


def ranked(distances):
    """Stands in for a store: a "thumbnail" here is its distances to the two scenes, or None for black."""
    return distances and sorted(map(Match, (DAY, NIGHT), distances), key=lambda match: match.distance)


def changes(frames, fps=30):
    watcher = SceneWatcher(ranked)
    seen = [(index / fps, watcher.update(frame, index / fps)) for index, frame in enumerate(frames)]
    return [next(run) for _, run in itertools.groupby(seen, key=lambda pair: pair[1])]


def test_the_first_look_is_believed_and_a_new_scene_takes_under_a_second():
    first, (time_s, second) = changes([(0.1, 5)] * 31 + [(5, 0.1)] * 60)
    assert (first, second) == ((0, DAY), NIGHT)
    assert 1.3 < time_s < 1.8


def test_a_passing_hand_is_ignored_and_a_new_view_is_unknown():
    _, (time_s, scene) = changes([(0.1, 5)] * 30 + [(3, 5)] * 45 + [(0.1, 5)] * 15 + [(3, 5)] * 90)
    assert scene is None
    assert 5 <= time_s < 5.5


def test_a_view_at_the_threshold_does_not_flap():
    wobble = np.random.default_rng(0).uniform(0.8, 1.25, 100).repeat(90)
    assert [scene for _, scene in changes([(1.2, 5)] + [(d, 5) for d in wobble])] == [None, DAY]


def test_a_slow_noisy_dusk_hands_over_once():
    rng = np.random.default_rng(1)
    dusk = np.linspace(0, 1, 3000) + rng.uniform(-0.1, 0.1, 100).repeat(30)
    assert [scene for _, scene in changes([(abs(d), abs(1 - d)) for d in dusk])] == [DAY, NIGHT]


def test_brief_glimpses_of_another_scene_change_nothing():
    assert changes(([(0.1, 5)] * 12 + [(5, 0.1)] * 9) * 50) == [(0, DAY)]


def test_a_scene_that_has_gone_ends_even_if_nothing_steady_follows():
    assert changes([(0.1, 5)] * 6 + ([(5, 0.1)] * 6 + [(5, 5)] * 6) * 10)[-1][1] != DAY


def test_black_frames_hold_the_scene():
    assert changes([(0.1, 5)] + [None] * 300) == [(0, DAY)]


def test_a_timelapse_needs_two_frames():
    assert changes([(0.1, 5), (5, 0.1), (5, 0.1)], fps=1 / 64) == [(0, DAY), (128, NIGHT)]


def test_it_looks_five_times_a_second_and_survives_a_restarted_clock():
    looks = []
    watcher = SceneWatcher(looks.append)
    for time_s in [*(100 + np.arange(120) / 120), *(np.arange(120) / 120)]:
        watcher.update(time_s, time_s)
    assert len(looks) == 10


def test_reset_believes_the_next_frame():
    watcher = SceneWatcher(ranked)
    assert watcher.update((0.2, 5), 0) == DAY
    watcher.reset()
    assert watcher.update((0.2, 0), 0.01) == NIGHT
