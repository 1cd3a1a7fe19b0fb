"""The camera that the settings name. Importing this is quick: each kind is imported when one is opened."""

from __future__ import annotations

from typing import TYPE_CHECKING, get_args

from firmware_bridge.cameras.settings import CameraSettings, StreamerName
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.support.addresses import Address, without_secrets
from firmware_bridge.support.storage import expanded

if TYPE_CHECKING:
    from firmware_bridge.cameras.interface import OwnedCamera
    from firmware_bridge.files.images import ReadOptions


def open_camera(
    settings: CameraSettings, read_options: ReadOptions | None = None, *, is_brief: bool = False
) -> OwnedCamera:
    """The camera, ready to start. `read_options` describe replayed files that don't describe themselves."""
    source = str(settings.source).strip()
    platform = read_options.platform if read_options else None
    if settings.streamer or "://" in source:
        return _streamers_camera(settings, platform)
    if source.isdecimal():
        try:
            from firmware_bridge.cameras.pi.owned import PiCamera
        except (ImportError, ValueError) as error:  # ValueError: it was built for another NumPy
            raise CameraError(
                f"picamera2 can't be imported ({error}): on a Pi, install python3-picamera2 with apt and "
                "use a venv with --system-site-packages; elsewhere, use --camera sim"
            ) from error
        return PiCamera(int(source), settings, is_brief=is_brief)

    from firmware_bridge.sensor import Sensor

    sensor = Sensor.from_tuning(settings.tuning) if settings.tuning else settings.sensor
    if source.lower() == "sim":
        from firmware_bridge.simulator.camera import showroom

        return showroom(
            sensor if isinstance(sensor, Sensor) else Sensor.named(sensor or "imx708", platform), settings
        )
    if not (path := expanded(source)).exists():
        raise InputError(
            f"there is no camera {without_secrets(source)!r}: give a number, sim, or a folder of raw files"
        )

    from dataclasses import replace

    from firmware_bridge.files.images import ReadOptions
    from firmware_bridge.simulator.replay import FRAME_RATE, ReplayCamera

    options = read_options or ReadOptions()
    return ReplayCamera(
        path,
        replace(options, sensor=sensor or options.sensor),
        loop=settings.loop,
        frame_rate=settings.frame_rate or FRAME_RATE,
        picture_size=settings.size,
    )


def _streamers_camera(settings: CameraSettings, platform: str | None) -> OwnedCamera:
    from firmware_bridge.cameras.streamers.camera import StreamerCamera
    from firmware_bridge.cameras.streamers.programs import STREAMERS
    from firmware_bridge.sensor import Sensor

    if not (settings.streamer and "://" in str(settings.source)):
        names = ", ".join(get_args(StreamerName))
        raise InputError(
            f"another program's camera needs both --camera http://HOST:PORT and --streamer: {names}"
        )
    if theirs := [
        name for name in ("size", "frame_rate", "hflip", "vflip", "controls") if getattr(settings, name)
    ]:
        raise InputError(
            f"{settings.streamer} sets the camera's {', '.join(theirs)}: change that there, not here"
        )
    if not (settings.tuning or settings.sensor):
        raise InputError("a streamer does not say which module it has: add --sensor, such as --sensor imx708")
    sensor = (
        Sensor.from_tuning(settings.tuning) if settings.tuning else Sensor.named(settings.sensor, platform)
    )
    address = Address.parse(str(settings.source))
    if "@" in address.path + address.rest:  # what looks like its host may be a part of the password
        raise InputError("that address has more than one @: write the password's as %40")
    return StreamerCamera(STREAMERS[settings.streamer](address), address, sensor)
