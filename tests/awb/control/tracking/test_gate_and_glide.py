import math

import numpy as np
import pytest

from awb.control.tracking.gate import Gate
from awb.control.tracking.glide import AT_ONCE_S, Glide


def admitted(jolts, elapsed_s=1 / 30):
    gate = Gate()
    return [gate.admits(jolt, elapsed_s) for jolt in jolts], gate.stray_frames


@pytest.mark.parametrize("stray", [0.5j, None])
def test_frames_that_come_and_go_are_refused_and_counted(stray):
    assert admitted([0j, stray, 0j, stray, stray, 0j]) == ([True, False, True, False, False, True], 3)


def test_a_change_that_lasts_is_admitted_at_the_third_frame():
    assert admitted([0.5, 0.5, 0.5, 0.5]) == ([False, False, True, True], 0)


def test_slow_frames_are_each_believed():
    assert admitted([0.5, -0.5, None], 30) == ([True] * 3, 0)


def test_a_picture_that_never_holds_still_is_admitted_within_a_second():
    assert any(admitted([0.5, -0.5] * 15)[0])


@pytest.mark.parametrize("frames", [1, 7, 300])
def test_a_glide_is_the_exact_lag_behind_a_ramp_at_any_frame_rate(frames):
    glide = Glide(0j)
    for time_s in np.linspace(0, 10, frames + 1)[1:]:
        glide.advance(0.1j * time_s, 10 / frames, 4)
    assert glide.colour == pytest.approx(0.1j * (10 - 4 * (1 - math.exp(-10 / 4))))


def test_a_leap_sets_the_pace_until_it_arrives():
    glide = Glide(0j)
    glide.pace_s = AT_ONCE_S
    assert glide.advance(1, 1 / 30) == 1
    assert 1 < glide.advance(2, 1 / 30).real < 1.2
