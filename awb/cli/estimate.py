"""`awb estimate`: gains for files, one by one or as a smooth series."""

from __future__ import annotations

import argparse
import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from awb.cli import finish, live, options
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
        "--output",
        "-o",
        type=Path,
        metavar="DIR",
        help="write each picture there as NAME-balanced.jpg; with --smooth, it may be a film such as film.mp4",
    )
    parser.add_argument("--csv", action="store_true", help="write a table (the default with --smooth)")
    options.add_json(parser)
    parser.add_argument(
        "--jobs", "-j", type=options.count, metavar="N", help="files at once (default: one for each core)"
    )
    light = parser.add_argument_group("white balance")
    for add in (finish.add_arguments, options.add_metering, options.add_sensor, options.add_files):
        add(parser)
    options.add_kelvin(light)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from awb.offline.batch import Batch, Results
    from awb.offline.finishing import Finisher, Shot

    _refuse_idle_options(args)
    paths = list(_files(args.files, args.smooth))
    batch = Batch(options.read_options_from(args), options.config_from(args), args.jobs)
    results: Results[Shot] | Results[Estimate]
    is_jpeg = False
    if args.smooth:
        finisher = Finisher(batch, paths)
        finish.check(args, is_jpeg := finisher.is_jpeg)
        results = finish.finish(args, batch, finisher)
    else:
        results = batch.singles(paths, args.output)
    table = (
        csv.writer(sys.stdout, lineterminator="\n") if (args.csv or args.smooth) and not args.json else None
    )
    if table:
        table.writerow(_COLUMNS + ("exposure_ev",) * is_jpeg)
    failed = False
    for path, result in results:
        with tqdm.external_write_mode():
            if isinstance(result, str):
                print_error(result)
                failed = True
                continue
            estimate = result.estimate if isinstance(result, Shot) else result
            more = (
                {"exposure_ev": result.exposure_ev, "correction": is_jpeg} if isinstance(result, Shot) else {}
            )
            if args.json:
                print_json({"file": str(path)} | estimate.to_json() | more)
            elif table:
                table.writerow(_row(path, estimate) + ([f"{more['exposure_ev']:.4f}"] if is_jpeg else []))
            else:
                print(f"{path}: {estimate_in_words(estimate)}")
    for line in batch.advice.lines():
        print_error(line)
    return int(failed)


def _refuse_idle_options(args: argparse.Namespace) -> None:
    if not args.smooth:
        live.refuse(args, finish.OF_SERIES, "without --smooth, the files are not a series")
        if finish.film_of(args):
            raise InputError("a film is made from a series: add --smooth")
    if args.temperature_k:
        live.refuse(args, ("warmth", "kelvin_range"), "--kelvin fixes the light")
    if args.csv and args.json:
        raise InputError("--csv and --json are two forms of the result: give one")
    if (args.size or args.stride) and not args.format:
        raise InputError(
            "--size and --stride describe a mosaic: add its format, as in --format SRGGB10_CSI2P"
        )


def _files(paths: list[Path], is_series: bool) -> Iterator[Path]:
    from firmware_bridge.files.images import list_images, list_series

    for path in paths:
        if not (found := (list_series if is_series else list_images)(path) if path.is_dir() else [path]):
            raise InputError(
                f"{path} holds no raw or linear pictures: give a folder of DNG, PNG or TIFF files, "
                "or one of JPEGs with --smooth"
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
    return [name, *("" if value is None else f"{value:z.{digits}f}" for value, digits in values)]
