"""`awb doctor`: a report on the installation and the camera, fit to paste into a bug report."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

from awb.cli import options
from awb.cli.live import FIXED_AT_START, camera_config, refuse_beside, service_of
from awb.cli.output import print_json
from awb.doctor import system
from awb.doctor.findings import Finding, guarded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compare",
        nargs="?",
        type=Path,
        const=Path("awb-compare.jpg"),
        metavar="PICTURE",
        help="save the stock picture and ours side by side (default: %(const)s)",
    )
    options.add_json(parser)
    options.add_sensor(parser)
    options.add_camera(parser)


def run(args: argparse.Namespace) -> int:
    findings = []
    for finding in _examine(args):
        findings.append(finding)
        if not args.json:
            verdict = finding.verdict if finding.verdict == "ok" else finding.verdict.upper()
            print(f"{verdict:8}{finding.check:15}{finding.message}", flush=True)
    is_well = all(finding.verdict != "failed" for finding in findings)
    if args.json:
        print_json({"ok": is_well, "findings": [finding._asdict() for finding in findings]})
    return int(not is_well)


def _examine(args: argparse.Namespace) -> Iterator[Finding]:
    yield from guarded("system", system.check_system())
    yield from guarded("storage", system.check_storage())
    yield from (versions := list(guarded("versions", system.check_versions())))
    if versions[-1].verdict == "ok":
        yield from system.check_picamera2()
        yield from guarded("kernels", system.check_kernels())
        yield from guarded("configuration", _examine_camera(args))


def _examine_camera(args: argparse.Namespace) -> Iterator[Finding]:
    from awb.doctor.access import check_access, check_service
    from awb.doctor.camera import check_camera
    from awb.doctor.streamer import check_streamer

    config = camera_config(args)
    yield from (model := list(guarded("model", system.check_model(config.model))))
    if service := service_of(config):
        refuse_beside(service, args, config, FIXED_AT_START)
        yield from guarded("service", check_service(service))
        if args.compare:
            yield Finding("comparison", "failed", "it needs the camera: stop the service first")
    elif model[-1].verdict == "ok" and config.camera.streamer:
        yield from guarded("camera", check_streamer(config, args.compare))
    elif model[-1].verdict == "ok":
        for finding in guarded("camera", check_camera(config, args.compare)):
            yield finding
            if finding[:2] == ("camera", "failed"):
                yield from guarded("access", check_access())
