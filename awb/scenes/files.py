"""Files as sources of scenes: which store each belongs to, and its thumbnail."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from awb.estimation.thumbnail import make_thumbnail
from awb.scenes.pictures import PICTURE_SUFFIXES, find_pictures, picture_thumbnail
from awb.scenes.store import SceneStore
from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError
from firmware_bridge.files.images import IMAGE_SUFFIXES, ReadOptions, list_images, read_image
from firmware_bridge.sensor import Sensor


class FileThumbnail(NamedTuple):
    thumbnail: Floats
    sensor: Sensor | None  # None for a finished sRGB picture

    def store(self) -> SceneStore:
        return SceneStore.of_raw_files(self.sensor.name) if self.sensor else SceneStore.of_pictures()


def read_thumbnail(path: Path, options: ReadOptions) -> FileThumbnail:
    if _is_finished(path, options):
        return FileThumbnail(picture_thumbnail(path), None)
    file = read_image(path, options)
    return FileThumbnail(make_thumbnail(file.image, file.sensor), file.sensor)


def with_folders_opened(paths: Iterable[Path], options: ReadOptions) -> list[Path]:
    """A folder stands for its raw files or, if it has none, for its finished pictures."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        raw = [file for file in list_images(path) if not _is_finished(file, options)]
        if not (found := raw or find_pictures(path)):
            raise InputError(f"{path} has no raw files or pictures: check the path")
        files += found
    return files


def _is_finished(path: Path, options: ReadOptions) -> bool:
    """PNG and TIFF may be either. They hold linear sensor data if the user describes a sensor."""
    suffix = path.suffix.lower()
    return suffix in PICTURE_SUFFIXES and not (suffix in IMAGE_SUFFIXES and options != ReadOptions())
