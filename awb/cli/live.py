"""A running white balance, for subcommands that need the camera for a moment: the service's, or else their own."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from awb.calibration.kept import with_kept_tuning
from awb.cli import options
from awb.config import Config, camera_key, default_config
from firmware_bridge.errors import InputError
from firmware_bridge.opening import open_camera

if TYPE_CHECKING:
    from awb.live.balance import Balance
    from awb.service.web.client import Client, RemoteBalance
    from firmware_bridge.cameras.interface import OwnedCamera
    from firmware_bridge.files.images import ReadOptions

_METERING = ("region", "mask", "infrared")
_OF_FILES = ("platform", "format", "stride", "black_level", "white_level")
OF_CAMERAS = ("loop", "frame_rate", "hflip", "vflip")
FIXED_AT_START = ("sensor", "tuning", "model", "size", *OF_CAMERAS, *_OF_FILES)


def seconds(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


def add_controls(parser: argparse.ArgumentParser) -> None:
    """Goes with `add_camera`."""
    parser.add_argument(
        "--control",
        type=_control,
        action="append",
        metavar="NAME=VALUE",
        help="a libcamera control, such as ExposureTime=20000; repeatable",
    )


def camera_config(args: argparse.Namespace) -> Config:
    """The options, laid over --config or else over the camera's default file."""
    config = options.config_from(args)
    if not args.config and (path := default_config(config.camera.source)):
        config = options.config_from(argparse.Namespace(**vars(args) | {"config": path}))
    if controls := getattr(args, "control", None):
        config = replace(
            config, camera=replace(config.camera, controls=config.camera.controls | dict(controls))
        )
        if camera_key(config.camera.source).isdecimal():  # so that they lie over a profile's too
            config = config.overridden({"controls": dict(controls)})
    return config


def service_of(config: Config) -> Client | None:
    """The service that holds the camera, if one does."""
    from awb.service.registry import holder

    if (entry := holder(config.camera.source)) is None:
        return None
    from awb.live.pulse import Pulse
    from awb.service.web.client import TIMEOUT_S, Client

    return Client(entry, TIMEOUT_S + Pulse(config.camera).patience_s)


def as_options(args: argparse.Namespace, names: tuple[str, ...]) -> str:
    """Those of `names` that were given, as a user types them."""
    return ", ".join(
        f"--{'camera' if name == 'source' else name.replace('_', '-')}" for name in options.given(args, names)
    )


def refuse(args: argparse.Namespace, names: tuple[str, ...], why: str) -> None:
    if refused := as_options(args, names):
        raise InputError(f"{why}: leave out {refused}")


def refuse_beside(
    service: Client, args: argparse.Namespace, config: Config, names: tuple[str, ...] = ()
) -> None:
    """Refuse `names`, --white, and any configuration but the service's own."""
    foreign = ("config",) if config.path != service.entry.config else ()
    refuse(
        args,
        (*names, "white", *foreign),
        "until it is stopped, awb run has the camera, with its own settings",
    )


def replay_options(args: argparse.Namespace) -> ReadOptions | None:
    """For replayed files that don't describe themselves. None spares other cameras the import of file readers."""
    return options.read_options_from(args) if options.given(args, _OF_FILES) else None


def open_for_a_moment(args: argparse.Namespace, config: Config) -> OwnedCamera:
    """A replay repeats, or it could end before any gains had reached its pictures."""
    settings, read_options = replace(config.camera, loop=True), replay_options(args)
    camera = open_camera(settings, read_options, is_brief=True)
    return with_kept_tuning(camera, settings, read_options, is_brief=True)[0]


@contextmanager
def running_balance(args: argparse.Namespace) -> Iterator[Balance | RemoteBalance]:
    """For the camera that the options of `add_sensor` and `add_camera` name. It has had time to settle."""
    config = camera_config(args)
    if client := service_of(config):
        from awb.service.web.client import RemoteBalance

        refuse_beside(client, args, config, FIXED_AT_START)
        yield RemoteBalance(client, options.given(args, _METERING))
        return

    from awb.live.balance import Balance
    from awb.live.waiting import wait_until_ready

    # A saved profile that the configuration names may be the one that is about to be measured.
    config = replace(
        config, profile=config.profile if config.profile in config.profiles else None, day_night=None
    )
    with (
        closing(open_for_a_moment(args, config)) as camera,
        Balance(camera, config, remember=False) as balance,
    ):
        camera.start()
        wait_until_ready(camera, balance.statuses, balance.pulse.settle_s)
        yield balance


def _control(text: str) -> tuple[str, object]:
    name, _, value = text.partition("=")
    try:
        values = msgspec.json.decode(f"[{value.lower().strip('()[] ')}]", type=list[bool | int | float])
    except msgspec.DecodeError:
        values = []
    if not (name.strip() and values):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not like ExposureTime=20000, AeEnable=false or Name=1,2"
        )
    return name.strip(), values if len(values) > 1 else values[0]
