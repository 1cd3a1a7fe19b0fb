"""Starting, saved state, and getting gains into the ISP. The real picamera2's habits are tested with its adapter."""

import json
import logging
import subprocess
import sys
import time
import zlib
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import awb
from awb.live import saved_state
from awb.simulation.scenarios import covered
from firmware_bridge.cameras.interface import Capture
from firmware_bridge.colour import angle_deg
from firmware_bridge.simulator.camera import Faults, SimulatedCamera
from firmware_bridge.simulator.imager import Mode
from firmware_bridge.simulator.scenes import GREY_CARD
from tests.photographs import SENSOR, view
from tests.rig import Rig


def leave_state(scene):
    rig = Rig(scene, remember=True)
    rig.run(0.5)
    rig.loop.close()
    return rig.light


def test_a_still_right_after_start_waits_for_the_settled_signal():
    with closing(SimulatedCamera(view("tungsten"), SENSOR)) as camera, awb.Balance(camera) as balance:
        assert not balance.wait_until_settled(0.05)
        camera.start()
        assert balance.wait_until_settled(20)
        applied = camera.take_picture(10).gains.illuminant
        assert angle_deg(applied, balance.status.gains.illuminant) < 0.7
        assert angle_deg(applied, camera.true_light) < 4


def test_saved_state_gives_good_gains_on_the_very_first_frame():
    light = leave_state(view("tungsten"))
    assert angle_deg(Rig(view("tungsten"), remember=True).run(0.03).applied[0], light) < 0.05


@pytest.mark.parametrize("scene", ["temple", "chart"])
@pytest.mark.parametrize("age_s", [1, 86400, -86400])
def test_stale_state_never_outweighs_what_the_camera_sees(monkeypatch, scene, age_s):
    leave_state(view("tungsten"))
    now = time.time()
    monkeypatch.setattr(saved_state.time, "time", lambda: now + age_s)
    restarted, fresh = Rig(view("cloudy", scene), remember=True), Rig(view("cloudy", scene))
    restarted.run(0.03), fresh.run(0.03)
    assert angle_deg(restarted.light, fresh.light) < 0.7


@pytest.mark.parametrize(
    "damage", [{}, {"checksum": 0}, {"packed": "kQE=", "checksum": zlib.crc32(b"\x91\x01")}]
)
def test_a_remembered_view_serves_the_next_run_and_one_that_cannot_is_dropped(state_dir, caplog, damage):
    light = leave_state(view())
    (path,) = state_dir.glob("*/state.json")
    state = json.loads(path.read_text())
    path.write_text(json.dumps(state | {"memory": state["memory"] | damage}))
    rig = Rig(covered(view(), 0.8), remember=True)
    assert angle_deg(rig.light, light) < 0.01
    rig.run(0.2)
    fresh = Rig(covered(view(), 0.8))
    fresh.run(0.2)
    assert angle_deg(rig.light, fresh.light if damage else light) < 0.5
    assert caplog.text == ""


def test_a_remembered_view_is_only_a_prior():
    leave_state(covered(view("tungsten"), 0.6, np.array([0.3, 0.7, 1.4])))
    restarted, fresh = Rig(view("tungsten"), remember=True), Rig(view("tungsten"))
    restarted.run(0.2), fresh.run(0.2)
    assert angle_deg(restarted.light, fresh.light) < 0.5


def test_state_is_for_one_camera_and_one_calibration(state_dir, caplog):
    leave_state(view("tungsten"))
    assert [path.name for path in state_dir.iterdir()] == ["sim-imx708"]
    assert Rig(view(), remember=True, sensor=awb.Sensor.named("imx477")).camera.controls_written == 0
    assert Rig(view(), remember=True, sensor=awb.Sensor.named("imx708", "vc4")).camera.controls_written == 0
    assert "Pi 5" in caplog.text


def test_a_thirty_second_exposure_is_balanced_from_one_frame():
    rig = Rig(view("tungsten", lux=0.5), frame_rate=1 / 30)
    rig.camera.step()
    assert (rig.status.state, rig.error_deg < 4) == ("settled", True)
    rig.run(30, view("cloudy", lux=0.5))
    assert (rig.status.state, rig.error_deg < 4) == ("settled", True)


def test_a_lock_never_moves_and_impossible_gains_are_refused():
    rig = Rig(view())
    rig.run(0.5)
    locked = rig.loop.lock().gains
    for gains in ((0, 0), (-1, 2), (float("nan"), 1), (1, float("inf"))):
        with pytest.raises(awb.InputError, match="above zero"):
            rig.loop.set_gains(*gains)
    trace = rig.run(2, lambda time_s: view("tungsten" if int(time_s * 4) % 2 else "cool LED", "chart"))
    assert {(status.state, status.gains) for status in trace.statuses} == {("locked", locked)}
    assert trace.since(0.7).drift_deg() == 0


def test_a_flash_is_measured_once_and_recalled_by_name():
    flash = view("cool LED", card=True)
    with closing(SimulatedCamera(flash, SENSOR)) as camera, awb.Balance(camera) as balance:
        camera.start()
        balance.save_profile("Flash", awb.Settings(gains=balance.measure(GREY_CARD, 20).gains))
    rig = Rig(lambda time_s: flash if round(time_s * 30) == 20 else view("tungsten"))
    rig.loop.use_profile("flash")
    assert rig.run(1).errors_deg[20] < 0.3


