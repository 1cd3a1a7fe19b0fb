"""The whole loop, through the real picamera2, as a Pi 4 and as a Pi 5."""

import pytest

import awb
from awb import State
from firmware_bridge.colour import angle_deg
from tests.camera_checks import CARD, cast_deg, gap_deg
from tests.libcamera_stand_in import Module, fixtures
from tests.libcamera_stand_in.fixtures import tuning_document, wait_until

pi = fixtures.pi
THEIRS = (2.5, 1.5)
ESTIMATOR_DEG = 4  # what the default model may be off by; the loop itself is held to far less


def started(pi, number=0, **options):
    """A camera that shows the whole scene, with its grey card."""
    picam2 = pi.Picamera2(number, **options)
    width, height = picam2.sensor_resolution
    size = (width // 32 * 2, height // 32 * 2)
    picam2.start(picam2.create_preview_configuration({"size": size}, raw={"size": (width // 2, height // 2)}))
    return picam2


def gains(picam2):
    return picam2.capture_metadata(wait=60)["ColourGains"]


def truth(picam2):
    return picam2.camera.pipeline.light


def frames_until(picam2, condition):
    return next(count for count in range(1, 300) if condition(gains(picam2)))


def test_after_a_lamp_change_the_frames_carry_the_new_estimate(pi):
    picam2 = started(pi)
    with awb.attach(picam2) as balance:
        assert balance.wait_until_settled(60)
        assert gap_deg(gains(picam2), truth(picam2)) < ESTIMATOR_DEG
        pi.module.light = "daylight"
        frames = frames_until(picam2, lambda applied: gap_deg(applied, truth(picam2)) < ESTIMATOR_DEG)
        assert frames < 30  # the stock filter takes twice that and more
        assert balance.wait_until_settled(60)
        # The gains also rest on the earlier lamp's estimate, so they need not be the latest one's.
        assert (
            gap_deg(gains(picam2), balance.status.estimate.illuminant)
            < balance.status.estimate.error_bound_deg
        )
        assert gap_deg(gains(picam2), balance.status.gains.illuminant) < 0.5
        assert not picam2.camera.pipeline.isp.automatic
    wait_until(lambda: picam2.camera.pipeline.isp.automatic)


def test_late_and_lost_controls_still_arrive(pi):
    pi.module.extra_delay_frames, pi.module.controls_to_lose = 5, 3
    picam2 = started(pi)
    with awb.attach(picam2, gains=THEIRS) as balance:
        assert balance.wait_until_settled(60)
        assert [gains(picam2) for _ in range(10)] == [THEIRS] * 10
    assert pi.module.controls_to_lose == 0


def test_a_still_in_another_mode_matches_the_preview(pi):
    picam2 = started(pi)
    stale = picam2.create_still_configuration(
        {"size": (4608, 2592)}, raw=None, controls={"ColourGains": THEIRS}
    )
    with awb.attach(picam2, grey=CARD) as balance:
        assert balance.wait_until_settled(60)
        assert cast_deg(picam2.capture_array()) < 0.7
        assert cast_deg(picam2.switch_mode_and_capture_array(stale)[::16, ::16]) < 0.7
        assert cast_deg(picam2.capture_array()) < 0.7
        assert balance.wait_until_settled(60)


def test_saved_state_makes_the_very_first_frame_right(pi):
    with started(pi) as picam2, awb.attach(picam2) as balance:
        assert balance.wait_until_settled(60)
        settled = balance.status.gains
    picam2, seen = pi.Picamera2(), []
    picam2.post_callback = lambda request: seen.append(request.get_metadata()["ColourGains"])
    with awb.attach(picam2):
        picam2.start()
        assert gap_deg(wait_until(lambda: seen)[0], settled.illuminant) < 0.3


@pytest.mark.parametrize("attach_first", [True, False])
def test_a_picture_taken_at_once_does_not_carry_the_last_runs_light(pi, monkeypatch, attach_first):
    monkeypatch.setattr("awb.live.balance._START_S", 60)  # for a busy machine
    with started(pi) as picam2, awb.attach(picam2) as balance:
        assert balance.wait_until_settled(60)
    pi.plug_in(Module(speed=4, light="shade"))
    picam2 = pi.Picamera2() if attach_first else started(pi)
    with awb.attach(picam2):
        picam2.start()
        assert max(gap_deg(gains(picam2), truth(picam2)) for _ in range(10)) < 2 * ESTIMATOR_DEG


def test_the_application_can_take_over_and_give_back(pi):
    picam2 = started(pi)
    with awb.attach(picam2) as balance:
        assert balance.wait_until_settled(60)
        picam2.set_controls({"ColourGains": THEIRS})
        assert balance.status.state is State.YIELDED
        picam2.drop_frames(6)
        assert [gains(picam2) for _ in range(12)] == [THEIRS] * 12
        balance.unlock()
        frames_until(picam2, lambda applied: gap_deg(applied, truth(picam2)) < ESTIMATOR_DEG)


@pytest.mark.parametrize("way", ["set_controls", "attribute", "before attaching"])
def test_the_applications_awb_mode_is_honoured_and_auto_returns(pi, way):
    picam2 = pi.Picamera2()
    picam2.configure(
        picam2.create_preview_configuration(controls={"AwbMode": 5} if way == "before attaching" else {})
    )
    with awb.attach(picam2) as balance:
        picam2.start()
        assert balance.wait_until_settled(60)
        if way == "attribute":
            picam2.controls.AwbMode = 5
        elif way == "set_controls":
            picam2.set_controls({"AwbMode": 5})
        daylight = balance.sensor.illuminant_at(5500)
        frames_until(picam2, lambda applied: gap_deg(applied, daylight) < 3)
        assert balance.status.layer == "application"
        assert balance.unlock().layer == "defaults"
        picam2.set_controls({"AwbMode": 5})
        assert balance.status.layer == "application"
        picam2.set_controls({"AwbMode": 0})
        frames_until(picam2, lambda applied: gap_deg(applied, truth(picam2)) < ESTIMATOR_DEG)


def test_a_lock_outlasts_a_lamp_change_and_a_restart(pi):
    picam2 = started(pi)
    with awb.attach(picam2) as balance:
        assert balance.wait_until_settled(60)
        held = balance.lock().gains
        with pytest.raises(awb.InputError):
            balance.set_gains(0, 0)
        picam2.stop()
        pi.module.light = "shade"
        picam2.start()
        assert max(gap_deg(gains(picam2), held.illuminant) for _ in range(12)) < 0.01


def test_a_stall_is_noticed_and_the_loop_carries_on_after_it(pi, monkeypatch):
    monkeypatch.setattr("awb.live.pulse.STALL_S", 0.2)
    picam2 = started(pi)
    with awb.attach(picam2) as balance:
        assert balance.wait_until_settled(60)
        pi.module.stalled = True
        wait_until(lambda: balance.status.state is State.STALLED)
        pi.module.light, pi.module.stalled = "daylight", False
        frames_until(picam2, lambda applied: gap_deg(applied, truth(picam2)) < ESTIMATOR_DEG)


def test_when_the_worker_fails_frames_flow_under_the_stock_white_balance(pi, monkeypatch):
    picam2 = started(pi)
    with awb.attach(picam2, gains=THEIRS) as balance:
        assert balance.wait_until_settled(60)
        monkeypatch.setattr(awb.Controller, "observe", lambda *_, **__: 1 / 0)
        frames_until(picam2, lambda applied: gap_deg(applied, truth(picam2)) < 10)
        assert balance.status.state is State.STOPPED


def test_two_cameras_each_follow_their_own_light_or_share_one(pi):
    pi.plug_in(Module("imx708", speed=2), Module("imx477", speed=2, light="shade"))
    first, second = started(pi, 0), started(pi, 1)
    with awb.attach(first, grey=CARD) as one, awb.attach(second, grey=CARD) as other:
        assert one.wait_until_settled(60)
        assert other.wait_until_settled(60)
        assert max(cast_deg(picam2.capture_array()) for picam2 in (first, second)) < 0.7
        other.set_temperature(one.status.temperature_k, one.status.tint)
        assert other.wait_until_settled(60)
        assert gap_deg(gains(second), other.sensor.illuminant_at(2856)) < 1


def test_multi_exposure_hdr_does_not_move_the_colour(pi):
    picam2 = started(pi)
    with awb.attach(picam2) as balance:
        assert balance.wait_until_settled(60)
        before = balance.status.gains.illuminant
        picam2.set_controls({"HdrMode": 2})
        assert max(gap_deg(gains(picam2), before) for _ in range(30)) < 0.7


def test_sensor_hdr_leaves_the_stock_white_balance_in_charge_despite_saved_state(pi):
    with started(pi) as picam2, awb.attach(picam2) as balance:
        assert balance.wait_until_settled(60)
    pi.plug_in(Module(sensor_hdr=True, speed=8, light="daylight"))
    picam2 = started(pi)
    with awb.attach(picam2) as balance:
        wait_until(lambda: "HDR" in balance.status.reason)
        picam2.drop_frames(10)
        frames_until(picam2, lambda applied: gap_deg(applied, truth(picam2)) < 6)


def test_a_noir_tuning_gives_a_grey_picture_under_infrared(pi, tmp_path):
    path, _ = tuning_document("imx219_noir", pi.platform, tmp_path)
    pi.plug_in(Module("imx219_noir", speed=4, light="infrared"))
    picam2 = started(pi, tuning=str(path))
    with awb.attach(picam2) as balance:
        assert balance.wait_until_settled(60)
        assert balance.status.tuning == str(path)
        assert angle_deg(balance.status.gains.illuminant, truth(picam2)) < 0.7
        assert cast_deg(picam2.capture_array(), awb.Region()) < 0.7


@pytest.mark.parametrize(("gains", "advice"), [((1, 1), "green cast"), ((0.8, 2), "under 1"), ((2, 2), "")])
def test_fixed_gains_that_seldom_do_what_is_meant_get_advice(pi, gains, advice):
    with pi.Picamera2() as picam2, awb.attach(picam2, gains=gains) as balance:
        assert advice in balance.status.advice
        assert bool(advice) == bool(balance.status.advice)
