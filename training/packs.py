"""Packs: one camera's labelled images in one `.npz` file, as docs/training.md specifies them."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from awb.estimation.thumbnail import make_thumbnail
from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.lookup import PLATFORMS, built_in_names
from firmware_bridge.support.storage import check_size, write_atomically
from training.shots import Shots

FORMAT_VERSION = 1
MAX_PACK_BYTES = 1 << 30  # unpacked
WHITE_LEVEL = 65535

_REQUIRED = ("images", "white_level", "illuminant", "fold", "names", "camera")
_NUMBERS_PER_SHOT = {"illuminant": (3,), "fold": (), "lux": (), "temperature_k": (), "stock_illuminant": (3,)}

Arrays = Mapping[str, NDArray[Any]]


def read_pack(path: Path) -> Shots:
    """The set is named after the pack's folder."""
    pack = _load(path)
    _check(pack, path)
    set_name = path.resolve().parent.name
    camera, matrix = str(pack["camera"].astype(str).item()), pack.get("xyz_to_camera")
    sensor = sensor_for(camera, set_name) if matrix is None else Sensor.from_colour_matrix(matrix, camera)
    scale = np.float32(pack["white_level"])
    illuminants = _normalised(pack["illuminant"])
    return Shots(
        set_name=set_name,
        sensor=sensor,
        thumbnails=[make_thumbnail(image.astype(np.float32) / scale, sensor) for image in pack["images"]],
        illuminants=illuminants,
        folds=pack["fold"].astype(int),
        names=pack["names"].astype(str),
        groups=pack["group"].astype(str) if "group" in pack else None,
        lux=pack.get("lux"),
        temperatures_k=pack.get("temperature_k"),
        stock_illuminants=_normalised(pack["stock_illuminant"]) if "stock_illuminant" in pack else None,
        label_curve=_label_curve(sensor, illuminants, pack.get("temperature_k")),
    )


def write_pack(path: Path, shots: Shots) -> None:
    """Store thumbnails of one size, with their lights, as 16-bit integers."""
    arrays: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "images": np.array([_quantised(thumbnail) for thumbnail in shots.thumbnails]),
        "white_level": WHITE_LEVEL,
        "illuminant": shots.illuminants,
        "fold": shots.folds,
        "names": shots.names,
        "camera": shots.sensor.name,
    }
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    write_atomically(path, buffer.getvalue())


def _quantised(thumbnail: Thumbnail) -> NDArray[np.uint16]:
    return np.asarray(np.minimum(thumbnail * WHITE_LEVEL + 0.5, WHITE_LEVEL - 1), np.uint16)


def _load(path: Path) -> Arrays:
    check_size(path, MAX_PACK_BYTES, "pack")
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_PACK_BYTES:
            raise _broken(path, f"it unpacks to more than {MAX_PACK_BYTES >> 30} GiB", "split it")
        with np.load(path) as pack:
            return {key: np.asarray(pack[key]) for key in pack.files}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise _broken(path, str(error), "save or copy it again") from error


def _check(pack: Arrays, path: Path) -> None:
    if missing := [key for key in _REQUIRED if key not in pack]:
        raise _broken(path, f"it lacks {', '.join(missing)}")
    if not np.array_equal(pack.get("format_version", FORMAT_VERSION), FORMAT_VERSION):
        raise _broken(path, f"its format {pack['format_version']} is too new", "upgrade pi-awb")
    images = pack["images"]
    if images.ndim != 4 or images.shape[3] != 3 or not images.size or images.dtype.kind not in "uif":
        raise _broken(path, "images must be numbers of shape (count, height, width, 3)")
    shapes = {key: (len(images), *tail) for key, tail in _NUMBERS_PER_SHOT.items()}
    shapes |= {"white_level": (), "xyz_to_camera": (3, 3)}
    for key in shapes.keys() & pack.keys():
        values = pack[key]
        if values.shape != shapes[key] or values.dtype.kind not in "uif" or not np.isfinite(values).all():
            raise _broken(path, f"{key} must be finite numbers of shape {shapes[key]}")
        if key not in ("fold", "lux", "xyz_to_camera") and not (values > 0).all():
            raise _broken(path, f"{key} must be above zero")
    if pack["camera"].size != 1:
        raise _broken(path, "camera must be one name")
    for key in pack.keys() & {"names", "group"}:
        if pack[key].shape != (len(images),):
            raise _broken(path, f"{key} must hold one name for each image")


def sensor_for(camera: str, set_name: str = "") -> Sensor:
    """The calibration that a camera's name implies. A set's name may end in that of a Pi's platform."""
    if camera in built_in_names():
        return Sensor.named(camera, next((name for name in PLATFORMS if set_name.endswith(name)), None))
    return Sensor.uncalibrated(camera)


def _label_curve(sensor: Sensor, illuminants: Floats, temperatures_k: Floats | None) -> Floats | None:
    """The tuning's ct_curve, scaled to pass through the labels, since labelling tools scale some curves."""
    if temperatures_k is None or sensor.tuning is None or sensor.locus is None:
        return None
    kelvins, red, blue = np.reshape(sensor.tuning.awb.ct_curve, (-1, 3)).T
    curve = np.stack([red, np.ones_like(red), blue], axis=-1)
    expected = np.stack([np.interp(temperatures_k, kelvins, channel) for channel in curve.T], axis=-1)
    return _normalised(curve * np.median(illuminants / illuminants[:, 1:2] / expected, axis=0))


def _normalised(rgb: NDArray[Any]) -> Floats:
    values = rgb.astype(float)
    return np.asarray(values / values.sum(axis=-1, keepdims=True))


def _broken(path: Path, cause: str, cure: str = "see docs/training.md") -> InputError:
    return InputError(f"{path} is not a usable pack ({cause}): {cure}")
