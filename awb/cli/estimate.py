"""`awb estimate`: gains for files, one by one or as a smooth series."""

from __future__ import annotations

import argparse
import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from awb.cli import options
from awb.cli.output import estimate_in_words, print_error, print_json
from firmware_bridge.errors import InputError

if TYPE_CHECKING:
    from awb.estimation.estimate import Estimate

_COLUMNS = ("file", "red_gain", "blue_gain", "temperature_k", "tint", "confidence")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="DNG, other raw, a saved mosaic, linear PNG or TIFF; or a folder",
    )
    parser.add_argument(
        "--output", "-o", type=Path, metavar="DIR", help="write each picture there as NAME-balanced.jpg"
    )
    parser.add_argument(
        "--smooth", action="store_true", help="the files are a timelapse: give a flicker-free series"
    )
    parser.add_argument("--window", type=options.count, metavar="FRAMES", help="of --smooth (default: 10)")
    parser.add_argument("--csv", action="store_true", help="write a table (the default with --smooth)")
    options.add_json(parser)
    parser.add_argument(
        "--jobs", "-j", type=options.count, metavar="N", help="files at once (default: one for each core)"
    )
    for add in (options.add_metering, options.add_sensor, options.add_files):
        add(parser)


def run(args: argparse.Namespace) -> int:
    from awb.offline.batch import Batch

    _refuse_idle_options(args)
    paths = list(_files(args.files))
    batch = Batch(options.read_options_from(args), options.config_from(args), args.jobs)
    results = (
        batch.series(paths, args.window or 10, args.output)
        if args.smooth
        else batch.singles(paths, args.output)
    )
    table = (
        csv.writer(sys.stdout, lineterminator="\n") if (args.csv or args.smooth) and not args.json else None
    )
    if table:
        table.writerow(_COLUMNS)
    failed = False
    for path, result in results:
        if isinstance(result, str):
            print_error(result)
            failed = True
        elif args.json:
            print_json({"file": str(path)} | result.to_json())
        elif table:
            table.writerow(_row(path, result))
        else:
            print(f"{path}: {estimate_in_words(result)}")
    for line in batch.advice.lines():
        print_error(line)
    return int(failed)


def _refuse_idle_options(args: argparse.Namespace) -> None:
    if args.window and not args.smooth:
        raise InputError("--window goes with --smooth: give both")
    if args.csv and args.json:
        raise InputError("--csv and --json are two forms of the result: give one")
    if (args.size or args.stride) and not args.format:
        raise InputError(
            "--size and --stride describe a mosaic: add its format, as in --format SRGGB10_CSI2P"
        )


def _files(paths: list[Path]) -> Iterator[Path]:
    from firmware_bridge.files.images import list_images

    for path in paths:
        if not (found := list_images(path) if path.is_dir() else [path]):
            raise InputError(
                f"{path} holds no raw or linear pictures: give a folder of DNG, PNG or TIFF files"
            )
        yield from found


def _row(path: Path, estimate: Estimate) -> list[str]:
    name = str(path)
    if name[0] in "=+-@\t\r":
        name = f"./{name}"  # the same file, but not a formula to a spreadsheet
    values = zip(
        (*estimate.gains, estimate.temperature_k, estimate.tint, estimate.confidence),
        (4, 4, 0, 4, 2),
        strict=True,
    )
    return [name, *("" if value is None else f"{value:.{digits}f}" for value, digits in values)]
