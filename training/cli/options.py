"""Options that several subcommands share."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from awb.cli.options import numbers
from firmware_bridge.errors import InputError

if TYPE_CHECKING:
    from training.shots import Shots

MIN_IMAGES = 6  # to fit: two in each of three folds


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) < 2**31):
            raise ArgumentTypeError(f"give a whole number of {least} or more, not {text!r}")
        return int(text)

    return parse


def output_file(*suffixes: str) -> Callable[[str], Path]:
    """Refuse at once what could not be written after the work, or would replace a file of another kind."""

    def parse(text: str) -> Path:
        path = Path(text)
        if path.suffix.lower() not in suffixes or os.path.isdir(path):  # noqa: PTH112 (this one never raises)
            raise ArgumentTypeError(f"give a file name that ends in {suffixes[0]}, not {text!r}")
        folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ArgumentTypeError(f"can't write in {folder}: choose another folder")
        return path

    return parse


def add_output_option(parser: ArgumentParser, what: str, suffix: str) -> None:
    metavar, help_text = what.upper() + suffix, f"the {what} to write"
    parser.add_argument(
        "-o", "--output", required=True, type=output_file(suffix), metavar=metavar, help=help_text
    )


def add_seed_option(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole_number(0), default=0, help="the same seed gives the same result")


def add_report_option(
    parser: ArgumentParser, help_text: str = "write a page of tables, plots and pictures"
) -> None:
    parser.add_argument("--report", type=output_file(".html", ".htm"), metavar="PAGE.html", help=help_text)


def add_data_options(parser: ArgumentParser) -> None:
    """DATA..., how to read folders of images, and --seed."""
    parser.add_argument(
        "data",
        nargs="+",
        type=Path,
        metavar="DATA",
        help="a folder of images with a CSV of labels, or .npz packs",
    )
    add_seed_option(parser)
    group = parser.add_argument_group("folders of images")
    camera = group.add_mutually_exclusive_group()
    camera.add_argument("--sensor", metavar="NAME", help="the Pi sensor that took them, such as imx708")
    camera.add_argument("--tuning", type=Path, metavar="FILE", help="its libcamera tuning file")
    camera.add_argument(
        "--white",
        type=numbers("0.5,1,0.6"),
        metavar="R,G,B",
        help="another camera's raw colour of grey in daylight",
    )
    group.add_argument(
        "--grey",
        "--gray",
        choices=["chart"],
        type=str.lower,
        help="in place of a CSV: each image shows a ColorChecker",
    )
    group.add_argument("--black-level", type=float, metavar="N", help="in the files' own units")
    group.add_argument("--white-level", type=float, metavar="N", help="the value at which they clip")
    group.add_argument(
        "--folds", type=whole_number(2), default=3, metavar="K", help="if the CSV names none (default: 3)"
    )


def load_data(args: Namespace, at_least: int = 1) -> list[Shots]:
    shots = _load(args, args.data, by_charts=bool(args.grey))
    require_images(shots, at_least, args)
    return shots


def load_also(args: Namespace) -> list[Shots]:
    return _load(args, args.also, without=() if args.grey else args.data)


def require_images(shots: list[Shots], at_least: int, args: Namespace) -> None:
    if (found := sum(map(len, shots))) < at_least:
        raise InputError(
            f"too few images in {', '.join(map(str, args.data))}: "
            f"{found} labelled, and this needs at least {at_least}; add more"
        )


def _load(
    args: Namespace, paths: Iterable[Path], without: Iterable[Path] = (), by_charts: bool = False
) -> list[Shots]:
    from firmware_bridge.files.images import ReadOptions
    from firmware_bridge.sensor import Sensor
    from training.datasets import load

    sensor = args.sensor
    if args.tuning:
        sensor = Sensor.from_tuning(args.tuning)
    elif args.white:
        sensor = Sensor.from_white(args.white)
    elif sensor:
        Sensor.named(sensor)  # a wrong name is not the first image's fault
    options = ReadOptions(sensor, args.black_level, args.white_level)
    return load(paths, options, folds=args.folds, seed=args.seed, without=without, by_charts=by_charts)


def describe(shots: Sequence[Shots]) -> str:
    sets = dict.fromkeys(part.set_name for part in shots)
    return f"{sum(map(len, shots)):,} images of {', '.join(sets)}"
