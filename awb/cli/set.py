"""`awb set`: change the white balance of a running service."""

from __future__ import annotations

import argparse

from awb.cli import live, options, status
from awb.control.settings import Settings, checked_changes
from firmware_bridge.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    status.add_arguments(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--lock", action="store_true", help="keep the present gains, or those of --grey")
    either.add_argument("--unlock", action="store_true", help="end your lock, fixed light or chosen profile")
    parser.add_argument("--reset", action="store_true", help="forget every change, masks and warmth too")
    live.add_controls(parser)
    options.add_modes(parser)
    options.add_metering(parser)


def run(args: argparse.Namespace) -> None:
    from awb.service.web.client import Client

    changes = options.given(args, Settings.__struct_fields__)
    changes |= {"controls": dict(args.control)} if args.control else {}
    if not (changes or args.lock or args.unlock or args.reset or args.profile):
        raise InputError("there is nothing to set: give --lock, --unlock, --profile NAME or a setting")
    checked_changes(changes)  # before any of the steps below is taken
    card = changes.pop("grey", None) if args.lock else None
    entry, *others = status.services(args.camera)
    if others:
        choices = " or ".join(f"--camera {other.name}" for other in (entry, *others))
        raise InputError(f"several services are running: add {choices}")
    client = Client(entry)
    for is_asked, name, values in (
        (args.reset, "reset", {}),
        (args.unlock, "unlock", {}),
        (args.profile, "profiles/use", {"name": args.profile}),
        (changes, "settings", changes),
        (card, "balance", {"grey": card}),
        (args.lock and not card, "lock", {}),
    ):
        if is_asked:
            answer = client.post(name, **values)
    status.print_answer(args, entry, answer)
