import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import awb
from awb.live import pulse
from awb.simulation.trace import Trace
from firmware_bridge.colour import angle_deg
from firmware_bridge.simulator.camera import SimulatedCamera
from tests.photographs import SENSOR, view
from tests.rig import Rig, largest_step_deg


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@pytest.mark.parametrize(("kelvin", "tint"), [(2700, 0), (4000, 0.01), (9000, -0.008)])
def test_kelvin_and_tint_go_in_and_come_out(kelvin, tint):
    rig = Rig(view(), {"balance": {"temperature_k": kelvin, "tint": tint}})
    applied = awb.Illuminant(*rig.run(0.2).applied[-1])
    for result in (SENSOR.temperature_and_tint(applied), (rig.status.temperature_k, rig.status.tint)):
        assert result == (pytest.approx(kelvin, abs=10), pytest.approx(tint, abs=1e-4))


@pytest.mark.parametrize("preset", ["daylight", "cloudy", "tungsten", "fluorescent"])
def test_a_preset_suits_its_light(preset):
    assert Rig(view(preset), {"balance": {"preset": preset.upper()}}).run(0.1).errors_deg[0] < 1.5


def test_unlocking_works_live_and_glides_from_the_held_gains():
    rig, free = Rig(view()), Rig(view())
    rig.run(0.5), free.run(0.5)
    rig.loop.set_gains(1.3, 2.8)
    assert rig.run(0.5).applied[-1] == pytest.approx(awb.Gains(1.3, 2.8).illuminant)
    assert rig.loop.unlock().gains == (1.3, 2.8)
    trace = rig.run(2)
    assert 0 < largest_step_deg(trace.applied) < trace.drift_deg() / 4
    assert (angle_deg(rig.light, free.light) < 0.5, rig.status.state) == (True, "settled")


def test_unlocking_brings_back_the_settings_from_before():
    rig = Rig(view(card=True), {"balance": {"mode": "timelapse", "grey": (0.75, 0.75, 0.1, 0.1)}})
    rig.run(0.2)
    before = rig.loop.configure(warmth=0.5) and rig.loop.settings
    rig.loop.lock(), rig.loop.set_temperature(3000)
    assert rig.loop.configure(tint=0.01).tint == pytest.approx(0.01, abs=1e-4)
    rig.loop.unlock()
    assert rig.loop.settings == before


@pytest.mark.parametrize("mode", ["once", "lock"])
def test_measuring_once_waits_for_a_picture_and_then_locks(mode):
    rig = Rig(replace(view(), exposure=0), {"balance": {"mode": mode}})
    assert rig.run(0.3).statuses[-1].state == "holding"
    assert rig.run(0.5, view("tungsten")).errors_deg[-1] < 4
    assert rig.run(1, view()).drift_deg() == 0
    rig.loop.configure(mode="once")
    assert (rig.run(0.5).errors_deg[-1] < 4, rig.status.state) == (True, "locked")


def test_a_kelvin_range_and_warmth_limit_the_correction():
    free, limited, warm = (
        Rig(view("tungsten"), {"balance": s}) for s in ({}, {"kelvin_range": [4000, 6500]}, {"warmth": 0.5})
    )
    for rig in (free, limited, warm):
        rig.run(1)
    assert limited.status.temperature_k == pytest.approx(4000, abs=20)
    assert 2e6 / warm.status.temperature_k == pytest.approx(
        1e6 / free.status.temperature_k + 1e6 / 5500, rel=0.04
    )
    assert limited.status.state == warm.status.state == "settled"


def test_timelapse_mode_starts_right_and_then_moves_slowly():
    rig = Rig(view(), {"balance": {"mode": "timelapse"}}, frame_rate=0.1, delay_frames=1)
    assert rig.run(30).errors_deg[-1] < 4
    trace = rig.run(1500, view("tungsten"))
    assert largest_step_deg(trace.applied) < trace.drift_deg() / 20
    assert trace.errors_deg[-1] < 4


