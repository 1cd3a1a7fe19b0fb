"""`awb still`: one balanced picture. Whatever goes wrong with the white balance, the picture is saved."""

from __future__ import annotations

import argparse
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from awb.cli import live, options
from awb.cli.output import print_error, print_failure, print_json
from awb.config import Config
from awb.control.settings import Settings
from awb.control.status import State
from awb.live.pulse import Pulse
from firmware_bridge.colour import Gains
from firmware_bridge.support.storage import write_atomically

if TYPE_CHECKING:
    from awb.control.status import Status
    from awb.live.balance import Balance
    from awb.service.web.client import Client
    from firmware_bridge.cameras.interface import OwnedCamera

_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".dng", ".tif", ".tiff")
_JUDGING_S = 1.0
_NOT_FOR_A_SERVICE = (*live.FIXED_AT_START, "control", "profile", *Settings.__struct_fields__)


class Taken(NamedTuple):
    gains: Gains | None  # that the picture got
    status: Status | None  # None if the white balance could not start


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", type=_picture_path, metavar="OUT", help=f"ends in {', '.join(_SUFFIXES)}")
    parser.add_argument("--raw", action="store_true", help="save a DNG beside it")
    parser.add_argument(
        "--timeout",
        type=live.seconds,
        metavar="S",
        help="the longest wait for exposure and colour to settle (default: 5; 20 with a streamer)",
    )
    options.add_json(parser)
    for add in (options.add_camera, live.add_controls, options.add_sensor, options.add_modes):
        add(parser)
    options.add_metering(parser)
    options.add_files(parser)


def run(args: argparse.Namespace) -> None:
    config = live.camera_config(args)
    has_twin = args.raw and args.output.suffix.lower() != ".dng"
    args.paths = [args.output, *[args.output.with_suffix(".dng")] * has_twin]
    client = live.service_of(config)
    args.timeout = Pulse(config.camera).settle_s if args.timeout is None else args.timeout
    if client:
        live.refuse_beside(client, args, config)
    gains, status = _through_service(args, client) if client else _with_camera(args, config)
    if args.json:
        report = status.to_json() if status else {"state": "stopped"}
        print_json({"file": str(args.output)} | report | {"gains": gains})


def _through_service(args: argparse.Namespace, client: Client) -> Taken:
    from awb.service.web.client import status_from

    if ignored := live.as_options(args, _NOT_FOR_A_SERVICE):
        print_error(f"awb run has the camera, so the picture has its settings: stop it to use {ignored}")
    deadline_s = time.monotonic() + args.timeout
    while (status := status_from(client.get("status"))).is_worth_waiting:
        if time.monotonic() >= deadline_s:
            break
        time.sleep(0.1)
    for path in reversed(args.paths):
        data, gains = client.snapshot(path.suffix[1:])
        write_atomically(path, data)
    return Taken(gains, status)


def _with_camera(args: argparse.Namespace, config: Config) -> Taken:
    from awb.live.waiting import wait_until_ready
    from firmware_bridge.cameras.stills import check_available, parts_for, still_bytes

    check_available([path.suffix for path in args.paths], config.camera.streamer)
    wanted = parts_for(path.suffix for path in args.paths)
    if args.output.suffix.lower() in (".jpg", ".jpeg"):  # straight from the camera's buffer, with no copy
        wanted = wanted - {"pixels"} | {"jpeg"}
    config = replace(config, camera=replace(config.camera, still=True))
    with ExitStack() as parts:
        camera = parts.enter_context(closing(live.open_for_a_moment(args, config)))
        if balance := _balanced(camera, config):
            parts.enter_context(balance)
        camera.start()
        wait_until_ready(camera, balance.statuses if balance else None, args.timeout)
        pulse = balance.pulse if balance else Pulse(config.camera)
        picture = camera.take_picture(pulse.patience_s + args.timeout, wanted)
        # After a long exposure, this frame's estimate is all that the next run will have to go on.
        status = (
            balance.statuses.wait_for(lambda s: s.state != State.STARTING, _JUDGING_S) if balance else None
        )
    for path in args.paths:  # once the camera's buffers are free
        write_atomically(path, still_bytes(picture, camera.sensor, path.suffix))
    return Taken(picture.gains, status)


def _balanced(camera: OwnedCamera, config: Config) -> Balance | None:
    try:
        from awb.live.balance import Balance

        return Balance(camera, config)
    except Exception as error:
        print_failure("the picture has", error)
        return None


def _picture_path(text: str) -> Path:
    if Path(text).suffix.lower() not in _SUFFIXES:
        raise argparse.ArgumentTypeError(f"{text!r} must end in {', '.join(_SUFFIXES)}")
    return Path(text)
