"""The configuration file."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace
from platformdirs import user_config_path

from awb.control.settings import Settings
from awb.validation import convert
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import InputError
from firmware_bridge.support.storage import check_size

if TYPE_CHECKING:
    from firmware_bridge.sensor import Sensor

MAX_CONFIG_BYTES = 1 << 20

Text = Annotated[str, Meta(min_length=1)]


NotNegative = Annotated[float, msgspec.Meta(ge=0)]


class DayNight(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    night: str  # a profile's name
    day: str | None = None  # or else the ordinary settings
    night_below_lux: NotNegative = 5.0
    day_above_lux: NotNegative = 20.0
    dwell_s: NotNegative = 30.0  # so that headlights and shadows change nothing

    def __post_init__(self) -> None:
        if not self.day_above_lux > self.night_below_lux:
            raise InputError("day_above_lux must be more than night_below_lux, or the profiles would flap")


class WebSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: Text = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] | None = None  # by default 8080 plus the camera's number
    names: tuple[str, ...] = ()  # public domain names that lead to this machine


class VideoSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    record: Text | tuple[Text, ...] = ()  # files and rtsp:// addresses

    @property
    def destinations(self) -> tuple[str, ...]:
        return (self.record,) if isinstance(self.record, str) else self.record


class TimelapseSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    folder: Text
    interval_s: Annotated[float, Meta(ge=0.1, le=31 * 86400)] = 60.0
    format: Literal["jpg", "png"] = "jpg"


class Config(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    model: str | None = None
    # A grey card's raw RGB in daylight, in place of the tuning's.
    white: tuple[float, float, float] | None = None
    profile: str | None = None  # to start with, in place of `balance`
    balance: Settings = Settings()
    profiles: dict[str, Settings] = {}
    day_night: DayNight | None = None
    camera: CameraSettings = CameraSettings()
    web: WebSettings = WebSettings()
    video: VideoSettings = VideoSettings()
    timelapse: TimelapseSettings | None = None

    def calibrated(self, sensor: Sensor) -> Sensor:
        """The sensor, with the user's measured white if there is one."""
        return sensor.with_white(self.white) if self.white else sensor

    def overridden(self, settings: Mapping[str, Any], **others: Any) -> Config:
        """With a caller's own settings, in place of any profile, and its `others` that are not None."""
        others = {name: value for name, value in others.items() if value is not None}
        if settings and "profile" in others:
            raise InputError(f"a profile is a whole set of settings: leave out it or {', '.join(settings)}")
        profile = None if settings else self.profile
        return replace(self, balance=self.balance.changed(settings), **{"profile": profile} | others)


def camera_key(source: str | int) -> str:
    """One spelling for each camera: a Pi camera's number, "sim", or the full path of a replay.

    >>> camera_key(" 01"), camera_key("SIM")
    ('1', 'sim')
    """
    word = str(source).strip()
    if word.isdecimal():
        return str(int(word))
    return "sim" if word.lower() == "sim" else str(Path(word).expanduser().resolve())


def default_config(source: str | int) -> Path | None:
    """A Pi camera's own file, if it has one. A simulator or a replay must never use a real camera's outputs."""
    if not (number := camera_key(source)).isdecimal():
        return None
    chosen = os.environ.get("AWB_CONFIG_DIR")
    folders = [Path(chosen)] if chosen else [user_config_path("pi-awb"), Path("/etc/pi-awb")]
    return next((path for folder in folders if (path := folder / f"{number}.toml").exists()), None)


def read_config(path: Path) -> Config:
    """Paths in the file count from its own folder."""
    if not (path.is_file() and path.stat().st_size == 0):
        check_size(path, MAX_CONFIG_BYTES, "configuration")
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8 ({error}): correct that line") from error
    return _anchored(convert(document, Config, str(path)), path.absolute().parent)


def _anchored(config: Config, folder: Path) -> Config:
    def place(name: str) -> str:
        return name if "://" in name else str(folder / Path(name).expanduser())

    camera, timelapse = config.camera, config.timelapse
    is_replay = Path(camera_key(camera.source)).is_absolute()
    return replace(
        config,
        model=config.model and place(config.model),
        camera=replace(
            camera,
            source=place(str(camera.source)) if is_replay else camera.source,
            tuning=camera.tuning and place(camera.tuning),
        ),
        video=VideoSettings(record=tuple(map(place, config.video.destinations))),
        timelapse=timelapse and replace(timelapse, folder=place(timelapse.folder)),
    )