def test_the_applications_own_gains_stand_until_it_unlocks():
    rig = Rig(view())
    rig.run(0.5)
    rig.camera.override(awb.Gains(1.5, 2.5))
    trace = rig.run(1, view("cloudy"))
    assert trace.applied[-1] == pytest.approx(awb.Gains(1.5, 2.5).illuminant)
    assert (rig.status.state, rig.status.gains) == ("yielded", (1.5, 2.5))
    rig.loop.unlock()
    assert rig.run(2).errors_deg[-1] < 4


def test_when_the_worker_fails_frames_keep_flowing_under_the_stock_white_balance(monkeypatch, caplog):
    with closing(SimulatedCamera(view("tungsten"), SENSOR)) as camera, awb.Balance(camera) as balance:
        camera.start()
        assert balance.wait_until_settled(20)
        monkeypatch.setattr(awb.Controller, "observe", lambda *arguments: 1 / 0)
        assert eventually(lambda: camera.isp.automatic)
        assert angle_deg(camera.take_picture(10).gains.illuminant, camera.true_light) < 5
        assert (balance.status.state, balance.wait_until_settled(20)) == ("stopped", False)
        assert "ZeroDivisionError" in balance.status.reason
    assert len(caplog.records) == 1


def test_a_program_that_exits_without_closing_restores_the_stock_white_balance():
    script = """
import atexit, numpy as np, awb
from firmware_bridge.simulator.camera import SimulatedCamera
from firmware_bridge.simulator.world import View
sensor = awb.Sensor.named("imx708")
camera = SimulatedCamera(View(np.full((8, 8, 3), 0.4) * sensor.white, sensor.white), sensor)
atexit.register(lambda: print([camera.step() for _ in range(5)] and camera.isp.automatic))
awb.Balance(camera).set_gains(2, 2)
print(camera.step().gains)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["Gains(red=2.0, blue=2.0)", "True"]


def test_a_stall_is_noticed_and_a_reopened_camera_carries_on(monkeypatch):
    monkeypatch.setattr(pulse, "STALL_S", 0.3)
    camera, reopened = SimulatedCamera(view(), SENSOR), SimulatedCamera(view("tungsten"), SENSOR)
    with awb.Balance(camera) as balance:
        camera.start()
        assert balance.wait_until_settled(20)
        locked = balance.lock().gains
        camera.close()
        assert eventually(lambda: balance.status.state == "stalled")
        with pytest.raises(awb.CameraError, match="no frame"):
            balance.measure(timeout_s=0.05)
        balance.move_to(reopened)
        assert Trace.record(reopened, 0.1).applied[0] == pytest.approx(locked.illuminant)
        assert eventually(lambda: balance.status.state == "locked")


def test_no_frame_or_clock_however_broken_gives_invalid_gains():
    random, controller = np.random.default_rng(0), awb.Controller(awb.Estimator(SENSOR))
    good = [view(light, "chart").image for light in ("daylight", "tungsten", "green laser")]
    for _ in range(1500):
        image = good[random.integers(3)].copy()
        if random.random() < 0.4:
            image = random.random((*random.integers(1, 90, 2), 3)) ** random.uniform(0, 9, 3)
        image[random.random(image.shape) < random.choice([0, 0, 0.01, 1])] = random.choice(
            [np.nan, np.inf, 0, -1, 1e-30]
        )
        time_s = random.choice([random.uniform(-1e9, 1e9), 0, np.nan, np.inf])
        status = controller.update(image, time_s, random.choice([None, np.nan, -1, 0, 400, np.inf]))
        assert all(0.1 <= gain <= 16 for gain in status.gains)
        assert 0 <= status.estimate.confidence <= 1
        assert status.reason


def test_a_steady_scene_is_not_estimated_again(monkeypatch):
    rig, calls = Rig(view()), []
    rig.run(0.5)
    monkeypatch.setattr(awb.Estimator, "estimate", lambda *arguments: calls.append(arguments))
    rig.run(3)
    assert (calls, rig.status.state) == ([], "settled")
