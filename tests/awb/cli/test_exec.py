"""`awb exec`, as a process over the real picamera2."""

import json
import signal
import subprocess
import sys

import pytest

from awb.cli import main
from firmware_bridge.colour import Gains, angle_deg
from tests.libcamera_stand_in.fixtures import ROOT, tuning_document
from tests.photographs import studio

COMMAND = [
    sys.executable,
    "-m",
    "tests.libcamera_stand_in",
    "--speed",
    "4",
    "--light",
    "greenish LED",
    "awb",
    "exec",
]
PROGRAM = """
import json, logging, sys, neighbour
from picamera2 import Picamera2
logging.basicConfig(format="mine: %(message)s")
logging.warning("hello")
for _ in range(2):
    with Picamera2({arguments}) as picam2:
        picam2.start(picam2.create_preview_configuration({{"size": (256, 144)}}, raw={{"size": (2304, 1296)}}))
        picam2.drop_frames(30)
        gains = picam2.capture_metadata()["ColourGains"]
print(json.dumps([__name__, sys.argv[1:], gains]))
sys.exit(7)
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    (tmp_path / "neighbour.py").touch()

    def start(text, *arguments):
        (tmp_path / "program.py").write_text(text)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, text=True, **pipes)

    return start


@pytest.mark.parametrize("program", [["program.py"], ["-m", "program"]])
def test_the_program_gets_its_arguments_log_and_exit_status_and_our_gains(start, program):
    own = ["--mode", "x", "--m", "-h", "--", "-m"]
    process = start(PROGRAM.format(arguments=""), "--gains", "1.5,2.5", *program, *own)
    out, err = process.communicate(timeout=120)
    assert (process.returncode, json.loads(out), err) == (7, ["__main__", own, [1.5, 2.5]], "mine: hello\n")


def test_a_tuning_given_as_a_dict_is_seen(start, tmp_path):
    path, _ = tuning_document("imx708", "pisp", tmp_path)
    text = PROGRAM.format(arguments=f"tuning=json.load(open({str(path)!r}))")
    out, err = start(text, "--grey", "0.76,0.76,0.12,0.12", "program.py").communicate(timeout=120)
    assert err == "mine: hello\n"
    assert angle_deg(Gains(*json.loads(out)[2]).illuminant, studio().light("greenish LED")) < 1


def test_when_we_fail_the_program_runs_and_one_line_says_why(start):
    text = "from picamera2 import Picamera2\nc = Picamera2(); c.start(); c.capture_array(); open('missing')"
    process = start(text, "--model", "none.onnx", "program.py")
    first, *rest = process.communicate(timeout=120)[1].splitlines()
    assert "camera's own white balance, because ours failed: none.onnx" in first
    assert (process.returncode, rest[0], rest[-1][:17]) == (
        1,
        "Traceback (most recent call last):",
        "FileNotFoundError",
    )


def test_signals_reach_a_program_that_attaches_for_itself(start):
    text = """
import awb, signal, sys, picamera2
signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
balance = awb.attach(camera := picamera2.Picamera2(), preset="cloudy")
camera.start()
print(balance.wait_until_settled(60), balance.status.source, flush=True)
while True:
    camera.capture_metadata()
"""
    process = start(text, "program.py")
    assert process.stdout.readline() == "True fixed\n"
    process.send_signal(signal.SIGTERM)
    assert (process.communicate(timeout=60)[1], process.returncode) == ("", 3)


@pytest.mark.parametrize("program", [["absent.py"], ["-m", "absent.main"], ["-m", ".relative"]])
def test_a_missing_program_gets_one_line(program, capsys):
    assert main(["exec", *program]) == 1
    assert "there is no program" in capsys.readouterr().err
