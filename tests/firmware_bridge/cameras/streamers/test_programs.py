"""Each streamer's interface, with the service and the commands in front of it. Only MediaMTX is the real one."""

import json
import shutil
import signal
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import av
import pytest

from awb.cli import main
from firmware_bridge.cameras.streamers import ledger
from firmware_bridge.cameras.streamers.link import Link
from firmware_bridge.cameras.streamers.rtsp_reader import wanted_frames
from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.errors import CameraError
from firmware_bridge.support.addresses import Address
from tests.libcamera_stand_in.fixtures import wait_until
from tests.photographs import view
from tests.serving import CARD, ask, card_cast, free_port, jpegs, serving, started
from tests.streamers import STOCK, LateCamera, streaming


@pytest.fixture(autouse=True)
def quick_pictures(monkeypatch):
    monkeypatch.setattr(ledger, "LONGEST_DELAY_S", 1.5)


@pytest.fixture
def camera():
    return LateCamera(view("tungsten", card=True))


def served(url, program):
    return serving(camera={"source": url, "streamer": program, "sensor": "imx708"}, balance={"grey": CARD})


@pytest.mark.parametrize(
    ("program", "ending"), [("camera-streamer", "/?action=stream"), ("spyglass", "/snapshot"), ("motion", "")]
)
def test_a_streamers_camera_is_balanced_and_handed_back(camera, program, ending):
    with streaming(program, camera) as server:
        with served(server.url + ending, program) as service:
            wait_until(lambda: camera.error_deg < 0.7)
            wait_until(lambda: card_cast(ask(service.entry, "/snapshot").data) < 0.04)
            assert card_cast(next(jpegs(service.entry))) < 0.04
            ask(service.entry, "/api/settings", {"gains": [2, 1.5]})
            wait_until(lambda: camera.gains == pytest.approx((2, 1.5), abs=1e-5))
        assert (camera.gains, server.libcam_params) == (STOCK, "AfMode=0")


@pytest.mark.parametrize(
    ("before", "after"),
    [("ColourGains=1.5|2.5", ",ColourGains=1.5|2.5"), ("ColourGains=1.5000001|2.5000001", "")],
)
def test_motions_own_gains_return_but_not_those_that_a_crash_of_ours_left(camera, before, after):
    with streaming("motion", camera, libcam_params=f"AfMode=0,{before},Sharpness=2") as server:
        with served(f"{server.url}/2/mjpg/stream", "motion"):
            wait_until(lambda: camera.error_deg < 0.7)
        assert server.libcam_params == f"AfMode=0,Sharpness=2{after}"


def test_a_streamer_that_is_away_is_waited_for_and_its_password_is_never_shown(camera, caplog, state_dir):
    port = free_port()
    with ExitStack() as running:
        with streaming("spyglass", camera, port, b"me:s3/c#ret") as server:
            service = running.enter_context(served(f"http://me:s3/c#ret@127.0.0.1:{port}", "spyglass"))
            held = ask(service.entry, "/api/lock", {}).json["gains"]
            with pytest.raises(CameraError, match="user:password"):
                Link(Address.parse(server.url)).fetch("/snapshot")
        camera.change(gains=STOCK)
        wait_until(lambda: "does not answer" in "".join(service.commands.problems))
        shown = [ask(service.entry, path).data.decode() for path in ("/api/status", "/snapshot")]
        with streaming("spyglass", camera, port, b"me:s3/c#ret"):
            wait_until(
                lambda: camera.gains == pytest.approx(held, abs=1e-3) and not service.commands.problems
            )
    assert json.loads(shown[0])["state"] == "stalled"
    shown += [caplog.text, *(f"{path}{path.read_text()}" for path in state_dir.rglob("*.json"))]
    assert "s3/c" not in "".join(shown)


def test_measure_works_through_a_streamer(camera, capsys):
    with streaming("camera-streamer", camera) as server:
        options = ["--camera", server.url, "--streamer", "Camera-Streamer", "--sensor", "imx708", "--json"]
        assert main(["measure", *options, "--grey", ",".join(map(str, CARD))]) == 0
    assert angle_deg(Gains(*json.loads(capsys.readouterr().out)["gains"]).illuminant, camera.view.light) < 0.7
    assert camera.gains == STOCK


