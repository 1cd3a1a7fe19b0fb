"""`awb measure`: one measurement, in the syntax of whichever program owns the camera."""

from __future__ import annotations

import argparse
from pathlib import Path

from awb.cli import options
from awb.cli.live import OF_CAMERAS, refuse, running_balance
from awb.cli.output import estimate_in_words, print_error, print_json
from awb.control.settings import Settings
from awb.control.syntax import SYNTAX, lines_for
from awb.stored.names import checked_name, replaced_in_words


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, help="a raw or linear file (default: the camera)")
    parser.add_argument(
        "--for", dest="program", type=_program, choices=SYNTAX, help="print only this program's line"
    )
    parser.add_argument("--save", metavar="NAME", help="save the gains as a profile")
    options.add_json(parser)
    for add in (options.add_metering, options.add_sensor, options.add_camera, options.add_files):
        add(parser)


def run(args: argparse.Namespace) -> None:
    name = checked_name(args.save, "profile") if args.save is not None else None
    replaced = False
    if args.file:
        refuse(args, ("source", *OF_CAMERAS), "a file is measured as it is")
        from awb.live.profiles import Profiles
        from awb.offline.batch import Batch
        from firmware_bridge.cameras.interface import CameraIdentity

        config = options.config_from(args)
        batch = Batch(options.read_options_from(args), config)
        file, estimate = batch.measure(args.file)
        sensor, advice = file.sensor, "; ".join(batch.advice.lines())
        if name:
            _, replaced = Profiles(CameraIdentity("pi", sensor.name), sensor, config.profiles).save(
                name, Settings(gains=estimate.gains)
            )
    else:
        with running_balance(args) as balance:
            from awb.service.web.client import RemoteBalance

            estimate = balance.measure(args.grey)
            advice = balance.status.advice if isinstance(balance, RemoteBalance) else ""  # ours has logged it
            if name:
                _, replaced = balance.store_profile(name, Settings(gains=estimate.gains))

    lines = lines_for(estimate.gains)
    if args.json:
        paste = {"paste": lines[args.program]} if args.program else {}
        print_json({"file": args.file and str(args.file)} | estimate.to_json() | paste)
    elif args.program:
        print(lines[args.program])
    else:
        print(estimate_in_words(estimate), lines["picamera2"], f"rpicam-still {lines['rpicam']}", sep="\n")
        if name:
            print(f"saved as profile {name!r}")
    if name and replaced:
        print_error(replaced_in_words(name))
    if advice:
        print_error(advice)


def _program(text: str) -> str:
    return "rpicam" if text.lower().startswith("rpicam") else text.lower()
