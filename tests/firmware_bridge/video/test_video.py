"""Pictures out of every kind of camera, read back by ffmpeg."""

import io
import socket
import subprocess
import threading

import pytest
from PIL import Image

from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import InputError
from firmware_bridge.opening import open_camera
from firmware_bridge.simulator.scenes import Studio
from firmware_bridge.video import recording
from firmware_bridge.video.recording import Recording
from tests.camera_checks import Watcher, cast_deg, decoded, require_ffmpeg
from tests.libcamera_stand_in.fixtures import Pi, require_picamera2, wait_until


@pytest.fixture(params=["sim", "0"])
def camera(request):
    """Started, with the true gains."""
    if request.param == "0":
        require_picamera2()
        Pi("pisp").module.speed = 2
    camera = open_camera(CameraSettings(request.param, size=(320, 180)))
    camera.set_gains(Studio(camera.sensor).light("tungsten").gains)
    camera.watcher = Watcher(camera)
    camera.start()
    camera.take_picture(60)
    yield camera
    camera.close()


def test_jpegs_flow_only_while_someone_watches(camera):
    for _ in range(2):
        jpegs = []
        output = camera.stream_jpegs(jpegs.append)
        wait_until(jpegs.__len__)
        output.close()
        count = len(jpegs)
        camera.watcher.next(3)
        assert len(jpegs) == count
    picture = Image.open(io.BytesIO(jpegs[-1]))
    assert picture.size == (320, 180)
    assert cast_deg(picture) < 1


def test_a_stuck_or_broken_viewer_does_not_hold_up_the_camera(camera):
    released = threading.Event()
    camera.stream_jpegs(lambda _: released.wait())
    broken = camera.stream_jpegs(lambda _: 1 / 0)
    camera.watcher.next(10)
    released.set()
    wait_until(lambda: broken.problem)


def test_recordings_show_a_grey_card_and_overwrite_nothing(camera, tmp_path):
    (tmp_path / "a:b.mp4").write_text("precious")
    names = ["a:b.mp4", "b.MKV", "c.ts", "new/d.h264"]
    outputs = [camera.record(str(tmp_path / name)) for name in names]
    camera.watcher.next(8)
    camera.close()
    assert (tmp_path / "a:b.mp4").read_text() == "precious"
    assert outputs[0].destination == str(tmp_path / "a:b-1.mp4")
    for output in outputs:
        frames = decoded(output.destination)
        assert len(frames) >= 5
        assert cast_deg(frames[-1]) < 1
        assert not output.problem


def test_rtsp_waits_for_its_server_and_keeps_its_password(camera, tmp_path, monkeypatch):
    require_ffmpeg()
    monkeypatch.setattr(recording, "RETRY_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        place = f"127.0.0.1:{spare.getsockname()[1]}/cam"
    output = camera.record(f"rtsp://pi:secret@{place}")
    assert "secret" not in wait_until(lambda: output.problem) + output.destination
    listen = ["-rtsp_flags", "listen", "-analyzeduration", "1", "-probesize", "32", "-i", f"rtsp://{place}"]
    subprocess.run(
        ["ffmpeg", "-v", "error", *listen, "-frames:v", "3", tmp_path / "got.mkv"], timeout=60, check=True
    )
    assert cast_deg(decoded(tmp_path / "got.mkv")[-1]) < 1


def test_a_silent_rtsp_server_does_not_hold_up_the_camera(camera):
    with socket.create_server(("127.0.0.1", 0)) as server:
        output = camera.record(f"rtsp://127.0.0.1:{server.getsockname()[1]}/cam")
        with server.accept()[0]:
            camera.watcher.next(10)
            assert not output.problem  # it is still waiting for an answer


def test_a_full_disk_ends_a_recording_and_keeps_what_was_written(tmp_path):
    class Filling:
        def __init__(self, target):
            self.file = open(target.url.removeprefix("file:"), "wb")  # noqa: PTH123, SIM115
            self.close = self.file.close

        def write(self, frame, keyframe, timestamp_us):
            if self.file.tell():
                raise OSError(28, "No space left on device")
            self.file.write(frame)

    output = Recording(str(tmp_path / "v.h264"), Filling, 10)
    for frame in (b"first", b"second", b"third"):
        output.write(frame, True, 0)
    output.close()
    assert "No space left" in output.problem
    assert (tmp_path / "v.h264").read_bytes() == b"first"


def test_a_recording_without_frames_leaves_no_file(tmp_path):
    Recording(str(tmp_path / "v.mp4"), None, 1).close()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("destination", ["video.avi", "ftp://127.0.0.1/v.mp4"])
def test_other_destinations_are_refused(destination):
    with pytest.raises(InputError, match="give an rtsp:// address"):
        Recording(destination, None, 1)


def test_a_recording_plays_before_it_is_closed(camera, tmp_path):
    """What is on the disk then is what a crash would leave."""
    paths = [tmp_path / f"v{suffix}" for suffix in (".mkv", ".mp4", ".ts", ".h264")]
    for path in paths:
        camera.record(str(path))

    def frames_left(path):
        (left := path.with_stem("left")).write_bytes(written := path.read_bytes())
        return len(decoded(left)) if len(written) > 3000 else 0

    for _ in range(6):  # less than a muxer would gather of its own accord
        camera.watcher.next(20)
        paths = [path for path in paths if not frames_left(path)]
        if not paths:
            break
    assert not paths
