"""Each streamer's own way to give a picture and to take gains. Gains of 0, 0 mean libcamera's white balance."""

from __future__ import annotations

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote, urlencode

import msgspec

from firmware_bridge.cameras.streamers.link import Link
from firmware_bridge.cameras.streamers.rtsp_reader import read_pictures
from firmware_bridge.errors import CameraError, InputError, require_extra
from firmware_bridge.frames.finished import FinishedPicture
from firmware_bridge.support.addresses import Address

Pictures = Generator[FinishedPicture, None, None]
Json = dict[str, Any]

# Our gains end in these digits, so that ones left by a crash are not taken for the owner's.
_MARK = "001"
_OURS = re.compile(rf"\.\d{{4}}{_MARK}\b")


class Streamer(ABC):
    snapshot = "/snapshot"
    is_polled = True  # whether each picture is asked for

    def __init__(self, address: Address) -> None:
        if address.scheme not in ("http", "https"):
            raise InputError(
                f"{address} is not this streamer's web address: give one that begins with http://"
            )
        self.link = Link(replace(address, path=re.sub(r"/(stream|snapshot)(\.jpg)?/?$", "", address.path)))

    def pictures(self, is_eager: Callable[[], bool]) -> Pictures:
        while True:
            yield FinishedPicture.of_jpeg(self.link.fetch(self.snapshot))

    def set_gains(self, red: float, blue: float) -> None:
        self._send(f"{red:.4f}{_MARK}", f"{blue:.4f}{_MARK}")

    def hand_back(self) -> None:
        self._send("0.0", "0.0")

    @abstractmethod
    def _send(self, red: str, blue: str) -> None: ...


class CameraStreamer(Streamer):
    def _send(self, red: str, blue: str) -> None:
        self.link.fetch(f"/option?device=CAMERA&key=ColourGains&value={red},{blue}")


class Spyglass(Streamer):
    def _send(self, red: str, blue: str) -> None:
        self.link.fetch(f"/controls?ColourGains=({red},{blue})")


class MediaMtx(Streamer):
    """The address is its API's, with the camera's path if there are several; or the stream's, with the API at 9997."""

    is_polled = False

    def __init__(self, address: Address) -> None:
        require_extra("video", "av")
        self._stream = address if address.scheme.startswith("rtsp") else None
        self._path, self._own = unquote(address.path.strip("/")), ["0", "0"]
        api = replace(address, scheme="http", port=9997) if self._stream else address
        super().__init__(replace(api, path=""))

    def pictures(self, is_eager: Callable[[], bool]) -> Pictures:
        if not self._path:
            paths = self.link.read("/v3/config/paths/list", Json).get("items", [])
            names = [path["name"] for path in paths if path.get("source") == "rpiCamera"]
            if len(names) != 1:
                raise CameraError(
                    f"MediaMTX has {len(names)} Pi cameras: end the address with the camera's path"
                )
            self._path = names[0]
        own = list(
            map(
                str,
                self.link.read(f"/v3/config/paths/get/{quote(self._path)}", Json).get(
                    "rpiCameraAWBGains", ""
                ),
            )
        )
        if len(own) == 2 and not _OURS.search(own[0]):
            self._own = own
        if not (stream := self._stream):
            port = (
                self.link.read("/v3/config/global/get", Json).get("rtspAddress", ":8554").rpartition(":")[2]
            )
            stream = replace(
                self.link.address, scheme="rtsp", port=int(port), path=f"/{quote(self._path)}", rest=""
            )
        yield from read_pictures(stream, is_eager)

    def hand_back(self) -> None:
        self._send(*self._own)

    def _send(self, red: str, blue: str) -> None:
        body = msgspec.json.encode({"rpiCameraAWBGains": [float(red), float(blue)]})
        self.link.fetch(f"/v3/config/paths/patch/{quote(self._path)}", "PATCH", body)


class Motion(Streamer):
    """The address may end with the camera's number. All of libcam_params is replaced at once, so it is read first."""

    _GAINS = re.compile(r"(^|,)\s*ColourGains\s*=[^,]*")
    _APPLYING_S = 1.0  # it takes up a change at its next frame

    def __init__(self, address: Address) -> None:
        found = re.fullmatch(r"(.*?)(?:/(\d+)(?:/(?:mjpg|static)\b.*)?)?/?", address.path)
        assert found
        super().__init__(replace(address, path=found[1]))
        self._number, self._own = found[2], ""

    def pictures(self, is_eager: Callable[[], bool]) -> Pictures:
        self._parameters()
        self.snapshot = f"/{self._number}/mjpg/stream"
        yield from super().pictures(is_eager)

    def hand_back(self) -> None:
        if not self._own:  # the camera keeps a control that is merely left out
            super().hand_back()
            time.sleep(self._APPLYING_S)
        self._post(self._own)

    def _send(self, red: str, blue: str) -> None:
        self._post(f"ColourGains={red}|{blue}")

    def _post(self, gains: str) -> None:
        parameters = ",".join(filter(None, [self._GAINS.sub("", self._parameters()).strip(", "), gains]))
        form = {"command": "config", "camid": self._number, "libcam_params": parameters}
        self.link.fetch("/", "POST", urlencode(form).encode())

    def _parameters(self) -> str:
        cameras = self.link.read("/0/config.json", Json).get("configuration", {})
        self._number = self._number or next((key[3:] for key in cameras if key.startswith("cam")), None)
        setting = cameras.get(f"cam{self._number}", {}).get("libcam_params")
        if not setting:
            raise CameraError("motion has no such libcamera camera: check the number that ends the address")
        if not setting.get("enabled", True):
            raise CameraError("motion does not let libcam_params be changed: set its webcontrol_access to 2")
        own = self._GAINS.search(text := str(setting["value"]))
        if own and not _OURS.search(own[0]) and not own[0].endswith("=0.0|0.0"):
            self._own = own[0].strip(", ")
        return text


STREAMERS: dict[str, Callable[[Address], Streamer]] = {
    "camera-streamer": CameraStreamer,
    "mediamtx": MediaMtx,
    "motion": Motion,
    "spyglass": Spyglass,
}
