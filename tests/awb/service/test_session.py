"""Faults of the camera and of the white balance, through the real picamera2 where they can be."""

import time
from contextlib import closing
from dataclasses import replace

import pytest

from awb.live import pulse
from awb.live.pulse import frame_time_s
from awb.service import session
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import CameraError
from firmware_bridge.opening import open_camera
from firmware_bridge.simulator.camera import Faults
from tests.libcamera_stand_in.fixtures import pi as pi
from tests.libcamera_stand_in.fixtures import wait_until
from tests.serving import CARD, SMALL_SIM, ask, card_cast, jpegs, serving


@pytest.fixture(autouse=True)
def quick_to_notice(monkeypatch):
    monkeypatch.setattr(pulse, "STALL_S", 0.4)
    monkeypatch.setattr(session, "FIRST_RETRY_S", 0.05)


def test_an_unplugged_camera_comes_back_with_its_lock_stream_and_recording(pi, tmp_path, caplog):
    pi.module.speed = 1
    camera = {"size": (320, 240), "frame_rate": 10}
    with (
        serving(camera=camera, video={"record": tmp_path / "out.mp4"}) as service,
        closing(jpegs(service.entry)) as stream,
    ):
        gains = ask(service.entry, "/api/balance", {"grey": CARD}).json["gains"]
        wait_until(lambda: card_cast(next(stream)) < 0.04 and (tmp_path / "out.mp4").stat().st_size)
        module, module.stalled = pi.module, True
        pi.plug_in()
        wait_until(lambda: "no camera 0" in "".join(service.commands.problems))
        assert ask(service.entry, "/api/status").json["state"] == "stalled"
        assert ask(service.entry, "/snapshot").status == 503
        assert ask(service.entry, "/api/settings", {"gains": gains}).status == 200

        module.stalled = False
        pi.plug_in(module)
        wait_until(lambda: not service.commands.problems)
        assert service.session.take_picture().gains == pytest.approx(gains, abs=0.002)
        ask(service.entry, "/api/settings", {"preset": "daylight"})
        wait_until(lambda: card_cast(next(stream)) > 0.3)
        wait_until(lambda: (tmp_path / "out-1.mp4").stat().st_size)
    assert [record.message.split(":")[0] for record in caplog.records] == [
        "the camera stopped sending frames",
        "the camera is back",
    ]


def test_retries_back_off_and_take_no_other_camera(monkeypatch):
    attempts = []

    def reopen(settings, options):
        attempts.append(time.monotonic())
        if len(attempts) < 4:
            raise CameraError("there is no camera")
        camera = open_camera(settings)
        if len(attempts) == 4:
            camera.identity = replace(camera.identity, port="another")
        return camera

    with serving() as service:
        monkeypatch.setattr(session, "open_camera", reopen)
        first = service.session.camera
        first.faults = Faults(dropped_frames=1)
        wait_until(lambda: service.session.camera is not first and not service.commands.problems)
        assert service.session.camera.identity == first.identity
    assert len(attempts) == 5
    assert attempts[4] - attempts[3] > 0.9 * 8 * session.FIRST_RETRY_S


def test_a_camera_that_opens_but_stays_silent_is_opened_again(monkeypatch):
    cameras = []

    def open_mute_once(settings, options):
        cameras.append(camera := open_camera(settings))
        camera.faults = Faults(dropped_frames=len(cameras) == 1)
        return camera

    monkeypatch.setattr(session, "open_camera", open_mute_once)
    monkeypatch.setattr(pulse, "SETTLE_S", 0.2)
    with serving() as service:
        assert service.session.camera is cameras[-1] is not cameras[0]


def test_slow_frames_are_no_stall(caplog):
    with serving(camera=SMALL_SIM | {"frame_rate": 1.25}) as service:
        camera = service.session.camera
        wait_until(lambda: camera.time_s > 2)
        assert service.session.camera is camera
    assert not caplog.records


@pytest.mark.parametrize(
    ("settings", "expected_s"),
    [
        ({}, 1 / 30),
        ({"frame_rate": 0.1}, 10),
        ({"controls": {"FrameDurationLimits": [100, 60_000_000]}}, 60),
        ({"controls": {"ExposureTime": "long", "FrameRate": 0.5}}, 2),
    ],
)
def test_long_exposures_are_allowed_for(settings, expected_s):
    assert frame_time_s(CameraSettings(**settings)) == pytest.approx(expected_s)
    assert pulse.Pulse(CameraSettings(**settings)).patience_s > 8 * expected_s


def test_a_white_balance_that_fails_is_restarted_and_keeps_its_settings():
    with serving() as service:
        camera, broken = service.session.camera, service.session.balance
        broken.set_gains(2.0, 1.5)
        worker, broken._controller.tracker.update = broken._worker, lambda *frame: 1 / 0
        wait_until(lambda: broken._worker is not worker)
        assert broken.wait_until_settled(30)
        wait_until(lambda: service.session.take_picture().gains == pytest.approx((2.0, 1.5)))
        assert service.session.camera is camera
