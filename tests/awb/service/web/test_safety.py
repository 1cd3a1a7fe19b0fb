import random
import socket
from contextlib import ExitStack, closing, suppress

import pytest

from awb.config import WebSettings
from awb.service.web import listening, server
from firmware_bridge.errors import InputError
from tests.serving import ask, connect, serving


@pytest.fixture
def service():
    with serving(web={"names": ["Birds.example.org"]}) as service:
        yield service


@pytest.fixture
def entry(service):
    return service.entry


def test_every_change_needs_the_token(service, entry):
    for name in service.commands.changes:
        for token in (None, "wrong", entry.token[:-1], "é"):
            response = ask(entry, f"/api/{name}", {}, token=token)
            assert (response.status, "awb status" in response.json["error"]) == (403, True)
    # These are the ways in which another site's form or link could bring a token along.
    assert ask(entry, f"/api/lock?token={entry.token}", {}, token=None).status == 403
    assert ask(entry, "/api/lock", {}, token=None, Cookie=f"token={entry.token}").status == 403
    status = ask(entry, "/api/status", token=None)
    assert (status.json["state"], status.json["authorised"]) == ("settled", False)
    assert "recordings" not in status.json
    assert entry.token.encode() not in status.data + ask(entry, "/", token=None).data


def test_other_sites_can_neither_read_nor_frame(entry):
    origin = {"Origin": "https://other.example", "Access_Control_Request_Headers": "x-token"}
    for method, path in [
        ("OPTIONS", "/api/lock"),
        ("GET", "/api/status"),
        ("GET", "/snapshot"),
        ("GET", "/"),
    ]:
        response = ask(entry, path, token=None, method=method, **origin)
        assert not [name for name, _ in response.getheaders() if name.startswith("Access-Control")]
        assert "frame-ancestors 'none'" in response.getheader("Content-Security-Policy")


def test_a_strangers_domain_that_leads_here_is_refused(entry):
    for host in ("other.example:8080", "localhost.other.example", "127.0.0.1.other.example", "xlocal.com"):
        for path in ("/", "/snapshot", "/?action=stream", "/api/status"):
            response = ask(entry, path, token=None, Host=host)
            assert (response.status, "[web]" in response.json["error"]) == (403, True)
    for host in ("localhost:5000", "octopi.local", "mjpgstreamer1", "192.168.1.20", "birds.example.org:443"):
        assert ask(entry, "/api/status", token=None, Host=host).status == 200


def test_only_the_pages_own_files_are_served(entry):
    assert ask(entry, "/webcam/static/page.js").status == 200
    for path in ("/static/../server.py", "/static/..%2fserver.py", "/static/%2fetc%2fhostname", "/server.py"):
        assert ask(entry, path).status == 404


def test_malformed_and_oversized_requests_leave_it_serving(entry, caplog):
    post = f"POST /api/lock HTTP/1.1\r\nHost: localhost\r\nX-Token: {entry.token}\r\n".encode()
    requests = [
        b"\r\n\r\n\r\n",
        b"GET\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: a b\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: " + b"a" * 200_000,
        post + b"Content-Length: -1\r\n\r\n",
        post + b"Content-Length: " + b"9" * 5000 + b"\r\n\r\n",
        post + b"Content-Length: 100\r\n\r\n{",
        post + b"Transfer-Encoding: chunked\r\n\r\n" + (b"1000\r\n" + b" " * 4096 + b"\r\n") * 50,
        *(random.Random(seed).randbytes(200) + b"\r\n\r\n" for seed in range(20)),
    ]
    for request in requests:
        with suppress(ConnectionError), closing(connect(entry, request)) as connection:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_WR)
            assert b" 200 " not in connection.recv(20), request[:200]
    assert ask(entry, "/api/status").json["state"] == "settled"
    assert not caplog.records


@pytest.mark.parametrize(
    "half",
    [
        b"",
        b"GET / HTTP/1.1\r\nHo",
        b"POST /api/lock HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
    ],
)
def test_half_sent_requests_are_limited_and_shut_out_neither_owner_nor_viewer(entry, monkeypatch, half):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 4)
    with ExitStack() as opened:
        viewer = opened.enter_context(connect(entry, b"GET /stream HTTP/1.1\r\nHost: localhost\r\n\r\n"))
        assert b"200" in viewer.recv(20)
        halves = [opened.enter_context(connect(entry, half)) for _ in range(8)]
        assert ask(entry, "/api/status").status == 200
        with suppress(ConnectionResetError):
            while halves[0].recv(4096):  # until it is found closed
                pass
        with viewer.makefile("rb") as stream:
            assert len(stream.read(400_000)) == 400_000  # more than the buffers held


def test_it_listens_on_loopback_and_gives_way_on_the_usual_port(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        monkeypatch.setattr(listening, "FIRST_PORT", port - 1)
        with closing(listening.Listening(WebSettings(), "1")) as ours:
            [(host, chosen)] = [listener.getsockname() for listener in ours.sockets]
            assert (host, ours.url) == ("127.0.0.1", f"http://127.0.0.1:{chosen}/")
        with pytest.raises(InputError, match="another --port"):
            listening.Listening(WebSettings(port=port), "1")
    with closing(listening.Listening(WebSettings(), "1")) as ours:
        assert ours.url == f"http://127.0.0.1:{port}/"
