import math
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

import awb
from awb.estimation.area import Metering
from awb.estimation.metering import Meter
from awb.simulation.scenarios import between
from firmware_bridge.colour import angle_deg
from firmware_bridge.simulator.imager import Imager
from firmware_bridge.simulator.scenes import GREY_CARD
from tests.photographs import SENSOR, studio, view
from tests.rig import Rig

NOIR = awb.Sensor.named("imx708_noir")


def noir(light, lux=400, scene="temple"):
    return view(light, scene, lux, card=True, sensor=NOIR)


def colourfulness(rig):
    pixels = rig.camera.picture().pixels.reshape(48, 8, 64, 8, 3).mean(axis=(1, 3))
    return np.median(np.ptp(pixels, axis=2))


def test_a_bird_box_is_neutral_by_day_and_grey_under_its_lamp():
    rig = Rig(noir("daylight"), sensor=NOIR)
    rig.run(0.3)
    card = Meter(awb.Estimator(NOIR), Metering(grey=GREY_CARD)).measure(rig.camera.last_capture.raw)
    rig.loop.save_profile("day", awb.Settings(gains=card.gains))

    config = {"profiles": {"night": {"infrared": True}}, "day_night": {"day": "day", "night": "night"}}
    rig = Rig(noir("daylight"), config, sensor=NOIR)
    for light, lux, profile in (
        ("daylight", 400, "day"),
        ("infrared", 60, "night"),
        ("daylight", 400, "day"),
    ):
        assert rig.run(1.5, noir(light, lux)).errors_deg[-1] < 0.5
        assert rig.status.profile == profile
        assert (colourfulness(rig) < 4) == (light == "infrared")


def test_with_no_profile_a_lamp_that_takes_over_slowly_still_gives_grey():
    rig = Rig(
        lambda time_s: between(noir("daylight"), noir("infrared"), time_s / 600), sensor=NOIR, frame_rate=0.2
    )
    rig.run(640)
    assert (rig.error_deg < 0.5, colourfulness(rig) < 4, rig.status.temperature_k) == (True, True, None)


@pytest.mark.parametrize("lux", [10_000, 400, None])
def test_a_blank_field_by_day_is_not_night(lux):
    config = {"profiles": {"night": {"infrared": True}}, "day_night": {"night": "night"}}
    trace = Rig(view("daylight", "blank", lux, sensor=NOIR), config, sensor=NOIR).run(1)
    assert {status.profile for status in trace.statuses} == {None}
    assert trace.errors_deg[-1] < 0.5


def test_a_measured_white_lets_the_model_serve_a_noir_camera():
    white = list(studio(NOIR).light(5500.0))
    assert Rig(noir("cloudy"), {"white": white}, sensor=NOIR).run(0.5).errors_deg[-1] < 4


def test_a_card_seen_through_a_blue_filter_is_obeyed_with_gains_under_one():
    light = awb.Illuminant.from_rgb((1.0, 0.25, 0.6))
    rig = Rig(studio(NOIR).view("temple", light, card=True), {"balance": {"grey": GREY_CARD}}, sensor=NOIR)
    assert rig.run(0.5).errors_deg[-1] < 0.3
    assert max(rig.status.gains) < 1


def test_a_module_without_its_filter_is_named():
    mistaken, right = Rig(noir("daylight"), imager=Imager(NOIR)), Rig(view())
    mistaken.run(0.5), right.run(0.5)
    assert "imx708_noir" in mistaken.status.advice
    assert right.status.advice == ""


@pytest.mark.parametrize("has_lux", [True, False])
def test_an_ir_cut_filter_flips_at_dusk(has_lux):
    """Lifting the filter makes the lux leap above the day's threshold, which must not bring the day back."""
    day, night = (
        replace(scene, lux=scene.lux if has_lux else None) for scene in (view(lux=30), noir("infrared", 80))
    )
    rig = Rig(
        day,
        {"profiles": {"IR": {"infrared": True}}, "day_night": {"night": "IR", "dwell_s": 2}},
        sensor=SENSOR,
    )
    statuses = rig.run(1).statuses
    for world, limit in ((night, 0.5), (day, 4)):
        trace = rig.run(4, world)
        assert trace.settling_s() < 1
        assert trace.errors_deg[-1] < limit
        statuses += trace.statuses
    assert [profile for profile, _ in groupby(status.profile for status in statuses)] == [None, "IR", None]


def test_one_hand_over_each_way_in_a_day_of_noisy_lux():
    random, sodium = np.random.default_rng(0), studio().light("sodium")

    def world(time_s):
        sun = 10 ** (1 + 3 * math.cos(time_s * 2 * math.pi / 86400))
        headlights = 100 * (round(time_s / 120) % 37 == 0)
        return replace(
            view("daylight" if sun > 1 else "sodium"), lux=sun * random.uniform(0.6, 1.6) + headlights
        )

    config = {"profiles": {"glow": {"gains": sodium.gains}}, "day_night": {"night": "glow"}}
    trace = Rig(world, config, frame_rate=1 / 120, delay_frames=1).run(86400)
    assert [profile for profile, _ in groupby(status.profile for status in trace.statuses)] == [
        None,
        "glow",
        None,
    ]
    assert angle_deg(trace.applied[360], trace.statuses[360].gains.illuminant) < 0.01
    assert trace.errors_deg[360] < 1.5
    assert trace.errors_deg[-1] < 4
