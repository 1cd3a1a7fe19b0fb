"""`awb exec`: run a picamera2 program unchanged, with each camera that it opens balanced."""

from __future__ import annotations

import argparse
import logging
import runpy
import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from awb.cli import live, options
from awb.cli.output import print_failure
from firmware_bridge.errors import InputError

_OUTCOME = "the program runs with"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "awb exec [OPTIONS] (SCRIPT | -m MODULE) [ARGS]"
    parser.allow_abbrev = False  # or the program's own options could be taken for ambiguous ones
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a Python file, and its arguments")
    options.add_config(parser)
    options.add_estimator(parser)
    options.add_modes(parser)
    options.add_metering(parser)


def run(args: argparse.Namespace) -> Callable[[], object]:
    """Returns the program, so that its exceptions and exit status are its own."""
    words = (args.module or []) + args.script
    words = words[words[:1] == ["--"] :]
    if not words or not (_is_importable(words[0]) if args.module else Path(words[0]).exists()):
        raise InputError(
            f"there is no program {''.join(words[:1])!r} to run: give a Python script, or -m MODULE"
        )
    _keep_our_log_apart()
    try:
        from firmware_bridge.cameras.pi.every_camera import join_every_camera

        join_every_camera(partial(_join, args))
    except Exception as error:
        print_failure(_OUTCOME, error)
    sys.argv, sys.path[0] = words, str(Path.cwd() if args.module else Path(words[0]).resolve().parent)
    if args.module:
        return partial(runpy.run_module, words[0], run_name="__main__", alter_sys=True)
    return partial(runpy.run_path, words[0], run_name="__main__")


def _is_importable(module: str) -> bool:
    """Only its top package is looked for, since looking inside that would run it."""
    top = module.partition(".")[0]
    return bool(top and (PathFinder.find_spec(top, [str(Path.cwd())]) or find_spec(top)))


def _join(args: argparse.Namespace, picam2: Any, tuning: Any) -> Callable[[], None]:
    try:
        from awb.live.balance import attach

        config = live.camera_config(argparse.Namespace(**vars(args), source=str(picam2.camera_idx)))
        balance = attach(picam2, tuning=tuning, config=config.overridden({}, camera=type(config.camera)()))
    except Exception as error:
        print_failure(_OUTCOME, error)
        return lambda: None
    picam2._awb_step_aside = balance.close
    return balance.close


def _keep_our_log_apart() -> None:
    """The program must find the root logger as Python leaves it, or its own basicConfig would do nothing."""
    handlers, logging.root.handlers = logging.root.handlers, []
    for log in map(logging.getLogger, ("awb", "firmware_bridge")):
        log.handlers, log.propagate = list(handlers), False
