"""The `awb` command. Each subcommand is a module with `add_arguments` and `run`, and imports the heavy parts late."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from importlib import import_module

from awb import __version__
from firmware_bridge.support.command import Parser, run_command

COMMANDS = {
    "run": "balance a camera, with a web page, a stream, recordings and a timelapse",
    "status": "show what awb run is doing, and the link that logs a browser in",
    "set": "lock, unlock or change the white balance of awb run",
    "exec": "run a picamera2 program unchanged, with its cameras balanced",
    "still": "take one balanced picture",
    "estimate": "estimate the light in raw or linear files",
    "measure": "measure once, from the camera or a file, and print gains for any program",
    "calibrate": "mend a tuning for this lens and camera, from a blank field or a ColorChecker",
    "profiles": "list, delete or restore saved profiles",
    "simulate": "run a scenario on the simulated camera",
    "scenes": "teach and recognise scenes; search and classify pictures",
    "doctor": "check the installation and the camera",
    "bench": "time the white balance on this machine",
}


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="awb: %(message)s")
    parser = Parser(prog="awb", description="Automatic white balance for Raspberry Pi cameras.")
    parser.add_argument("--version", action="version", version=f"pi-awb {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        module = import_module(f"awb.cli.{name}")
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return run_command(parser, argv)
