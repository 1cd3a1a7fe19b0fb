"""What `awb` and `awb-train` share: one line for each error, and an exit status to match."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from firmware_bridge.errors import AwbError, within_memory


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def describe(error: AwbError | OSError) -> str:
    """The error on one line."""
    text = str(error)
    if isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}; check the path, its permissions and the free space"
    return " ".join(text.splitlines())


def describe_for(path: Path, error: AwbError | OSError) -> str:
    """The error on one line that names the file, for a command that goes on to the next."""
    message = describe(error)
    return message if str(path) in message else f"{path}: {message}"


def run_command(parser: argparse.ArgumentParser, argv: Sequence[str] | None = None) -> int:
    """Parse, and call the `run` that the chosen subcommand set as a default.

    It returns an exit status; or else somebody's own program, whose errors are not ours to word.
    """
    args = parser.parse_args(argv)
    try:
        with within_memory("the input"):
            outcome = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again at exit
        return 141
    except (AwbError, OSError) as error:
        print(f"{parser.prog}: {describe(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if callable(outcome):
        outcome()
        return 0
    return int(outcome or 0)
