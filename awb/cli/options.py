"""Options that several subcommands share."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import msgspec

from awb.config import Config, read_config
from awb.control.settings import Mode, Preset, Settings
from awb.estimation.area import CHART
from awb.validation import convert
from firmware_bridge.cameras.settings import StreamerName

if TYPE_CHECKING:
    from firmware_bridge.files.images import ReadOptions

_CAMERA_KEYS = ("source", "size", "frame_rate", "hflip", "vflip", "tuning", "sensor", "loop", "streamer")


def numbers(example: str) -> Callable[[str], tuple[float, ...]]:
    """An argument type: as many numbers as in `example`, between commas."""

    def parse(text: str) -> tuple[float, ...]:
        try:
            values = tuple(float(part) for part in text.strip("()[] ").split(","))
        except ValueError:
            values = ()
        if len(values) != example.count(",") + 1:
            raise argparse.ArgumentTypeError(f"{text!r} is not like {example}")
        return values

    return parse


def region(text: str) -> tuple[float, ...]:
    return (0, 0, 1, 1) if text.lower() == "all" else numbers("0.4,0.4,0.2,0.2")(text)


def grey(text: str) -> tuple[float, ...] | str:
    return CHART if text.lower() == CHART else region(text)


def size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().replace("×", "x").replace(",", "x").partition("x")
    if not (width.strip().isdecimal() and height.strip().isdecimal() and int(width) and int(height)):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 1920x1080")
    return int(width), int(height)


def count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write only JSON to standard output")


def add_config(group: argparse._ActionsContainer) -> None:
    group.add_argument("--config", type=Path, metavar="FILE", help="a TOML file, which options override")


def add_estimator(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--white", type=numbers("0.45,1,0.6"), metavar="R,G,B", help="a grey card's raw colour in daylight"
    )
    group.add_argument("--model", metavar="FILE", help="a model from awb-train, in place of the default")


def add_sensor(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("sensor")
    group.add_argument("--sensor", metavar="NAME", help="such as imx708, or imx219_noir")
    group.add_argument("--tuning", metavar="FILE", help="your own libcamera tuning file")
    add_estimator(group)
    group.add_argument("--size", type=size, metavar="WxH", help="of the camera's pictures, or of a raw dump")


def add_files(parser: argparse.ArgumentParser) -> None:
    """Goes with `add_sensor`."""
    group = parser.add_argument_group("files that don't describe themselves")
    group.add_argument("--format", help="of a raw dump, such as SRGGB10_CSI2P")
    group.add_argument(
        "--stride", type=int, metavar="BYTES", help="of a raw dump's rows (default: from its length)"
    )
    group.add_argument(
        "--platform",
        choices=("pisp", "vc4"),
        type=str.lower,
        help="that took the files, or runs the streamer: a Pi 5, or an earlier Pi",
    )
    group.add_argument("--black-level", type=float, metavar="N", help="in the file's own units")
    group.add_argument("--white-level", type=float, metavar="N", help="in the file's own units")


def add_camera(parser: argparse.ArgumentParser) -> None:
    """Goes with `add_sensor`."""
    group = parser.add_argument_group("camera")
    add_config(group)
    group.add_argument(
        "--camera",
        dest="source",
        metavar="WHICH",
        help="a Pi camera's number, a streamer's address, sim, or a folder to replay",
    )
    group.add_argument(
        "--streamer", choices=get_args(StreamerName), type=str.lower, help="the program at that address"
    )
    group.add_argument("--loop", action="store_true", default=None, help="replay the folder for ever")
    group.add_argument("--frame-rate", type=float, metavar="FPS")
    group.add_argument("--hflip", action="store_true", default=None, help="mirror the picture")
    group.add_argument("--vflip", action="store_true", default=None, help="turn the picture upside down")


def add_metering(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "where to look (left, top, width and height, as fractions of the picture)"
    )
    group.add_argument(
        "--grey",
        "--gray",
        type=grey,
        metavar="X,Y,W,H",
        help="a neutral patch; all, for a blank field; chart, for a ColorChecker",
    )
    group.add_argument("--region", type=region, metavar="X,Y,W,H", help="estimate from this part only")
    group.add_argument(
        "--mask", type=region, metavar="X,Y,W,H", action="append", help="leave this part out; repeatable"
    )
    group.add_argument(
        "--infrared", action="store_true", default=None, help="no infrared filter: use the grey world"
    )


def add_modes(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("white balance")
    group.add_argument("--mode", choices=get_args(Mode), type=str.lower, help="default: auto")
    group.add_argument("--profile", metavar="NAME", help="a saved or configured profile")
    group.add_argument("--gains", type=numbers("2.1,1.6"), metavar="R,B", help="fixed gains")
    group.add_argument("--preset", choices=get_args(Preset), type=str.lower)
    add_kelvin(group)
    group.add_argument("--time-constant-s", type=float, metavar="S", help="follow the light this slowly")


def add_kelvin(group: argparse._ActionsContainer) -> None:
    group.add_argument("--temperature-k", "--kelvin", type=float, metavar="K", help="a fixed light")
    group.add_argument(
        "--tint", type=float, metavar="DUV", help="with --kelvin; positive for a greenish light"
    )
    group.add_argument("--kelvin-range", type=numbers("3000,6500"), metavar="LOW,HIGH")
    group.add_argument(
        "--warmth", type=float, metavar="0..1", help="the share of a warm light's cast to leave in"
    )


def config_from(args: argparse.Namespace) -> Config:
    """The configuration file, if any, with the options that were given laid over it."""
    config = read_config(args.config) if getattr(args, "config", None) else Config()
    camera = convert(msgspec.structs.asdict(config.camera) | given(args, _CAMERA_KEYS), type(config.camera))
    others = given(args, ("model", "white")) | {"chosen": getattr(args, "profile", None)}
    return config.overridden(given(args, Settings.__struct_fields__), camera=camera, **others)


def read_options_from(args: argparse.Namespace) -> ReadOptions:
    from firmware_bridge.files.images import ReadOptions
    from firmware_bridge.sensor import Sensor

    if args.sensor and not args.tuning:
        Sensor.named(
            args.sensor, getattr(args, "platform", None)
        )  # a wrong name is one error, not one for each file
    sensor = Sensor.from_tuning(args.tuning) if args.tuning else args.sensor
    described = given(args, ("black_level", "white_level", "format", "size", "stride", "platform"))
    return ReadOptions(sensor, module=args.tuning and args.sensor, **described)


def given(args: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}
