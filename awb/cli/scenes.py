"""`awb scenes`: teach and recognise scenes; search and classify pictures."""

from __future__ import annotations

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from awb.cli import options
from awb.cli.live import OF_CAMERAS, refuse, running_balance
from awb.cli.output import print_error, print_json
from awb.stored.names import checked_name
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.support.command import describe_for

if TYPE_CHECKING:
    from awb.scenes.files import FileThumbnail

_WATCH_S = 0.7  # long enough for the loop to make up its mind
_MAX_TILES = 99


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(
        name: str, action: Callable[[argparse.Namespace], int | None], summary: str, *aliases: str
    ) -> argparse.ArgumentParser:
        command = actions.add_parser(name, aliases=aliases, help=summary, description=summary)
        command.set_defaults(action=action)
        options.add_json(command)
        return command

    teach = add("teach", _teach, "remember a view under a name; teach the name again to add a view")
    teach.add_argument("name")
    teach.add_argument("--profile", dest="tied", metavar="NAME", help="switch to this profile in that scene")
    recognise = add("recognise", _recognise, "say which taught scene is in view, or unknown", "recognize")
    for command in (teach, recognise):
        files = command.add_argument(
            "files", nargs="+", type=Path, metavar="FILE", help="or folder (default: the camera)"
        )
        files.required = False  # with nargs="*", Python 3.11 refuses files that follow an option
        for add_options in (options.add_sensor, options.add_camera, options.add_files):
            add_options(command)

    add("list", _list, "list the taught scenes of every camera")
    forget = add("forget", _forget, "forget a taught scene")
    forget.add_argument("name")
    forget.add_argument("--from", dest="camera", metavar="CAMERA", help="as awb scenes list shows it")

    search = add("search", _search, "find the pictures in a folder that are most like one")
    search.add_argument("image", type=Path)
    search.add_argument("folder", type=Path)
    search.add_argument("--top", type=options.count, default=9, metavar="N", help="how many (default: 9)")
    search.add_argument("-o", "--output", type=Path, metavar="PNG", help="write a contact sheet")

    evaluate = add("evaluate", _evaluate, "score a method on shuffled 70/30 splits of sorted pictures")
    evaluate.add_argument("folder", type=Path, help="holds one folder for each class")
    evaluate.add_argument("--method", choices=("default", "paper"), default="default", type=str.lower)
    evaluate.add_argument("--splits", type=options.count, default=20, metavar="N", help="default: 20")
    evaluate.add_argument("--seed", type=int, default=0, help="of the first split (default: 0)")
    evaluate.add_argument("-o", "--output", type=Path, metavar="PNG", help="write a confusion picture")


def run(args: argparse.Namespace) -> int | None:
    refuse(args, ("white",), "scenes are recognised before any white balance")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # of odd metadata, and of large but honest pictures
        status: int | None = args.action(args)
    return status


def _teach(args: argparse.Namespace) -> int:
    from awb.live.profiles import Profiles
    from firmware_bridge.cameras.interface import CameraIdentity

    name, configured = checked_name(args.name, "scene"), options.config_from(args).profiles

    def teach_file(path: Path, shot: FileThumbnail) -> None:
        profile = None
        if args.tied:
            if not shot.sensor:
                raise InputError(
                    "a finished picture can't switch a camera's profile: teach from a raw file, or live"
                )
            profiles = Profiles(CameraIdentity("pi", shot.sensor.name), shot.sensor, configured)
            profile = profiles.get(args.tied).name
        _print_scene(args, path, *shot.store().teach(name, shot.thumbnail, profile), verb="taught ")

    if args.files:
        return _each_file(args, teach_file)
    with running_balance(args) as balance:
        _print_scene(args, None, balance.teach(name, args.tied), args.tied, verb="taught ")
    return 0


def _recognise(args: argparse.Namespace) -> int:
    from awb.control.status import State
    from awb.scenes.store import UNKNOWN

    def recognise_file(path: Path, shot: FileThumbnail) -> None:
        store = shot.store()
        if not store.names():
            print_error(f"nothing has been taught from {store.camera}: see awb scenes list")
        _print_scene(args, path, *store.recognise(shot.thumbnail) or (UNKNOWN, None))

    if args.files:
        return _each_file(args, recognise_file)
    with running_balance(args) as balance:
        time.sleep(_WATCH_S)
        status = balance.status
    if status.state == State.STARTING:
        raise CameraError("the camera has sent no frame: see awb doctor")
    _print_scene(args, None, status.scene or UNKNOWN, status.profile if status.scene else None)
    return 0


