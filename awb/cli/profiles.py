"""`awb profiles`: what has been saved, without opening a camera."""

from __future__ import annotations

import argparse

import msgspec

from awb.cli import options
from awb.cli.output import print_json
from awb.stored.names import name_key
from firmware_bridge.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--delete", metavar="NAME", help="delete every saved profile of this name")
    parser.add_argument("--camera", choices=("pi", "sim", "replay"), default="pi", help="whose (default: pi)")
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from awb.live.profiles import saved_profiles

    saved = sorted(saved_profiles(args.camera), key=lambda entry: name_key(entry[1].name))
    if args.delete is not None:
        doomed = [path for path, profile in saved if name_key(profile.name) == name_key(args.delete)]
        if not doomed:
            raise InputError(f"there is no saved profile {args.delete!r}: see awb profiles")
        for path in doomed:
            path.unlink()
        return
    for _, profile in saved:
        if args.json:
            print_json(msgspec.to_builtins(profile))
        else:
            print(
                f"{profile.name}: {msgspec.json.encode(profile.settings).decode()}, for {profile.calibration}"
            )
    if not saved and not args.json:
        print("no saved profiles: make one with awb measure --save NAME")
