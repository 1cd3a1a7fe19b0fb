"""`awb profiles`: what has been saved, without opening a camera."""

from __future__ import annotations

import argparse
from pathlib import Path

import msgspec

from awb.cli import options
from awb.cli.output import print_json
from awb.config import config_folders, read_config
from awb.stored.names import name_key
from firmware_bridge.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--delete", metavar="NAME", help="delete every saved profile of this name")
    either.add_argument("--restore", metavar="NAME", help="undo the last saving or deleting of this name")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="a configuration that --delete must not break"
    )
    parser.add_argument("--camera", choices=("pi", "sim", "replay"), default="pi", help="whose (default: pi)")
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from awb.live.profiles import restore_profile, saved_profiles

    if args.delete is not None:
        return _delete(args)
    if args.restore is not None:
        restore_profile(args.restore, args.camera)
    saved = sorted(saved_profiles(args.camera, args.restore), key=lambda entry: name_key(entry[1].name))
    for _, profile in saved:
        if args.json:
            print_json(msgspec.to_builtins(profile))
        else:
            print(
                f"{profile.name}: {msgspec.json.encode(profile.settings).decode()}, for {profile.calibration}"
            )
    if not saved and not args.json:
        print("no saved profiles: make one with awb measure --save NAME")
    return None


def _delete(args: argparse.Namespace) -> None:
    from awb.live.profiles import delete_profile, saved_profiles, users_of
    from awb.service.registry import running

    if not (doomed := dict(saved_profiles(args.camera, args.delete))):
        raise InputError(f"there is no saved profile {args.delete!r}: see awb profiles")
    prefix = ("camera", "streamer") if args.camera == "pi" else args.camera
    paths = [Path(entry.config) for entry in running() if entry.config and entry.name.startswith(prefix)]
    if args.camera == "pi":
        paths += [path for folder in config_folders() for path in folder.glob("[0-9]*.toml")]
    configs = [read_config(path) for path in filter(None, [args.config, *filter(Path.is_file, paths)])]
    delete_profile(args.delete, doomed, users_of(args.delete, args.camera, configs))