def _each_file(args: argparse.Namespace, handle: Callable[[Path, FileThumbnail], None]) -> int:
    """A file that fails is named and skipped, and the exit status is then 1."""
    from awb.scenes.files import read_thumbnail, with_folders_opened

    if args.source:
        raise InputError("files belong to their sensor, not to one camera: leave out --camera, or the files")
    refuse(args, ("model", *OF_CAMERAS), "files are recognised as they are")
    status, read_options = 0, options.read_options_from(args)
    for path in with_folders_opened(args.files, read_options):
        try:
            handle(path, read_thumbnail(path, read_options))
        except (InputError, FileNotFoundError, PermissionError) as error:
            status = 1
            print_error(describe_for(path, error))
    return status


def _print_scene(
    args: argparse.Namespace, path: Path | None, name: str, profile: str | None, verb: str = ""
) -> None:
    if args.json:
        print_json({"file": path and str(path), "scene": name, "profile": profile})
    else:
        print(f"{path}: " if path else "", verb, name, f" (profile {profile})" if profile else "", sep="")


def _list(args: argparse.Namespace) -> None:
    from awb.scenes import SceneStore

    rows = [(store, *taught) for store in SceneStore.all() for taught in store.taught()]
    for store, scene, views in rows:
        if args.json:
            source = {"camera": store.camera, "colour_space": store.colour_space}
            print_json({"scene": scene.name, "profile": scene.profile, "views": len(views)} | source)
        else:
            count = f"views: {len(views)}" if len(views) else "taught by another version: teach it again"
            print(f"{scene.name}: from {store.camera!r}; profile: {scene.profile or 'none'}; {count}")
    if not rows and not args.json:
        print("no taught scenes: make one with awb scenes teach NAME")


def _forget(args: argparse.Namespace) -> None:
    from awb.scenes import SceneStore

    stores = [s for s in SceneStore.all() if s.knows(args.name) and args.camera in (None, s.camera)]
    if not stores:
        raise InputError(f"there is no scene {args.name!r} to forget: see awb scenes list")
    if len(stores) > 1:
        choices = " or ".join(f"--from {store.camera!r}" for store in stores)
        raise InputError(f"several cameras were taught {args.name!r}: add {choices}")
    stores[0].forget(args.name)
    if args.json:
        print_json({"scene": args.name, "camera": stores[0].camera})


def _search(args: argparse.Namespace) -> None:
    from awb.scenes.search import search
    from awb.scenes.sheets import check_destination, contact_sheet, save_sheet

    if args.output:
        check_destination(args.output, args.image, args.folder)
    hits, skipped = search(args.image, args.folder, progress=sys.stderr.isatty())
    _print_skipped(skipped)
    for hit in hits[: args.top]:
        if args.json:
            print_json({"file": str(hit.path), "distance": hit.distance})
        else:
            print(f"{hit.distance:.3f}  {hit.path}")
    if args.output:
        save_sheet(contact_sheet(args.image, hits[: min(args.top, _MAX_TILES)]), args.output)


def _evaluate(args: argparse.Namespace) -> None:
    from awb.scenes import report
    from awb.scenes.evaluation import evaluate
    from awb.scenes.sheets import check_destination, confusion_picture, save_sheet

    if args.output:
        check_destination(args.output, args.folder)
    result = evaluate(
        args.folder, args.method, splits=args.splits, seed=args.seed, progress=sys.stderr.isatty()
    )
    _print_skipped(result.skipped)
    if args.json:
        print_json({"method": args.method} | report.as_json(result))
    else:
        print(*report.as_lines(result), sep="\n")
    if args.output:
        save_sheet(confusion_picture(result.classes, result.confusion), args.output)


def _print_skipped(messages: list[str]) -> None:
    for message in messages:
        print_error(f"skipped: {message}")