@pytest.mark.parametrize("is_deaf", [False, True])
def test_the_doctor_proves_the_loop_through_a_streamer(camera, capsys, tmp_path, monkeypatch, is_deaf):
    camera.is_deaf = is_deaf
    monkeypatch.setattr("awb.live.pulse.SETTLE_S", 1 if is_deaf else 10)
    with streaming("spyglass", camera) as server:
        options = ["--camera", server.url, "--streamer", "spyglass", "--sensor", "imx708", "--json"]
        assert main(["doctor", *options, "--compare", str(tmp_path / "both.jpg")]) == is_deaf
    findings = {found["check"]: found["verdict"] for found in json.loads(capsys.readouterr().out)["findings"]}
    assert (findings["closed loop"], findings["comparison"]) == ("failed" if is_deaf else "ok", "ok")
    assert camera.gains == STOCK


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--camera http://127.0.0.1:PORT --sensor imx708", "--streamer"),
        ("--streamer motion --sensor imx708", "--camera http"),
        ("--camera http://127.0.0.1:PORT --streamer motion", "--sensor"),
        ("--camera http://me:s3cret@127.0.0.1:port --streamer motion --sensor imx708", "can't be read"),
        ("--camera rtsp://me:s3cret@127.0.0.1:PORT --streamer motion --sensor imx708", "http://"),
        ("--camera http://127.0.0.1:PORT --streamer motion --sensor imx708 --hflip", "change that there"),
        ("--camera http://me:s3cret@127.0.0.1:PORT --streamer motion --sensor imx708", "does not answer"),
    ],
)
def test_a_mistake_gets_one_line(options, words, capsys):
    assert main(["measure", *options.replace("127.0.0.1:PORT", f"127.0.0.1:{free_port()}").split()]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert (words in line, "s3cret" in line) == (True, False)


def test_of_a_quiet_stream_only_key_frames_are_decoded():
    decoded = []

    def packet(number, size):
        return SimpleNamespace(
            is_keyframe=number % 5 == 0, size=size, decode=lambda: decoded.append(number) or [number]
        )

    packets = [packet(number, 9000 if number == 13 else 100) for number in range(3, 17)]
    assert list(wanted_frames(packets, lambda: False, lambda: 0)) == [5, 10, 13, 15]
    assert decoded == [5, 10, 11, 12, 13, 15]


@contextmanager
def mediamtx(folder, camera, own_gains):
    """It has no Pi camera here, so we play its camera: we publish pictures, under the gains in its configuration."""
    api, rtsp, done = free_port(), free_port(), threading.Event()
    settings = {"api": True, "apiAddress": f"127.0.0.1:{api}", "rtspAddress": f"127.0.0.1:{rtsp}"}
    settings |= dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"rtspTransports": ["tcp"]}
    (folder / "mediamtx.yml").write_text(
        json.dumps(settings | {"paths": {"cam": {"rpiCameraAWBGains": own_gains}}})
    )
    link = Link(Address.parse(f"http://127.0.0.1:{api}"))

    def configuration():
        with suppress(CameraError):
            return link.read("/v3/config/paths/get/cam", dict)

    def publish():
        with av.open(
            f"rtsp://127.0.0.1:{rtsp}/cam", "w", "rtsp", options={"rtsp_transport": "tcp"}
        ) as output:
            stream = output.add_stream("h264", 10, options={"tune": "zerolatency", "g": "20", "crf": "20"})
            stream.width, stream.height = 256, 192
            for number in range(10_000):
                if done.wait(0.1):
                    break
                camera.write(*configuration()["rpiCameraAWBGains"])
                frame = av.VideoFrame.from_ndarray(camera.pixels(), format="rgb24")
                frame.pts = number
                output.mux(stream.encode(frame))

    with ExitStack() as parts:
        process = parts.enter_context(subprocess.Popen(["mediamtx", folder / "mediamtx.yml"]))
        parts.callback(process.kill)
        wait_until(configuration)
        (publisher := threading.Thread(target=publish)).start()
        parts.callback(publisher.join)
        parts.callback(done.set)
        yield f"{link.address}/cam", configuration


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx")
@pytest.mark.parametrize("own_gains", [[0, 0], [2.4, 1.4]])
def test_the_real_mediamtx(camera, tmp_path, own_gains):
    with mediamtx(tmp_path, camera, own_gains) as (url, configuration):
        before = configuration()
        with served(url, "mediamtx") as service:
            for light in ("tungsten", "daylight"):
                camera.change(view(light, card=True))
                wait_until(lambda: camera.error_deg < 1)
            wait_until(lambda: card_cast(ask(service.entry, "/snapshot").data) < 0.05)
        assert configuration() == before


@pytest.mark.parametrize(
    ("command", "number"), [(["measure"], signal.SIGTERM), (["run", "--port", "0"], signal.SIGHUP)]
)
def test_a_command_that_is_killed_or_loses_its_terminal_hands_the_camera_back(camera, command, number):
    camera.delay_s = 3
    with streaming("spyglass", camera) as server:
        options = "--camera", server.url, "--streamer", "spyglass", "--sensor", "imx708"
        before = signal.signal(number, signal.SIG_DFL)  # the tests may be under nohup
        with started(*command, *options) as process:
            signal.signal(number, before)
            wait_until(lambda: camera.writes)
            process.send_signal(number)
            assert (process.wait(60), camera.gains) == (128 + number, STOCK)
