"""`awb run`, `awb still`, and the commands that go through a running service."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import av
import pytest
from PIL import Image

from awb.cli import main
from awb.config import read_config
from awb.service.registry import running
from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.files.exif import read_exposure
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.scenes import Studio
from firmware_bridge.video.recording import Recording
from tests.libcamera_stand_in import Module
from tests.libcamera_stand_in.fixtures import pi as pi
from tests.serving import CARD, ask, card_cast, replay_of, serving, stalled_viewer, started

SIM = ["--camera", "sim", "--size", "256x192"]
ON_CARD = ["--grey", ",".join(map(str, CARD))]


@pytest.fixture(autouse=True)
def config_dir(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("config")
    monkeypatch.setenv("AWB_CONFIG_DIR", str(folder))
    return folder


@pytest.fixture
def awb(capsys):
    """Runs a command here, checks its exit status, and gives its output (parsed, with --json) and errors."""

    def run(*arguments, status=0):
        try:
            outcome = main([str(argument) for argument in arguments])
        except SystemExit as usage:
            outcome = usage.code
        out, err = capsys.readouterr()
        assert outcome == status, err
        return [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out, err

    return run


def error_deg(gains, light):
    return angle_deg(Gains(*gains).illuminant, Studio(Sensor.named("imx708")).light(light))


def test_under_systemd_it_gives_notices_and_leaves_cleanly(tmp_path, state_dir):
    address, video = str(tmp_path / "notify"), tmp_path / "out.mkv"
    arguments = [*replay_of(tmp_path / "raw", "tungsten"), "--loop", "--port", 0, "--record", video]
    environment = os.environ | {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "400000"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address)
        systemd.settimeout(120)
        with started("run", *arguments, env=environment) as process:
            assert systemd.recv(999) == b"READY=1"
            notices = [systemd.recv(999) for _ in range(10)]
            assert notices[-1].startswith(b"WATCHDOG=1\nSTATUS=settled")
            [entry] = running()
            with stalled_viewer(entry) as viewer:
                viewer.recv(1)
                process.send_signal(signal.SIGTERM)
                out, err = process.communicate(timeout=60)
    assert process.returncode == 0
    assert err == f"awb: {entry.name} is on {entry.url} (see awb status)\n"
    assert out.startswith("settled")
    assert len(out.splitlines()) <= 2
    assert running() == []
    [state] = state_dir.glob("replay*/state.json")
    assert error_deg(json.loads(state.read_text())["gains"], "tungsten") < 4
    with av.open(video) as recording:
        assert recording.duration > 500_000  # it is written only at a proper end


def test_a_replay_ends_by_itself_and_prints_each_change(awb, tmp_path):
    replay = replay_of(tmp_path, *["tungsten"] * 4, *["daylight"] * 10)
    lines, _ = awb("run", *replay, *ON_CARD, "--port", 0, "--json")
    assert min(error_deg(line["gains"], "tungsten") for line in lines) < 1.5
    assert error_deg(lines[-1]["gains"], "daylight") < 1.5
    news = [(line["state"], line["reason"], line["gains"]) for line in lines]
    assert all(news[index] != news[index + 1] for index in range(len(news) - 1))


def test_each_pi_camera_has_its_own_file_which_options_override(awb, pi, config_dir):
    pi.plug_in(Module(), Module(model="imx219"))
    (config_dir / "1.toml").write_text(
        "[camera]\nsize = [320, 240]\n[web]\nport = 0\n[timelapse]\nfolder = 'pictures'\nformat = 'png'\n"
        "[balance]\ngains = [2, 1.5]"
    )
    lines, err = awb("run", "--camera", 1, "--gains", "1.5,2", "--duration", 1.5, "--json")
    assert "camera1" in err
    assert "imx219" in lines[-1]["tuning"]
    assert lines[-1]["gains"] == [1.5, 2]
    assert [Image.open(path).size for path in config_dir.glob("pictures/camera1_*.png")] == [(320, 240)]


def test_the_simulator_never_uses_a_real_cameras_file(awb, config_dir):
    (config_dir / "0.toml").write_text("[timelapse]\nfolder = 'pictures'")
    awb("run", *SIM, "--port", 0, "--duration", 0.2)
    assert not (config_dir / "pictures").exists()


def test_paths_in_a_file_count_from_its_folder(tmp_path):
    (path := tmp_path / "a.toml").write_text(
        "[camera]\nsource = 'raw'\n[video]\nrecord = ['a.mp4', 'rtsp://localhost/cam']"
    )
    config = read_config(path)
    assert config.camera.source == str(tmp_path / "raw")
    assert config.video.destinations == (str(tmp_path / "a.mp4"), "rtsp://localhost/cam")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["run", *SIM, "--port", 70000], 1, "65535"),
        (["run", *SIM, "--host", ""], 1, "host"),
        (["run", *SIM, "--interval-s", 5], 1, "--timelapse"),
        (["run", *SIM, "--timelapse", "x", "--interval-s", 0], 1, "0.1"),
        (["run", *SIM, "--port", 0, "--timelapse", __file__], 1, "test_commands.py"),
        (["run", *SIM, "--port", 0, "--record", "x.avi"], 1, ".mp4"),
        (["run", *SIM, "--duration", "nan"], 2, "--duration"),
        (["run", *SIM, "--control", "ExposureTime"], 2, "ExposureTime=20000"),
        (["run", "--camera", "nowhere", "--port", 0], 1, "no camera"),
        (["still", "x.gif", *SIM], 2, ".jpg"),
        (["status"], 1, "not running"),
        (["set"], 1, "nothing to set"),
    ],
)
def test_bad_input_gets_one_line(awb, arguments, status, words):
    _, err = awb(*arguments, status=status)
    assert words in err
    assert err.count("\n") == 1
    assert running() == []


def test_commands_go_through_the_service(awb, tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    with serving() as service:
        balance = service.session.balance
        assert service.entry.login_link in awb("status")[0]
        [measured], _ = awb("measure", "--camera", "sim", *ON_CARD, "--save", "Card", "--json")
        assert error_deg(measured["gains"], "tungsten") < 1
        assert "locked" in awb("set", "--lock")[0]
        awb("set", "--unlock", "--kelvin", 99, status=1)
        assert balance.status.state == "locked"
        awb("set", "--profile", "card")
        assert balance.status.gains == pytest.approx(measured["gains"])

        balance.wait_until_settled(30)
        [still], err = awb("still", tmp_path / "a.png", "--camera", "sim", "--hflip", "--json")
        assert card_cast((tmp_path / "a.png").read_bytes()) < 0.04
        assert still["gains"] == pytest.approx(measured["gains"])
        assert "--hflip" in err

        awb("scenes", "teach", "Temple", "--camera", "sim")
        assert awb("scenes", "recognise", "--camera", "sim")[0].startswith("Temple")
        [held], _ = awb("set", "--lock", *ON_CARD, "--json")
        assert (held["source"], error_deg(held["gains"], "tungsten") < 1) == ("card", True)
        assert awb("set", "--kelvin", 4000, "--json")[0][0]["temperature_k"] == pytest.approx(4000, abs=5)
        assert awb("set", "--unlock", "--json")[0][0]["settings"] == {}
        assert "no profile 'cart'" in awb("set", "--profile", "cart", status=1)[1]
        assert "leave out --model" in awb("measure", "--camera", "sim", "--model", "m.onnx", status=1)[1]
        with serving() as second:
            assert "--camera sim or --camera sim-2" in awb("set", "--lock", status=1)[1]
            awb("set", "--lock", "--camera", "sim-2")
            assert second.session.balance.status.state == "locked" != balance.status.state


def test_a_service_takes_camera_controls_keeps_them_and_gives_raw_stills(awb, tmp_path):
    with serving():
        awb("set", "--control", "ExposureTime=4000")
        awb("set", "--control", "ScalerCrop=0,0,64,64")
    with serving() as service:
        assert service.session.camera.controls == {"ExposureTime": 4000, "ScalerCrop": (0, 0, 64, 64)}
        awb("still", tmp_path / "a.tiff", "--raw", "--camera", "sim")
        assert [read_exposure(tmp_path / name).duration_s for name in ("a.tiff", "a.dng")] == [0.004] * 2
        awb("set", "--reset")
        assert service.session.camera.controls == {}


def test_asking_a_service_loads_no_second_numba(tmp_path):
    script = "import sys, awb.cli; awb.cli.main(sys.argv[1:]); sys.exit('numba' in sys.modules)"
    with serving():
        for arguments in (["measure"], ["still", tmp_path / "a.jpg"]):
            subprocess.run([sys.executable, "-c", script, *arguments, "--camera", "sim"], check=True)
    assert (tmp_path / "a.jpg").exists()


def test_a_still_through_picamera2_is_full_size_and_grey(awb, pi, tmp_path):
    pi.plug_in(Module(model="imx296", speed=4))
    path = tmp_path / "new/a.JPG"
    [result], _ = awb("still", path, *ON_CARD, "--control", "ExposureTime=9000", "--timeout", 60, "--json")
    assert Image.open(path).size == (1456, 1088)
    assert card_cast(path.read_bytes()) < 0.04
    assert (result["file"], result["state"]) == (str(path), "settled")


def test_after_a_long_exposure_the_next_still_starts_from_this_ones_light(awb, tmp_path, state_dir):
    slow = [*replay_of(tmp_path / "raw", "greenish LED"), *ON_CARD, "--frame-rate", 2, "--timeout", 0]
    awb("still", tmp_path / "first.png", *slow)
    [state] = state_dir.glob("replay*/state.json")
    saved = json.loads(state.read_text())["gains"]
    assert error_deg(saved, "greenish LED") < 1
    [second], _ = awb("still", tmp_path / "second.png", *slow, "--json")
    assert second["gains"] == pytest.approx(saved, rel=0.005)


def test_a_still_in_the_dark_does_not_wait(awb, tmp_path):
    replay = replay_of(tmp_path, "daylight")
    (tmp_path / "000.raw").write_bytes(bytes((tmp_path / "000.raw").stat().st_size))
    start = time.monotonic()
    [result], _ = awb("still", tmp_path / "out/a.jpg", *replay, "--timeout", 200, "--json")
    assert (result["state"], Path(result["file"]).exists()) == ("holding", True)
    assert time.monotonic() - start < 200


def test_a_still_is_saved_when_the_white_balance_fails(awb, tmp_path):
    (tmp_path / "m.onnx").write_text("not a model")
    _, err = awb("still", tmp_path / "a.jpg", *SIM, "--model", tmp_path / "m.onnx")
    assert "camera's own white balance" in err
    assert "m.onnx" in err
    assert Image.open(tmp_path / "a.jpg").size == (256, 192)


def test_a_card_is_still_held_after_a_restart_and_until_a_reset(awb):
    with serving() as service:
        held = ask(service.entry, "/api/balance", {"grey": CARD}).json["gains"]
        awb("set", "--warmth", 0.3)
    with serving():
        [status], _ = awb("status", "--json")
        assert (status["gains"], status["source"], status["layer"]) == (held, "card", "user")
        assert awb("set", "--unlock", "--json")[0][0]["settings"] == {"warmth": 0.3}
        assert awb("set", "--reset", "--json")[0][0]["settings"] == {}


def test_measuring_leaves_the_saved_gains_alone(awb, tmp_path):
    day, lamp = (replay_of(tmp_path / light, *[light] * 3) for light in ("daylight", "tungsten"))
    awb("still", tmp_path / "a.jpg", *day, "--mode", "lock")
    awb("measure", *lamp)
    [result], _ = awb("still", tmp_path / "b.jpg", *lamp, "--mode", "lock", "--json")
    assert error_deg(result["gains"], "daylight") < 4


def test_options_that_can_not_be_obeyed_are_refused(awb, tmp_path):
    own, other, white = tmp_path / "own.toml", tmp_path / "other.toml", ("--white", "0.5,1,0.6")
    own.write_text("[camera]\nsource = 'sim'"), other.write_text("[camera]\nsource = 'sim'")
    with serving(path=own):
        for command in (["measure"], ["still", tmp_path / "a.jpg"], ["scenes", "recognise"]):
            assert "leave out --white" in awb(*command, "--camera", "sim", *white, status=1)[1]
            assert "leave out --config" in awb(*command, "--config", other, status=1)[1]
            awb(*command, "--config", own)
    assert "leave out --white" in awb("scenes", "teach", "a", tmp_path / "a.jpg", *white, status=1)[1]
    assert "leave out --hflip" in awb("measure", tmp_path / "a.dng", "--hflip", status=1)[1]


def test_profiles_are_replaced_restored_and_guarded_from_the_command_line(awb, tmp_path, config_dir):
    gains = []
    for light in ("daylight", "tungsten"):
        options = replay_of(tmp_path / light, light)[2:]
        [measured], err = awb("measure", tmp_path / light / "000.raw", *options, "--save", "desk", "--json")
        gains.append(measured["gains"])
        assert ("was replaced" in err) == (light == "tungsten")
    assert awb("profiles", "--restore", "desk", "--json")[0][0]["settings"]["gains"] == gains[0]
    (config_dir / "1.toml").write_text("[day_night]\nnight = 'Desk'")
    assert "day_night.night in " in awb("profiles", "--delete", "desk", status=1)[1]
    (config_dir / "1.toml").unlink()
    awb("profiles", "--delete", "desk")
    assert awb("profiles", "--json")[0] == []


def test_a_recording_that_fails_is_in_the_exit_status(awb, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Recording, "_open_target", full_disk)
    _, err = awb("run", *SIM, "--port", 0, "--duration", 1, "--record", tmp_path / "a.mp4", status=1)
    assert "a.mp4 ended early" in err
