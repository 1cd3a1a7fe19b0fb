"""The `awb` command. Each subcommand is a module with `add_arguments` and `run`, and imports the heavy parts late."""

from __future__ import annotations

import io
import logging
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="surrogateescape")  # for file names in another encoding
    parser = Parser(prog="awb", description="Automatic white balance for Raspberry Pi cameras.")
    parser.add_argument("--version", action="version", version=f"pi-awb {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        module = import_module(f"awb.cli.{name}")
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        command.set_defaults(run=_stopping_tidily()(module.run))
        module.add_arguments(command)
    return run_command(parser, argv)


@contextmanager
def _stopping_tidily() -> Iterator[None]:
    """`kill` and a lost terminal unwind as Ctrl-C does: a streamer is handed back, and no draft is left."""

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # a shell passes on what the terminal has sent already
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if is_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
