import shutil
import socket
import subprocess
from contextlib import ExitStack, closing
from itertools import islice

import pytest

from awb.service.web import pictures
from firmware_bridge.errors import CameraError
from tests.libcamera_stand_in.fixtures import wait_until
from tests.serving import CARD, SMALL_SIM, ask, card_cast, jpegs, serving, stalled_viewer

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
GREY = {"grey": CARD}


def ffmpeg(source, *options):
    """A command that writes the tenth frame as a PNG."""
    tenth = ["-vf", r"select=eq(n\,9)", "-frames:v", "1", "-f", "image2pipe", "-c:v", "png", "-"]
    return ["ffmpeg", "-v", "error", "-xerror", "-analyzeduration", "1", *options, "-i", source, *tenth]


def viewers(service):
    return ask(service.entry, "/api/status").json["viewers"]


def test_every_address_shows_a_grey_card():
    with serving(balance=GREY) as service:
        for path in ("/snapshot", "/snapshot.jpg", "/?action=snapshot&n=1", "/webcam2/?action=snapshot"):
            response = ask(service.entry, path, token=None)
            assert response.getheader("Content-Type") == "image/jpeg"
            assert card_cast(response.data) < 0.02
        for path in ("/stream", "/a/b/stream.mjpg", "/?action=stream", "/webcam?action=stream_0"):
            with closing(jpegs(service.entry, path)) as stream:
                assert card_cast(next(stream)) < 0.02
        assert ask(service.entry, "/snapshot?format=gif").status == 400
        assert ask(service.entry, "/snapshot?format=png", token=None).status == 403
        assert ask(service.entry, "/snapshot", method="HEAD").status == 200
        assert ask(service.entry, "/?action=command").status == 400
        assert ask(service.entry, "/stream", method="HEAD").status == 200
        ask(service.entry, "/api/settings", {"preset": "daylight"})
        service.session.balance.wait_until_settled(30)
        assert card_cast(ask(service.entry, "/snapshot").data) > 0.3


@needs_ffmpeg
def test_ffmpeg_reads_the_stream_the_recording_and_rtsp(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"rtsp://127.0.0.1:{free.getsockname()[1]}/cam"
    listen = ffmpeg(address, "-rtsp_flags", "listen", "-timeout", "60")
    with (
        subprocess.Popen(listen, stdout=subprocess.PIPE) as server,
        serving(balance=GREY, video={"record": [tmp_path / "out.mp4", address]}) as service,
    ):
        frames = [subprocess.check_output(ffmpeg(f"{service.entry.url}?action=stream"), timeout=60)]
        frames.append(server.communicate(timeout=60)[0])
    frames.append(subprocess.check_output(ffmpeg(tmp_path / "out.mp4"), timeout=60))
    assert max(map(card_cast, frames)) < 0.04


def test_stalled_viewers_hold_up_nobody_and_are_dropped(monkeypatch):
    monkeypatch.setattr(pictures, "STALLED_VIEWER_S", 0.5)
    with serving(camera=SMALL_SIM | {"frame_rate": 40}) as service, ExitStack() as stalled:
        with closing(jpegs(service.entry)) as stream:
            next(stream)
            for _ in range(19):
                stalled.enter_context(stalled_viewer(service.entry))
            wait_until(lambda: viewers(service) == 20)
            wait_until(lambda: next(stream) and viewers(service) == 1)
            assert len(set(islice(stream, 5))) == 5
        wait_until(lambda: not service.session.camera._jpegs.open())


def test_viewers_are_limited(monkeypatch):
    monkeypatch.setattr(pictures, "MAX_VIEWERS", 1)
    with serving() as service:
        with stalled_viewer(service.entry):
            wait_until(lambda: viewers(service) == 1)
            response = ask(service.entry, "/stream")
            assert (response.status, "limit of 1" in response.json["error"]) == (503, True)
        wait_until(lambda: viewers(service) == 0)


def test_an_encoder_that_fails_is_named_and_snapshots_still_work():
    def refuse(sink):
        raise CameraError("the video encoder did not start")

    with serving() as service:
        service.session.camera.stream_jpegs = refuse
        response = ask(service.entry, "/stream")
        assert (response.status, response.json) == (503, {"error": "the video encoder did not start"})
        assert ask(service.entry, "/snapshot").status == 200
        assert viewers(service) == 0
