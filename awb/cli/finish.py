"""`awb estimate --smooth`: its options, and what it writes."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from awb.cli import live, options
from awb.cli.output import print_error
from firmware_bridge.errors import InputError, require_extra
from firmware_bridge.region import Region

if TYPE_CHECKING:
    from av import VideoFrame

    from awb.offline.batch import Batch, Results
    from awb.offline.finishing import Finisher, Shot

OF_SERIES = ("window", "lift", "sidecars", "plot", "fps", "film_width")
_OF_RAW_FILES = (
    *("sidecars", "warmth", "kelvin_range", "temperature_k", "tint", "grey", "infrared", "white", "model"),
    *("sensor", "tuning", "platform", "size", "format", "stride", "black_level", "white_level"),
)
_OTHER_FILMS = (".avi", ".webm", ".m4v", ".gif", ".ts", ".h264", ".mpg")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("timelapses")
    group.add_argument(
        "--smooth", action="store_true", help="the files are a timelapse, raw or JPEG: remove its flicker"
    )
    group.add_argument(
        "--window", type=options.count, metavar="FRAMES", help="of the smoothing (default: 10)"
    )
    group.add_argument(
        "--lift",
        type=float,
        metavar="0..1",
        help="the share of dusk's fall to make up (default: enough to stay out of black)",
    )
    group.add_argument(
        "--sidecars",
        choices=("rawtherapee", "darktable", "lightroom"),
        type=str.lower,
        help="carry white balance and exposure into this editor",
    )
    group.add_argument(
        "--plot", type=Path, metavar="FILE.png", help="draw gains and brightness, before and after"
    )
    group.add_argument("--fps", type=float, metavar="N", help="of the film (default: 25)")
    group.add_argument(
        "--film-width",
        type=options.count,
        metavar="PIXELS",
        help="default: the pictures' own, within 3840×2160",
    )


def film_of(args: argparse.Namespace) -> Path | None:
    from firmware_bridge.files.film import FILM_FORMATS

    suffix = args.output.suffix.lower() if args.output and not args.output.is_dir() else ""
    if suffix in _OTHER_FILMS:
        raise InputError(f"a film can't be written as {suffix}: use {', '.join(FILM_FORMATS)}")
    return args.output if suffix in FILM_FORMATS else None


def check(args: argparse.Namespace, is_jpeg: bool) -> None:
    """Before any long work."""
    from firmware_bridge.files.film import check_replaceable

    if is_jpeg:
        live.refuse(args, _OF_RAW_FILES, "JPEGs are already balanced, and can only be steadied")
    if not 0 <= (args.lift or 0) <= 1:
        raise InputError(f"--lift is a share, so give one from 0 to 1, not {args.lift:g}")
    if not (args.fps is None or 0.1 <= args.fps <= 240):
        raise InputError(f"give --fps from 0.1 to 240, not {args.fps:g}")
    if args.plot:
        require_extra("plot", "matplotlib")
        if args.plot.suffix.lower() != ".png":
            raise InputError(f"the plot is a PNG: give --plot {args.plot.stem}.png")
    if film := film_of(args):
        require_extra("film", "av", "matplotlib")
        check_replaceable(film)
    else:
        live.refuse(args, ("fps", "film_width"), "no film is being written, as with --output film.mp4")


def finish(args: argparse.Namespace, batch: Batch, finisher: Finisher) -> Results[Shot]:
    from firmware_bridge.files.film import film_frame, filming
    from firmware_bridge.files.results import ResultFolder

    for line in finisher.survey(args.window or 10, args.lift):
        yield Path(), line
    shots, film = finisher.shots, film_of(args)
    if finisher.is_jpeg:
        print_error(
            "these gains are corrections to each JPEG's own white balance: do not give them to a camera"
        )
    if plot := args.plot or (film and film.with_name(f"{film.stem}-plot.png")):
        from awb.offline.plot import save_plot

        save_plot(shots.values(), finisher.is_jpeg, plot)
    if args.sidecars:
        yield from _sidecars(args.sidecars, batch, finisher)
    pictures = ResultFolder(args.output, shots) if args.output and not film else None

    def work(path: Path) -> VideoFrame | None:
        if pictures:
            pictures.save(path, *finisher.render(path))
        return film_frame(finisher.render(path).pixels, args.film_width) if film else None

    with ExitStack() as stack:
        add = film and stack.enter_context(filming(film, args.fps or 25, batch.jobs))
        for path, result in batch.each(work, shots, "rendering"):
            if add and result and not isinstance(result, str):
                add(result)
            yield path, result if isinstance(result, str) else shots[path]


def _sidecars(editor: str, batch: Batch, finisher: Finisher) -> Iterator[tuple[Path, str]]:
    from firmware_bridge.files.sidecars import Sidecars

    shots, metering = finisher.shots, batch.settings.metering
    patch = metering.grey if isinstance(metering.grey, Region) else None
    sidecars = Sidecars(editor, [shot.estimate.temperature_k for shot in shots.values()], patch)

    def work(path: Path) -> None:
        sidecars.write(path, batch.open(path)[0], shots[path].estimate.gains, shots[path].exposure_ev)

    yield from ((path, line) for path, line in batch.each(work, shots, "writing sidecars") if line)
    for note in sorted(sidecars.notes):
        print_error(note)
