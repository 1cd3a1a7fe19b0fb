"""The MJPEG stream and the snapshot. The camera only ever hands over its newest picture, and waits for nobody."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from tornado.iostream import StreamClosedError
from tornado.locks import Condition

from awb.service.session import Session
from awb.service.web.handler import Handler, Refusal, in_thread
from firmware_bridge.cameras.stills import check_available, parts_for, still_bytes
from firmware_bridge.colour import Gains

MAX_VIEWERS = 64
STALLED_VIEWER_S = 30.0
_REPEAT = timedelta(
    seconds=2
)  # browsers show a picture only when the next begins; proxies drop a quiet stream
_BOUNDARY = "boundarydonotcross"  # mjpg-streamer's, which some clients assume
_TYPES = {
    "jpg": "image/jpeg",
    "png": "image/png",
    "bmp": "image/bmp",
    "dng": "image/x-adobe-dng",
    "tif": "image/tiff",
}


class Feed:
    """Encodes only while somebody watches, and once for all of them. It lives on the server's thread."""

    def __init__(self, session: Session) -> None:
        self._session, self._loop = session, asyncio.get_running_loop()
        self._part: bytes | None = None
        self._fresh, self._switching = Condition(), asyncio.Lock()
        self._snapshots: dict[str, asyncio.Task[tuple[bytes, Gains | None]]] = {}

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        if self._session.viewers >= MAX_VIEWERS:
            raise Refusal(503, f"the stream already has its limit of {MAX_VIEWERS} viewers: close one")
        self._session.viewers += 1
        try:
            await self._switch()
            yield
        finally:
            self._session.viewers -= 1
            if not self._session.viewers:
                await self._switch()

    async def next_part(self, last: bytes | None) -> bytes | None:
        """The newest part of the stream; `last` again during a long exposure; None while there is no camera."""
        if self._part is last or self._part is None or self._session.is_lost:
            await self._fresh.wait(_REPEAT)
        return None if self._session.is_lost else self._part

    async def snapshot(self, kind: str) -> tuple[bytes, Gains | None]:
        """The next frame. All who ask meanwhile share it."""
        if kind not in self._snapshots or self._snapshots[kind].done():
            self._snapshots[kind] = asyncio.create_task(in_thread(self._take, kind))
        return await self._snapshots[kind]

    def _take(self, kind: str) -> tuple[bytes, Gains | None]:
        session, suffix = self._session, f".{kind}"
        check_available([suffix], session.config.camera.streamer)
        picture = session.take_picture(parts_for([suffix]))
        return still_bytes(picture, session.camera.sensor, suffix), picture.gains

    async def _switch(self) -> None:
        async with self._switching:
            wanted = self._session.viewers > 0
            await in_thread(self._session.stream_to, self._put if wanted else None)
            if not wanted:
                self._part = None

    def _put(self, jpeg: bytes) -> None:
        """On the encoder's thread."""
        head = f"Content-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\nX-Timestamp: {time.time():.6f}\r\n\r\n"
        part = b"".join((head.encode(), jpeg, f"\r\n--{_BOUNDARY}\r\n".encode()))
        with suppress(RuntimeError):  # the server has closed
            self._loop.call_soon_threadsafe(self._publish, part)

    def _publish(self, part: bytes) -> None:
        self._part = part
        self._fresh.notify_all()


class Pictures(Handler):
    _is_gone = False

    @property
    def feed(self) -> Feed:
        feed: Feed = self.settings["feed"]
        return feed

    async def get(self, action: str) -> None:
        try:
            await (self._stream() if action == "stream" else self._snapshot())
        except (
            StreamClosedError,
            TimeoutError,
            asyncio.CancelledError,
        ):  # it left or stalled, or we are stopping
            self._is_gone = True
        if self._is_gone:
            self.detach().close()

    head = get

    def on_connection_close(self) -> None:
        super().on_connection_close()
        self._is_gone = True

    async def _snapshot(self) -> None:
        kind = self.get_query_argument("format", "jpg").lower().replace("jpeg", "jpg").replace("tiff", "tif")
        if kind not in _TYPES:
            raise Refusal(400, f"there is no such format: choose from {', '.join(_TYPES)}")
        if kind != "jpg" and not self.is_authorised:
            raise Refusal(403, f"a {kind} is slow to make, so it needs the token: send it as X-Token")
        data, gains = await self.feed.snapshot(kind)
        self.set_header("Content-Type", _TYPES[kind])
        if gains:
            self.set_header("X-Colour-Gains", f"{gains.red},{gains.blue}")
        self.set_header("Content-Length", len(data))
        self.flush()  # or each asker's headers would be joined to a copy of the picture
        await self._send(data)

    async def _stream(self) -> None:
        self.set_header("Content-Type", f"multipart/x-mixed-replace;boundary={_BOUNDARY}")
        self.set_header("X-Accel-Buffering", "no")  # or nginx would hold pictures back
        if self.request.method == "HEAD":
            return
        async with self.feed.watching():
            part: bytes | None = f"--{_BOUNDARY}\r\n".encode()
            while not self._is_gone:
                if part:
                    await self._send(part)
                part = await self.feed.next_part(part)

    async def _send(self, data: bytes) -> None:
        self.write(data)
        async with asyncio.timeout(STALLED_VIEWER_S):
            await self.flush()