def test_size_depth_order_and_crop_may_change_between_frames():
    rig = Rig(view("warm LED"))
    before = rig.run(0.5).applied[-1]
    still = Mode((1024, 768), "BGGR_PISP_COMP1", hflip=True, vflip=True)
    for mode, seconds in ((still, 0.03), (Mode(), 0.3), (Mode((640, 480), "SGRBG12"), 0.5), (Mode(), 0.3)):
        rig.camera.mode = mode
        assert angle_deg(rig.run(seconds).applied, before).max() < 0.6


@pytest.mark.parametrize("delay", range(1, 9))
def test_late_and_lost_controls_are_resent_without_overshoot(delay):
    rig = Rig(view(), delay_frames=delay, faults=Faults(lost_controls=0.5, dropped_frames=0.2), seed=delay)
    start = rig.run(1.5).applied[-1]
    trace = rig.run(3, view("tungsten"))
    assert angle_deg(trace.applied[-1], rig.light) < 0.3
    assert angle_deg(trace.applied, start).max() < angle_deg(rig.light, start) + 0.5
    assert trace.since(3.5).drift_deg() < 0.3


def test_a_camera_that_ignores_its_gains_is_named():
    rig = Rig(view("greenish LED"), faults=Faults(lost_controls=1))
    rig.run(3)
    assert "not applying" in rig.status.advice


def test_saved_gains_give_way_to_the_stock_white_balance_when_raw_data_never_comes():
    leave_state(view("tungsten"))
    rig = Rig(view(), remember=True)
    rig.camera._read = lambda: Capture(rig.camera.time_s, None, problem="sensor HDR is on")
    for _ in range(8):
        rig.camera.step()
    assert (rig.status.state, rig.status.reason, rig.camera.isp.automatic) == (
        "holding",
        "sensor HDR is on",
        True,
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[: len(text) // 2],
        lambda text: "\0" * len(text),
        lambda text: json.dumps(json.loads(text) | {"gains": [0, 0]}),
        lambda text: json.dumps(json.loads(text) | {"format_version": 99}),
    ],
)
def test_a_corrupt_state_file_is_logged_once_and_the_camera_runs(state_dir, caplog, damage):
    leave_state(view())
    (path,) = state_dir.glob("*/state.json")
    path.write_text(damage(path.read_text()))
    rig = Rig(view("tungsten"), remember=True)
    assert rig.run(0.5).errors_deg[-1] < 4
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    assert "state.json" in caplog.text


@pytest.mark.parametrize("errno", [28, 30])
def test_a_full_or_read_only_disk_is_logged_once_and_loses_no_profile(monkeypatch, caplog, state_dir, errno):
    rig = Rig(
        lambda time_s: view("tungsten" if int(time_s) // 100 % 2 else "daylight"),
        remember=True,
        frame_rate=0.1,
    )
    rig.loop.save_profile("kept", awb.Settings(gains=(2, 2)))

    def fail(descriptor):
        raise OSError(errno, "the disk refuses")

    monkeypatch.setattr("os.fsync", fail)
    assert rig.run(600).errors_deg[-1] < 4
    with pytest.raises(OSError, match="refuses"):
        rig.loop.save_profile("kept", awb.Settings(gains=(3, 3)))
    rig.loop.close()
    assert len(caplog.records) == caplog.text.count("the disk refuses") == 1
    assert rig.loop.profiles.get("kept").settings.gains == (2, 2)
    assert not list(state_dir.rglob("*.part"))


def test_a_process_killed_while_saving_leaves_the_old_profile_whole():
    rig = Rig(view())
    rig.loop.save_profile("kept", awb.Settings(gains=(2, 2)))
    script = """
import os, awb
from awb.live.profiles import Profiles
from firmware_bridge.cameras.interface import CameraIdentity
os.fsync = lambda descriptor: os.kill(os.getpid(), 9)
Profiles(CameraIdentity("sim", "imx708"), awb.Sensor.named("imx708")).save("kept", awb.Settings(gains=(3, 3)))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert rig.loop.profiles.names() == ["kept"]
    assert rig.loop.profiles.get("kept").settings.gains == (2, 2)


def test_state_is_written_seldom(monkeypatch):
    writes = []
    monkeypatch.setattr("awb.stored.calibration.write_record", lambda path, record: writes.append(record))
    rig = Rig(
        lambda time_s: view("tungsten" if int(time_s) % 8 < 4 else "daylight"), remember=True, frame_rate=2
    )
    rig.run(300)
    assert 2 <= len(writes) <= 5
    rig.run(100, view())
    del writes[:]
    rig.run(300)
    assert not writes


@pytest.mark.parametrize("exposure", [0, 1e-4, 1000])
def test_black_and_clipped_frames_leave_the_gains_alone_and_light_is_picked_up_after(exposure):
    rig = Rig(view())
    rig.run(0.7)
    trace = rig.run(1, replace(view("tungsten", "blank"), exposure=exposure))
    assert trace.drift_deg() < 0.15
    assert (rig.status.state, rig.status.estimate.confidence) == ("holding", 0)
    assert ("saturated" if exposure > 1 else "too dark") in rig.status.reason
    assert rig.run(1, view("tungsten", "chart")).errors_deg[-1] < 4
    assert rig.status.state == "settled"
