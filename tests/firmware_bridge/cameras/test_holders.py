import subprocess
import sys
from pathlib import Path

import pytest

from firmware_bridge.cameras import holders
from firmware_bridge.cameras.holders import Holder
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import CameraError
from firmware_bridge.opening import open_camera
from tests.libcamera_stand_in.fixtures import pi as pi


@pytest.mark.parametrize(
    ("command", "cure"),
    [
        (
            "/usr/bin/camera-streamer --http-port=8081",
            "--camera http://127.0.0.1:8081 --streamer camera-streamer",
        ),
        ("/dev/shm/mediamtx-rpicamera-1/mtxrpicam", "--camera http://127.0.0.1:9997 --streamer mediamtx"),
        ("python3 -m spyglass", "--camera http://127.0.0.1:8080 --streamer spyglass"),
        ("/usr/bin/python3 birds.py", "awb exec"),
        ("rpicam-vid -t 0", "close it"),
    ],
)
def test_each_holder_has_its_cure(command, cure):
    assert cure in Holder(1, "name", command.split(), None).cure()


@pytest.mark.skipif(not Path("/proc/locks").exists(), reason="needs Linux")
def test_a_busy_camera_names_its_holder_and_the_command(pi, tmp_path, monkeypatch):
    monkeypatch.setattr(holders, "DEVICES", tmp_path)
    (tmp_path / "spyglass").write_text(
        "import fcntl\nfcntl.lockf(f := open('media0', 'w'), fcntl.LOCK_EX)\ninput('.')"
    )
    pi.module.busy, pipes = True, {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "spyglass", "-p", "8090"], cwd=tmp_path, **pipes) as holder:
        holder.stdout.read(1)
        with pytest.raises(
            CameraError, match=rf"process {holder.pid}.*:8090 --streamer spyglass --sensor imx708"
        ):
            open_camera(CameraSettings())
        holder.communicate(b"\n")
