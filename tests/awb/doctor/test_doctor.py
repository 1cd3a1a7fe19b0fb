import fcntl
import json
import os
import re
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from awb.cli import main
from awb.doctor import camera, system
from awb.service.registry import holder
from firmware_bridge.cameras import holders
from firmware_bridge.sensor import lookup
from firmware_bridge.simulator.scenes import GREY_CARD
from tests.libcamera_stand_in import Module
from tests.libcamera_stand_in.fixtures import pi, tuning_document, wait_until  # noqa: F401

one_pi = pytest.mark.parametrize("pi", ["pisp"], indirect=True)


@pytest.fixture
def doctor(capsys, monkeypatch, pi):  # noqa: F811
    """Runs it on the stand-in, and gives its findings as {check: "verdict: message"}."""
    monkeypatch.setattr(camera, "_PATIENCE", 20)  # the stand-in's first frame may have to compile

    def doctor(*arguments):
        status = main(["doctor", "--json", *map(str, arguments)])
        report = json.loads(capsys.readouterr().out)
        assert report["ok"] == (status == 0) == all(f["verdict"] != "failed" for f in report["findings"])
        assert not (pi.module and pi.module.busy and pi.Picamera2._cm.cameras), "it kept the camera"
        return {f["check"]: f"{f['verdict']}: {f['message']}" for f in report["findings"]}

    doctor.pi = pi
    return doctor


def test_a_healthy_pi_passes_and_stores_nothing(doctor, state_dir):
    found = doctor()
    assert not [text for text in found.values() if text.startswith("failed")]
    assert {"system", "versions", "model", "camera", "tuning", "light", "timing"} <= found.keys()
    assert {"vc4": "10_CSI2P, 2304×1296", "pisp": "COMP1, 2304×1296"}[doctor.pi.platform] in found[
        "raw format"
    ]
    assert found["closed loop"].startswith("ok")
    assert not list(state_dir.iterdir())


@one_pi
def test_the_comparison_has_the_stock_picture_on_the_left(doctor, tmp_path):
    (tmp_path / "warm.toml").write_text("[balance]\ntemperature_k = 6500")  # under tungsten
    doctor("--config", tmp_path / "warm.toml", "--compare", tmp_path / "both.png")
    halves = np.hsplit(np.asarray(Image.open(tmp_path / "both.png"), float), 2)
    stock, ours = (half[GREY_CARD.slices(*half.shape[:2])].mean(axis=(0, 1)) for half in halves)
    assert stock[0] / stock[2] == pytest.approx(1, abs=0.25)
    assert ours[0] / ours[2] > 1.5


@one_pi
@pytest.mark.parametrize(
    ("module", "check", "start", "cure"),
    [
        (None, "camera", "failed: there is no camera 0", "check the cable"),
        ({"busy": True}, "camera", "failed: camera 0 is busy", "stop the program"),
        ({"kind": "mono"}, "camera", "failed: imx708 is a mono", "use a colour module"),
        ({"kind": "usb"}, "camera", "failed: imx708 is a USB", "use a Pi camera"),
        ({"sensor_hdr": True}, "frames", "failed: the sensor's own HDR", "turn it off"),
        ({"stalled": True}, "frames", "failed: the camera gave no frame", "cable"),
        ({"controls_to_lose": 10**6}, "closed loop", "failed: gains of 1.250,1.250 were written", "upgrade"),
        ({"controls_to_lose": 1}, "closed loop", "ok", ""),
    ],
)
def test_a_camera_fault_comes_with_its_cure(doctor, monkeypatch, module, check, start, cure):
    if module and module.get("stalled"):
        monkeypatch.setattr(camera, "_PATIENCE", 0.05)
    doctor.pi.plug_in(*([Module(speed=4, **module)] if module else []))
    found = doctor()[check]
    assert found.startswith(start)
    assert cure in found


@one_pi
def test_darkness_and_a_missing_tuning_are_warnings(doctor, monkeypatch):
    monkeypatch.setattr(lookup, "installed_tuning", lambda *_: None)
    lit = doctor.pi.Picamera2._cm.cms.cameras[0].pipeline.view
    doctor.pi.plug_in(Module(speed=4, world=lambda _: type(lit)(0 * lit.image, lit.light)))
    found = doctor()
    assert found["light"] == "warning: too dark to judge: add light, or raise the exposure"
    assert found["tuning"].startswith("warning")
    assert found["closed loop"].startswith("ok")


