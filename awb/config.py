"""The configuration file."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import asdict, replace
from platformdirs import user_config_path

from awb.control.layers import Layer, Layers
from awb.control.settings import Changes, Settings, checked_changes
from awb.control.status import Origin
from awb.stored.names import name_key
from awb.validation import convert
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import InputError
from firmware_bridge.support.addresses import Address
from firmware_bridge.support.storage import check_size, expanded

if TYPE_CHECKING:
    from firmware_bridge.sensor import Sensor

MAX_CONFIG_BYTES = 1 << 20

Text = Annotated[str, Meta(min_length=1)]
Topic = Annotated[str, Meta(pattern=r"^[^#+\x00]+\Z", max_length=200)]


NotNegative = Annotated[float, msgspec.Meta(ge=0)]


class DayNight(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    night: str  # a profile's name
    day: str | None = None  # or else the ordinary settings
    night_below_lux: NotNegative = 5.0
    day_above_lux: NotNegative = 20.0
    dwell_s: NotNegative = 30.0  # so that headlights and shadows change nothing

    def __post_init__(self) -> None:
        if not self.day_above_lux > self.night_below_lux:
            raise InputError(
                "day_above_lux must be more than night_below_lux, or the profiles would take turns for ever"
            )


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
    format: Literal["jpg", "png", "dng"] = "jpg"
    raw: bool = False  # a DNG beside each picture

    @property
    def suffixes(self) -> list[str]:
        return list(dict.fromkeys([f".{self.format}", *[".dng"] * self.raw]))


class MqttSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: str
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None  # 1883, or 8883 with TLS
    username: Text | None = None
    password: Text | None = None
    tls: bool = False
    ca_file: Text | None = None  # for a broker whose certificate no public authority signed; it implies TLS
    name: Text | None = None  # of the device in Home Assistant
    topic: Topic | None = None
    discovery_prefix: Topic = "homeassistant"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]+|[\da-fA-F]*(:[\da-fA-F]*){2,}", self.host):
            raise InputError("mqtt.host is a name or an IP address alone: give port and username apart")
        if self.password and not self.username:
            raise InputError("a password goes with a username: give both")


class ConfigFile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    model: str | None = None
    # A grey card's raw RGB in daylight, in place of the tuning's.
    white: tuple[float, float, float] | None = None
    profile: str | None = None  # laid over `balance`, unless another is in force
    balance: Changes = {}
    profiles: dict[str, Changes] = {}
    day_night: DayNight | None = None
    camera: CameraSettings = CameraSettings()
    web: WebSettings = WebSettings()
    video: VideoSettings = VideoSettings()
    timelapse: TimelapseSettings | None = None
    mqtt: MqttSettings | None = None

    def __post_init__(self) -> None:
        tables = {"balance": self.balance} | {
            f"profiles.{name}": table for name, table in self.profiles.items()
        }
        seen: dict[str, str] = {}
        for title, table in tables.items():
            if (twin := seen.setdefault(name_key(title), title)) != title:
                raise InputError(
                    f"[{twin}] and [{title}] are one name, since letter case does not count: rename one"
                )
            try:
                Settings(**table)
            except InputError as error:
                raise InputError(f"[{title}]: {error}") from None

    @property
    def named_profiles(self) -> dict[str, str]:
        """The profiles that it relies on, by the key that names each."""
        rule = self.day_night
        names = {
            "profile": self.profile,
            "day_night.day": rule and rule.day,
            "day_night.night": rule and rule.night,
        }
        return {key: name for key, name in names.items() if isinstance(name, str)}


class Config(ConfigFile, frozen=True, kw_only=True):
    """The file, and what the user said on top of it as options or arguments."""

    path: str | None = None
    said: Changes = {}
    chosen: str | None = None  # a profile

    @property
    def layers(self) -> Layers:
        return Layers(Layer(Origin.CONFIGURATION, self.balance))

    @property
    def settings(self) -> Settings:
        """For work without a live camera, where only the file's own profiles count."""
        profiles = {name_key(name): table for name, table in self.profiles.items()}
        profile = Layer(
            Origin.CONFIGURED_PROFILE, profiles.get(name_key(self.chosen or self.profile or ""), {})
        )
        return self.layers.with_profile(profile).changed(self.said).decide().settings

    def calibrated(self, sensor: Sensor) -> Sensor:
        """The sensor, with the user's measured white if there is one."""
        return sensor.with_white(self.white) if self.white else sensor

    def overridden(self, settings: Mapping[str, Any], **others: Any) -> Config:
        """With a caller's own settings, and its `others` that are not None."""
        others = {name: value for name, value in others.items() if value is not None}
        return replace(self, said=self.said | checked_changes(settings), **others)


def camera_key(source: str | int) -> str:
    """One spelling for each camera: a Pi camera's number, "sim", an address, or the full path of a replay.

    >>> camera_key(" 01"), camera_key("SIM")
    ('1', 'sim')
    """
    word = str(source).strip()
    if "://" in word:
        return str(Address.parse(word)).rstrip("/")
    if word.isdecimal():
        return str(int(word))
    return "sim" if word.lower() == "sim" else str(expanded(word).resolve())


def default_config(source: str | int) -> Path | None:
    """A Pi camera's own file, if it has one. A simulator or a replay must never use a real camera's outputs."""
    if not (number := camera_key(source)).isdecimal():
        return None
    return next((path for folder in config_folders() if (path := folder / f"{number}.toml").exists()), None)


def config_folders() -> list[Path]:
    chosen = os.environ.get("AWB_CONFIG_DIR")
    return [Path(chosen)] if chosen else [user_config_path("pi-awb"), Path("/etc/pi-awb")]


def read_config(path: Path) -> Config:
    """Paths in the file count from its own folder."""
    if not (path.is_file() and path.stat().st_size == 0):
        check_size(path, MAX_CONFIG_BYTES, "configuration")
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8 ({error}): correct that line") from error
    config = Config(**asdict(convert(document, ConfigFile, str(path))), path=str(path.resolve()))
    return _anchored(config, path.absolute().parent)


def _anchored(config: Config, folder: Path) -> Config:
    def place(name: str) -> str:
        return name if "://" in name else str(folder / expanded(name))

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
        mqtt=config.mqtt and replace(config.mqtt, ca_file=config.mqtt.ca_file and place(config.mqtt.ca_file)),
        video=VideoSettings(record=tuple(map(place, config.video.destinations))),
        timelapse=timelapse and replace(timelapse, folder=place(timelapse.folder)),
    )
