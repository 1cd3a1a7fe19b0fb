"""The views to calibrate from: out of files, or from a running camera."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from awb.calibration import field, finding, refusals
from awb.calibration.record import Target
from awb.calibration.views import View, by_lamp
from firmware_bridge.cameras.interface import Capture
from firmware_bridge.errors import InputError, within_memory
from firmware_bridge.files.images import ReadOptions, list_images, read_image
from firmware_bridge.frames.interface import Image
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import Region
from firmware_bridge.sensor import Sensor

_CELLS_ACROSS = {"field": field.CELLS_ACROSS, "chart": finding.CELLS_ACROSS}


class Files(NamedTuple):
    views: list[View]  # one for each lamp
    sensor: Sensor
    notes: list[str]  # on what had to be guessed


def from_files(
    target: Target, paths: Sequence[Path], options: ReadOptions, area: Region, flips: Mapping[str, bool]
) -> Files:
    """One file is in memory at a time. `flips` may say `hflip` and `vflip`, where the files don't show them."""
    sensors: list[Sensor] = []
    notes: list[str] = []

    def views() -> Iterator[View]:
        for path in (file for given in paths for file in (list_images(given) if given.is_dir() else [given])):
            file = read_image(path, options)
            sensors.append(file.sensor)
            notes.extend(note for note in file.notes if note not in notes)
            if file.sensor.source != sensors[0].source:
                raise InputError(f"{path} is from another camera than the files before it: give one camera's")
            image = file.image
            if isinstance(image, RawFrame):
                image = replace(
                    image, hflip=flips.get("hflip", image.hflip), vflip=flips.get("vflip", image.vflip)
                )
            try:
                yield replace(_view(target, image, file.sensor, area), names=(path.name,))
            except InputError as error:
                raise InputError(f"{path}: {error}") from error

    if not (means := by_lamp(views(), must_match=target == "chart")):
        raise InputError(f"{paths[0]} has no raw files: give DNGs, or a folder of them")
    return Files(means, sensors[0], notes)


def from_camera(
    target: Target, capture: Callable[[], Capture], sensor: Sensor, frames: int, area: Region
) -> View:
    def views() -> Iterator[View]:
        for _ in range(frames):
            if (raw := capture().raw) is None:
                raise needs_raw_frames()
            yield _view(target, raw, sensor, area)

    first, *others = by_lamp(views(), must_match=target == "chart")
    if others:
        raise InputError("the light or the view changed meanwhile: keep both still, and try again")
    return first


def needs_raw_frames() -> InputError:
    return InputError(
        "a streamer gives only finished pictures, and calibrating needs raw ones: "
        "stop it, run awb calibrate with --camera 0, and give it the tuning file"
    )


def _view(target: Target, image: Image, sensor: Sensor, area: Region) -> View:
    with within_memory("the picture"):
        view = View.of(image, sensor, _CELLS_ACROSS[target], area)
    if target == "field":
        refusals.check_exposure(view)  # of each frame, or a mean would hide a bad one
    return view
