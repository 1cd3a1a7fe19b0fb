"""The loop on late pictures without metadata, in simulated time."""

import random
from dataclasses import replace

import numpy as np
import pytest

from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.frames.finished import FinishedFrame, FinishedPicture
from firmware_bridge.region import Region
from tests.camera_checks import CARD
from tests.photographs import SENSOR, view
from tests.rig import Rig
from tests.streamer_rig import StreamerRig, with_contrast, with_saturation
from tests.streamers import STOCK, LateCamera

SMALL = (128, 96)


@pytest.mark.parametrize("gains", [Gains(2.2, 1.6), Gains(1.3, 2.6), Gains(0.9, 2.0)])
def test_undoing_the_isp_gives_the_light_on_a_card_whatever_the_gains(gains):
    camera = LateCamera(view("fluorescent", card=True), delay_s=0)
    camera.change(gains=gains)
    frame = FinishedFrame(FinishedPicture(lambda _, pixels=camera.pixels(): pixels), gains)  # noqa: B008
    for cells in (frame.sample(SENSOR, CARD).cells, frame.linear_rgb(SENSOR, None)[CARD.slices(192, 256)]):
        assert angle_deg(cells.mean(axis=(0, 1)), camera.view.light) < 0.5


def test_no_more_pixels_are_asked_for_than_the_area_needs():
    asked = []
    picture = FinishedPicture(lambda least: asked.append(least) or np.full((96, 128, 3), 99, np.uint8))
    for gains in (Gains(2, 2), Gains(1, 3)):
        FinishedFrame(picture, gains).sample(SENSOR)
    FinishedFrame(picture, gains).sample(SENSOR, Region(0, 0, 0.1, 0.1))
    assert asked == [(128, 96), (320, 320)]


@pytest.mark.parametrize(("delay_s", "within_s"), [(0.1, 2.2), (1, 4), (3, 11)])
def test_it_settles_where_raw_frames_do_follows_a_lamp_and_then_writes_nothing(delay_s, within_s):
    rig = StreamerRig(view("daylight"), delay_s, size=SMALL)
    start = rig.run(15)[1][-1]
    assert angle_deg(start, Rig(view("daylight")).run(0.5).applied[-1]) < 1.5
    rig.late.change(view("tungsten"))
    times, lights = rig.run(20)
    assert (rig.late.error_deg < 4, rig.loop.status.is_settled) == (True, True)
    assert angle_deg(lights[times > times[0] + within_s], lights[-1]).max() < 1  # two steps
    assert angle_deg(lights, start).max() < angle_deg(lights[-1], start) + 1
    rig.late.writes.clear()
    rig.run(200)
    assert len(rig.late.writes) <= 1


@pytest.mark.parametrize("seed", range(10))
def test_no_timing_of_lamps_and_restarts_leaves_it_wrong(seed):
    draw = random.Random(seed)
    rig = StreamerRig(view(card=True), draw.uniform(0.1, 3), size=SMALL, balance={"grey": CARD})
    for _ in range(8):
        rig.run(draw.uniform(0.1, 4))
        if draw.random() < 0.3:
            rig.late.change(gains=STOCK)
        else:
            rig.late.change(view(draw.choice(["tungsten", "daylight", "fluorescent"]), card=True))
    rig.run(30)
    assert rig.late.error_deg < 1


@pytest.mark.parametrize("delay_s", [0.1, 3])
def test_our_own_gains_never_pass_for_a_change_of_light(delay_s):
    rig, seen = StreamerRig(view("fluorescent", card=True), delay_s, size=SMALL), []
    rig.run(12)
    for gains in ((1.5, 2.6), (2.2, 1.9), (2.15, 1.95)):
        rig.loop.set_gains(*gains)
        for _ in range(40):
            rig.run(0.1)
            seen.append(rig.loop.status.estimate.illuminant)
        assert rig.late.gains == pytest.approx(gains, abs=1e-3)
    # A misread picture would be out by the step, over 10°. Wrong gains also clip some colours away.
    assert angle_deg(seen, seen[0]).max() < 2.5


@pytest.mark.parametrize("settings", [{}, {"grey": CARD}])
def test_gains_that_clip_the_whole_picture_do_not_stick(settings):
    hazy = view("cloudy", card=True)
    rig = StreamerRig(
        replace(hazy, image=hazy.image / 2 + 0.4 * np.array(hazy.light)), size=SMALL, balance=settings
    )
    rig.loop.set_gains(1, 7)
    rig.run(8)
    rig.loop.unlock()
    rig.run(20)
    assert rig.late.error_deg < 5


def test_a_restart_that_drops_a_held_colour_is_noticed():
    rig = StreamerRig(view(), 1, size=SMALL, balance={"gains": (2.3, 1.5)})
    rig.run(8)
    rig.late.change(gains=STOCK)
    rig.run(2)
    assert rig.late.gains == pytest.approx((2.3, 1.5), abs=1e-3)


def test_a_streamer_that_ignores_its_gains_is_named_and_nothing_runs_away():
    rig = StreamerRig(view("tungsten"), 0.5, size=SMALL)
    rig.late.is_deaf = True
    rig.run(120)
    assert "not applying" in rig.loop.status.advice
    assert len(rig.late.writes) < 20
    assert np.ptp(rig.late.writes[1:], axis=0).max() < 0.15
    rig.late.is_deaf = False
    rig.run(30)
    assert (rig.late.error_deg < 4, rig.loop.status.advice) == (True, "")


@pytest.mark.parametrize("factor", [0.7, 1.3])
@pytest.mark.parametrize("look", [with_contrast, with_saturation])
def test_the_owners_contrast_and_saturation_are_found_and_undone(look, factor):
    rig, plain = StreamerRig(view("tungsten"), finish=look(factor)), StreamerRig(view("tungsten"))
    assert angle_deg(rig.run(12)[1][-1], plain.run(12)[1][-1]) < 1


def test_small_writes_wait_until_the_last_must_have_arrived():
    rig = StreamerRig(view("daylight"), 3)
    rig.loop.configure(gains=(2.0, 1.7))
    rig.run(15), rig.late.writes.clear()
    for n in range(20):
        rig.loop.configure(gains=(2.01 if n % 2 else 1.99 - n / 5000, 1.7))
        rig.run(0.4)
    assert 1 <= len(rig.late.writes) <= 3
    rig.run(10)
    assert rig.late.gains == pytest.approx((2.01, 1.7))
