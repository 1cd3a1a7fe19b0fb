"""`awb calibrate`: mend the tuning in use, from a blank field or a ColorChecker."""

from __future__ import annotations

import argparse
import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from awb.cli import live, options
from awb.cli.output import print_error, print_json
from awb.control.settings import PRESETS, Settings
from awb.validation import convert
from firmware_bridge.errors import InputError
from firmware_bridge.region import WHOLE, Region

if TYPE_CHECKING:
    from awb.calibration.draft import Draft
    from awb.calibration.outcome import KnownLight, Outcome
    from awb.calibration.views import View

_FRAMES, _MAX_FRAMES = 8, 200
_TARGETS = {
    "field": "shading tables for this lens, from a blank, evenly lit field",
    "chart": "a colour matrix and this unit's own white, from a ColorChecker",
}
_FROM_PROFILE = (
    "this computer has no libcamera tuning for {0}, so the file has plain auto exposure, and no autofocus or "
    "denoising: to keep the Pi's own, copy its {0}.json here and give it as --tuning"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    targets = parser.add_subparsers(
        title="what the camera sees", dest="target", metavar="TARGET", required=True
    )
    field, chart = (
        targets.add_parser(name, help=text, description=f"Make {text}.") for name, text in _TARGETS.items()
    )
    field.add_argument(
        "--strength",
        type=float,
        default=1.0,
        metavar="0..1",
        help="how fully to correct the brightness (default: 1)",
    )
    chart.add_argument(
        "--corners",
        type=options.numbers("0.2,0.3,0.8,0.3,0.8,0.7,0.2,0.7"),
        metavar="X,Y,X,Y,X,Y,X,Y",
        help="of the 24 patches, as fractions of the picture and in any order (default: find them)",
    )
    chart.add_argument(
        "--edition",
        choices=("before-2014", "after-2014"),
        help="of the chart (default: the one that fits better)",
    )
    for target in (field, chart):
        target.add_argument(
            "files", nargs="*", type=Path, metavar="FILE", help="raw files or folders (default: the camera)"
        )
        target.add_argument("--output", "-o", type=Path, required=True, metavar="TUNING.json")
        target.add_argument(
            "--replace", action="store_true", help="start afresh if that file exists; a copy is kept"
        )
        target.add_argument("--region", type=options.region, metavar="X,Y,W,H", help="look at this part only")
        target.add_argument(
            "--frames", type=options.count, metavar="N", help=f"of the camera's (default: {_FRAMES})"
        )
        options.add_json(target)
        light = target.add_argument_group(
            "the light, if you know it: this unit's own white is then measured too"
        )
        light.add_argument("--preset", choices=PRESETS, type=str.lower)
        light.add_argument("--temperature-k", "--kelvin", type=float, metavar="K")
        light.add_argument("--tint", type=float, metavar="DUV", help="with --kelvin")
        for add in (options.add_sensor, options.add_camera, live.add_controls, options.add_files):
            add(target)


def run(args: argparse.Namespace) -> None:
    light, area = _known_light(args), Region.checked(args.region) if args.region else WHOLE
    _check(args)
    from awb.calibration.saving import save, starting_point

    in_use, views, notes = _from_files(args, area) if args.files else (*_from_camera(args, area), [])
    draft, outcomes = starting_point(in_use, args.output, may_replace=args.replace), []
    if light and len(views) > 1:
        raise InputError(
            "these pictures are not all of one view under one lamp: give one lamp's with its light"
        )
    for view in views:
        outcomes.append(_calibrate(args, draft, view, light))
        draft = outcomes[-1].draft
    steps = [outcome.step for outcome in outcomes]
    if not any(step.changed for step in steps):
        raise InputError(f"{steps[-1].in_words()}, so nothing was written: keep the tuning that you have")

    saved = save(outcomes, args.output)
    uses = _uses(args.output.absolute())
    if args.json:
        files = {name: path and str(path) for name, path in saved._asdict().items()}
        results = msgspec.to_builtins(draft.record.steps[-len(steps) :])
        print_json(files | {"platform": draft.tuning.platform, "steps": results, "use": uses})
    else:
        for step in steps:
            print(
                f"{step.temperature_k:.0f} K, from {step.frames} frame{'s' * (step.frames > 1)}: {step.in_words()}"
            )
        for part, lamps in draft.record.lamps.items():
            print(f"the {part} is measured at {', '.join(f'{lamp:.0f}' for lamp in lamps)} K")
        print(f"wrote {saved.tuning}; see {saved.picture}. To use it:")
        print(*(f"  {program:16} {line}" for program, line in uses.items()), sep="\n")
    for note in notes:
        print_error(note)
    if saved.former:
        print_error(
            f"{args.output} was {'replaced' if args.replace else 'added to'}; {saved.former} is the old one"
        )
    if draft.is_from_profile:
        print_error(_FROM_PROFILE.format(draft.record.sensor))


def _check(args: argparse.Namespace) -> None:
    live.refuse(args, ("white", "model"), "a calibration rests on the tuning alone")
    if args.output.is_dir() or args.output.suffix.lower() != ".json":
        raise InputError(f"{args.output} is no name for a tuning file: give one that ends in .json")
    if (args.frames or 0) > _MAX_FRAMES:
        raise InputError(f"--frames is over the limit of {_MAX_FRAMES}: give fewer")
    if args.target == "field" and not 0 <= args.strength <= 1:
        raise InputError(f"--strength can't be {args.strength:g}: give 0 to 1")
    if args.target == "chart" and args.corners:
        live.refuse(args, ("region",), "--corners says where the chart is")
        if not all(0 <= value <= 1 for value in args.corners):
            raise InputError("--corners are fractions of the picture: divide by its width and height")


def _known_light(args: argparse.Namespace) -> KnownLight | None:
    said = convert(options.given(args, ("preset", "temperature_k", "tint")), Settings)
    return (
        PRESETS[said.preset]
        if said.preset
        else (said.temperature_k, said.tint)
        if said.temperature_k
        else None
    )


def _from_files(args: argparse.Namespace, area: Region) -> tuple[Draft, list[View], list[str]]:
    from awb.calibration.draft import Draft
    from awb.calibration.sources import from_files

    of_cameras = ("source", "streamer", "config", "loop", "frame_rate", "frames", "control")
    live.refuse(args, of_cameras, "files are taken as they are")
    flips = options.given(args, ("hflip", "vflip"))
    views, sensor, notes = from_files(args.target, args.files, options.read_options_from(args), area, flips)
    return Draft.of(sensor), views, notes


def _from_camera(args: argparse.Namespace, area: Region) -> tuple[Draft, list[View]]:
    from awb.calibration.draft import Draft
    from awb.calibration.sources import from_camera, needs_raw_frames

    config, frames = live.camera_config(args), args.frames or _FRAMES
    if "://" in str(config.camera.source):
        raise needs_raw_frames()
    if client := live.service_of(config):
        from awb.service.calibrating import sighting_from

        live.refuse_beside(client, args, config, (*live.FIXED_AT_START, "control"))
        draft, view = sighting_from(
            client.post("calibration/view", target=args.target, frames=frames, region=area)
        )
        return draft, [view]
    with live.running_balance(args) as balance:
        from awb.live.balance import Balance

        assert isinstance(balance, Balance)
        sensor = balance.camera.sensor
        return Draft.of(sensor), [from_camera(args.target, balance.next_capture, sensor, frames, area)]


def _calibrate(args: argparse.Namespace, draft: Draft, view: View, light: KnownLight | None) -> Outcome:
    import numpy as np

    from awb.calibration.chart import calibrate_chart
    from awb.calibration.field import calibrate_field

    try:
        if args.target == "field":
            return calibrate_field(draft, view, light, args.strength)
        return calibrate_chart(
            draft, view, light, args.corners and np.reshape(args.corners, (4, 2)), args.edition
        )
    except InputError as error:
        raise InputError(": ".join([*view.names[:1], str(error)])) from error


def _uses(path: Path) -> dict[str, str]:
    """libcamera reads a tuning once, so each program has to be started again."""
    word, text = shlex.quote(str(path)), json.dumps(str(path), ensure_ascii=False)
    variable = f"start it with LIBCAMERA_RPI_TUNING_FILE={word} in its environment"
    return {
        "pi-awb": f"awb run --tuning {word}, or tuning = {text} under [camera]",
        "picamera2": f"Picamera2(tuning={text})",
        "rpicam-apps": f"rpicam-still --tuning-file {word}",
        "mediamtx": f"rpiCameraTuningFile: {text}",
        "spyglass": f"--tuning_filter {shlex.quote(path.name)} --tuning_filter_dir {shlex.quote(str(path.parent))}",
        "camera-streamer": variable,
        "motion": variable,
    }
