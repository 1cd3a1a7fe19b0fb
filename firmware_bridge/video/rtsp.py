"""Publishing to an RTSP server, from a process of its own.

PyAV holds the GIL while it connects, so a server that is slow to answer would freeze the camera.
"""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import suppress

_ADDRESS = "AWB_RTSP_ADDRESS"  # not an argument, where every user could read its password
_CONNECTED = b"connected\n"
_OPTIONS = {"rtsp_transport": "tcp", "timeout": "5000000"}
_CLOSING_TIME_S = 2.0


class Publisher:
    """Passes on the MPEG transport stream that is written to `pipe`."""

    def __init__(self, address: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {_ADDRESS: address},
            start_new_session=True,  # Ctrl-C is for us, to close it in good order
        )
        assert self._process.stdin
        assert self._process.stdout
        self.pipe, self._replies, self._said = self._process.stdin, self._process.stdout, b""
        os.set_blocking(self._replies.fileno(), False)

    @property
    def connected(self) -> bool:
        self._said += self._replies.read() or b""
        return self._said == _CONNECTED

    def close(self) -> str:
        """Returns the cause of its failure, if it gave one."""
        with self._process:
            self.pipe.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_CLOSING_TIME_S)
            self._process.kill()
            return (self._said + (self._replies.read() or b"")).removeprefix(_CONNECTED).decode()


def _publish(address: str) -> None:
    import av

    try:
        with (
            av.open("pipe:0", format="mpegts", options={"analyzeduration": "1"}) as source,
            av.open(address, "w", format="rtsp", options=_OPTIONS) as server,
        ):
            video = source.streams.video[0]
            stream = server.add_stream("h264", width=video.width, height=video.height)
            server.start_encoding()
            os.write(1, _CONNECTED)
            for packet in source.demux(video):
                if packet.size:
                    packet.stream = stream
                    server.mux(packet)
    except av.FFmpegError as error:
        print(error.strerror, end="")


if __name__ == "__main__":
    _publish(os.environ[_ADDRESS])
