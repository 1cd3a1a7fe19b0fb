"""The configuration file."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

import msgspec
from firmware_bridge.camera_settings import CameraSettings

from awb.day_night import DayNight
from awb.settings import Settings
from awb.validation import convert
from firmware_bridge.errors import InputError
from firmware_bridge.storage import check_size

MAX_CONFIG_BYTES = 1 << 20

_PATHS = (("model",), ("camera", "tuning"))


class Config(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    model: str | None = None
    white: tuple[float, float, float] | None = (
        None  # a grey card's raw RGB in daylight, in place of the tuning's
    )
    profile: str | None = None  # to start with, in place of `balance`
    balance: Settings = Settings()
    profiles: dict[str, Settings] = {}
    day_night: DayNight | None = None
    camera: CameraSettings = CameraSettings()


def read_config(path: Path) -> Config:
    """Paths in the file count from its own folder."""
    if not (path.is_file() and path.stat().st_size == 0):
        check_size(path, MAX_CONFIG_BYTES, "configuration")
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8 ({error}): correct that line") from error
    config = convert(document, Config, str(path))
    for keys in _PATHS:
        config = _anchored(config, keys, path.parent)
    return config


def _anchored(table: Any, keys: tuple[str, ...], folder: Path) -> Any:
    if (value := getattr(table, keys[0])) is None:
        return table
    value = _anchored(value, keys[1:], folder) if keys[1:] else str(folder / Path(value).expanduser())
    return msgspec.structs.replace(table, **{keys[0]: value})
