"""`awb run`: own a camera until told to stop."""

from __future__ import annotations

import argparse
import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from awb.cli import live, options
from awb.cli.output import print_json
from awb.cli.status import status_in_words
from awb.config import Config, TimelapseSettings, VideoSettings, WebSettings
from awb.validation import convert
from firmware_bridge.errors import AwbError, InputError

if TYPE_CHECKING:
    from awb.control.status import Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--duration", type=live.seconds, default=math.inf, metavar="S", help="stop after this long"
    )
    options.add_json(parser)
    group = parser.add_argument_group("pictures out")
    group.add_argument("--host", help="default: 127.0.0.1; 0.0.0.0 shows pictures to the whole network")
    group.add_argument("--port", type=int, help="default: 8080 plus the camera's number; 0 for any")
    group.add_argument(
        "--record", action="append", metavar="TO", help="H.264 to a file or an rtsp:// address; repeatable"
    )
    group.add_argument("--timelapse", dest="folder", metavar="FOLDER", help="save a picture at each interval")
    group.add_argument("--interval-s", type=float, metavar="S", help="of the timelapse (default: 60)")
    group.add_argument(
        "--timelapse-format", choices=("jpg", "png", "dng"), type=str.lower, help="default: jpg"
    )
    group.add_argument("--raw", action="store_true", default=None, help="save a DNG beside each picture")
    group.add_argument(
        "--full-size", action="store_true", help="the sensor's full resolution, for a timelapse"
    )
    for add in (options.add_camera, live.add_controls, options.add_sensor, options.add_modes):
        add(parser)
    options.add_metering(parser)
    options.add_files(parser)


def run(args: argparse.Namespace) -> None:
    config = _with_outputs(live.camera_config(args), args)
    with _stop_signals() as signals:
        from awb.service.service import Service

        with closing(Service(config, live.replay_options(args))) as service:
            # The token is for a person at a terminal, not for a log.
            link = (
                service.entry.login_link
                if sys.stderr.isatty()
                else f"{service.entry.page_url} (see awb status)"
            )
            print(f"awb: {service.entry.name} is on {link}", file=sys.stderr)
            report = _print_changes if args.json else _print_news
            end_s = time.monotonic() + args.duration
            report(service.statuses(lambda: signals or time.monotonic() >= end_s))
        if service.timelapse:
            service.timelapse.check_nothing_lost()
        if files := service.session.cut_short:
            raise AwbError(f"the recording to {', '.join(files)} ended early: see that the disk has room")


def _with_outputs(config: Config, args: argparse.Namespace) -> Config:
    timelapse = (asdict(config.timelapse) if config.timelapse else {}) | options.given(
        args, ("folder", "interval_s", "raw")
    )
    timelapse |= {"format": args.timelapse_format} if args.timelapse_format else {}
    if timelapse and "folder" not in timelapse:
        raise InputError(
            "--interval-s, --timelapse-format and --raw go with --timelapse FOLDER: give that too"
        )
    return replace(
        config,
        camera=replace(config.camera, still=config.camera.still or args.full_size),
        web=convert(asdict(config.web) | options.given(args, ("host", "port")), WebSettings),
        video=convert({"record": args.record}, VideoSettings) if args.record else config.video,
        timelapse=convert(timelapse, TimelapseSettings) if timelapse else None,
    )


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """The list of those that have come. A handler that took a lock could deadlock with the code it interrupts."""
    received: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _print_changes(statuses: Iterator[Status]) -> None:
    last = None
    for status in statuses:
        if (
            news := (status.state, status.reason, status.gains, status.advice, status.profile, status.scene)
        ) != last:
            print_json({"time": round(time.time(), 3)} | status.to_json())
            last = news


def _print_news(statuses: Iterator[Status]) -> None:
    """The first result, each change of profile, and the last result: a Pi's log is on its SD card."""
    printed = None
    for status in statuses:
        if status.state not in ("starting", "settling") and not (
            printed and printed.profile == status.profile
        ):
            print(status_in_words(printed := status), flush=True)
    if not printed or status_in_words(status) != status_in_words(printed):
        print(status_in_words(status))