@one_pi
@pytest.mark.parametrize(
    ("option", "check"), [("--model", "model"), ("--config", "configuration"), ("--tuning", "camera")]
)
def test_a_broken_file_is_named(doctor, tmp_path, option, check):
    (broken := tmp_path / "broken").write_text("{ not what it should be")
    assert doctor(option, broken)[check].startswith(f"failed: {broken}")


@one_pi
def test_a_broken_library_ends_the_report_with_its_name(doctor, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    *_, last = doctor().values()
    assert last.startswith("failed: onnxruntime can't be imported")


@one_pi
@pytest.mark.skipif(not Path("/proc/locks").exists(), reason="needs Linux")
def test_the_holder_is_whoever_locked_the_device_and_not_whoever_opened_it(doctor, tmp_path, monkeypatch):
    monkeypatch.setattr(holders, "DEVICES", tmp_path)
    doctor.pi.module.busy = True
    with (tmp_path / "media0").open("w") as device:
        assert "holder" not in doctor()
        fcntl.lockf(device, fcntl.LOCK_EX)
        assert f"(process {os.getpid()}) has a camera" in doctor()["holder"]


@one_pi
def test_a_user_outside_the_video_group_is_told_to_join(doctor, tmp_path, monkeypatch):
    (tmp_path / "media0").touch()
    monkeypatch.setattr(holders, "DEVICES", tmp_path)
    monkeypatch.setattr(system, "SHARED_FOLDER", tmp_path)
    monkeypatch.setattr(os, "access", lambda path, mode: not Path(path).is_relative_to(tmp_path))
    doctor.pi.plug_in()
    found = doctor()
    assert "usermod -aG video" in found["access"]
    assert "usermod -aG video" in found["storage"]


def test_the_report_is_one_line_for_each_check(capsys, tmp_path):
    assert main(["doctor", "--camera", "sim", "--compare", str(tmp_path / "both.gif")]) == 1
    *others, last = capsys.readouterr().out.splitlines()
    assert {line.split()[0] for line in others} <= {"ok", "WARNING"}
    assert last.split()[:2] == ["FAILED", "comparison"]


def test_a_running_service_answers_for_its_camera(capsys):
    with subprocess.Popen([sys.executable, "-m", "awb", "run", "--camera", "sim", "--port", "0"]) as service:
        try:
            wait_until(lambda: holder("sim"))
            assert main(["doctor", "--camera", "sim"]) == 0
            report = capsys.readouterr().out
            assert re.search(r"^ok +service +\w+: .+built-in profile", report, re.MULTILINE)
            assert "systemctl stop" in report
            assert holder("sim").token not in report
            assert main(["doctor", "--camera", "sim", "--compare"]) == 1
        finally:
            service.terminate()


@one_pi
def test_the_lift_of_adaptive_shading_is_reported_or_off(doctor, tmp_path):
    doctor.pi.module.lift = (1.03, 1.01)
    red, blue = map(float, re.findall(r"([\d.]+)%", doctor()["shading"]))
    assert (red, blue) == pytest.approx((3, 1), abs=0.3)
    path, _ = tuning_document("imx708", "pisp", tmp_path)
    assert doctor("--tuning", path)["shading"].startswith("ok: adaptive shading is off")


@one_pi
def test_the_timing_is_of_the_whole_callback(doctor, monkeypatch):
    from firmware_bridge.cameras.pi import frames

    gains_of = frames.applied_gains
    monkeypatch.setattr(frames, "applied_gains", lambda metadata: time.sleep(0.02) or gains_of(metadata))
    assert float(re.search(r"([\d.]+) ms in the camera's callback", doctor()["timing"])[1]) >= 20


@one_pi
@pytest.mark.parametrize(
    ("library", "version", "check"),
    [("picamera2", "0.3.30", "picamera2"), ("onnxruntime", "1.21.0", "versions")],
)
def test_a_release_that_does_not_work_is_named(doctor, monkeypatch, library, version, check):
    real = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: version if name == library else real(name))
    assert re.match(f"failed: .*{version}.*(upgrade|install)", doctor()[check])
