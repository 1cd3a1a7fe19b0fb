"""`awb status`: the running services, and how to log in to them."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from awb.cli import options
from awb.cli.output import light_in_words, print_error, print_json
from awb.config import camera_key
from awb.control.status import Origin, Source, Status
from firmware_bridge.errors import AwbError

if TYPE_CHECKING:
    from awb.service.registry import Entry

_SETTERS = {
    Origin.CONFIGURATION: "; set in the configuration, which --mode auto overrides",
    Origin.CONFIGURED_PROFILE: ", named in the configuration, which --mode auto overrides",
    Origin.DAY_NIGHT: ", for the time of day",
    Origin.SCENE: ", for the scene in view",
    Origin.USER: "; set by you",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--camera", metavar="WHICH", help="as given to awb run, or its name in awb status")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from awb.service.web.client import Client

    failed = False
    for entry in services(args.camera):
        try:
            answer = Client(entry).get("status")
        except AwbError as error:
            print_error(str(error))
            failed = True
        else:
            print_answer(args, entry, answer | {"url": entry.url, "login_link": entry.login_link})
    return int(failed)


def services(camera: str | None) -> list[Entry]:
    from awb.service.registry import running

    entries = [e for e in running() if camera in (None, e.name) or camera_key(camera or "") == e.source]
    if not entries:
        raise AwbError(
            f"awb run is not running{f' on camera {camera}' if camera else ''}: "
            "start it; or, to reach the system service, join the video group"
        )
    return entries


def print_answer(args: argparse.Namespace, entry: Entry, answer: Mapping[str, Any]) -> None:
    from awb.service.web.client import status_from

    if args.json:
        print_json(answer)
        return
    print(f"{entry.name} ({answer['sensor']}) is {status_in_words(status_from(answer))}")
    timelapse = answer["timelapse"]
    for label, texts in {
        "scene": [answer["scene"]],
        "model": [answer["model"]],
        "problem": [*(text for text in answer["problems"] if text not in answer["advice"]), answer["advice"]],
        "recording": answer["recordings"],
        "timelapse": [timelapse and f"{timelapse['saved']} saved in {timelapse['folder']}"],
        "log in": [answer.get("login_link")],
    }.items():
        for text in filter(None, texts):
            print(f"  {label}: {text}")


def status_in_words(status: Status) -> str:
    light = light_in_words(status.temperature_k, status.tint)
    profile = f"; profile {status.profile}" if status.profile else ""
    setter = _SETTERS.get(status.layer, "") if status.source != Source.TRACKER else ""
    return f"{status.state} ({status.reason}): gains {status.gains.in_words()}; {light}{profile}{setter}"
