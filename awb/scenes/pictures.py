"""Finished sRGB pictures, such as JPEGs: finding them, reading them, and describing many at once."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps
from tqdm import tqdm

from awb.scenes.descriptors import Descriptors
from firmware_bridge.colour import SRGB8_TO_LINEAR, Floats
from firmware_bridge.errors import InputError, within_memory
from firmware_bridge.files.arrays import read_array
from firmware_bridge.support.storage import check_size

PICTURE_SUFFIXES = {
    ".bmp",
    ".gif",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
MAX_PICTURES = 200_000
MAX_PICTURE_BYTES = 1 << 30

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_LINEAR = SRGB8_TO_LINEAR.astype(np.float32)


class Described(NamedTuple):
    paths: list[Path]
    descriptors: Descriptors  # a row for each path
    skipped: list[str]  # for each file that could not be read, its name and why


def find_pictures(folder: Path) -> list[Path]:
    """In a folder and the folders within it, leaving out what is hidden."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder: check the path")
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = filter(is_visible, folders)
        paths = (Path(parent, name) for name in filter(is_visible, names))
        found += (path for path in paths if path.suffix.lower() in PICTURE_SUFFIXES)
        if len(found) > MAX_PICTURES:
            raise InputError(f"{folder} has over {MAX_PICTURES:,} pictures: name a folder within it")
    return sorted(found)


def is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "@eaDir"))


def read_picture(path: Path, min_pixels: int | None = None) -> Image.Image:
    """Upright 8-bit RGB, on white where it was transparent. A JPEG may shrink, down to `min_pixels`."""
    check_size(path, MAX_PICTURE_BYTES, "picture")
    with path.open("rb") as file, within_memory(str(path)):
        try:
            picture = _deep_tiff(path) or Image.open(file, formats=_FORMATS)
            if min_pixels:
                scale = (min_pixels / (picture.width * picture.height)) ** 0.5
                picture.draft("RGB", (int(picture.width * scale) or 1, int(picture.height * scale) or 1))
            return _to_rgb(ImageOps.exif_transpose(picture) or picture)
        except (InputError, MemoryError):
            raise
        except Image.DecompressionBombError as error:
            raise InputError(f"{path} has over 178 million pixels: make a smaller copy") from error
        except Exception as error:  # Pillow's decoders share no narrower base
            raise InputError(f"{path} is damaged, or is no picture: save it again as JPEG or PNG") from error


def picture_thumbnail(path: Path) -> Floats:
    """Linear sRGB for a SceneStore. White and black are kept just in range, or they would be masked."""
    small = read_picture(path, 256 * 192).resize((256, 192), Image.Resampling.BOX)
    return np.asarray(_LINEAR[np.asarray(small)].clip(1e-4, 0.999))


def describe_pictures(
    paths: Sequence[Path], describe: Callable[[Path], Descriptors], *, progress: bool = False
) -> Described:
    """On every core. Progress goes to standard error."""

    def attempt(path: Path) -> Descriptors | str:
        try:
            return describe(path)
        except (InputError, OSError) as error:
            return str(error)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        work = pool.map(attempt, paths)
        results = list(tqdm(work, "Reading", len(paths), leave=False, unit=" pictures", disable=not progress))
    rows = {path: row for path, row in zip(paths, results, strict=True) if isinstance(row, dict)}
    stacked = {name: np.array([row[name] for row in rows.values()]) for name in next(iter(rows.values()), {})}
    return Described(list(rows), stacked, [result for result in results if isinstance(result, str)])


def _deep_tiff(path: Path) -> Image.Image | None:
    """Pillow misreads deep colour that is stored plane by plane, and can't read it as floats or 32 bits."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return None
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            orientation = page.tags.valueof("Orientation", 1)
    except tifffile.TiffFileError:  # another kind of picture under this name
        return None
    is_planar = page.axes == "SYX"
    is_float = page.sampleformat == tifffile.SAMPLEFORMAT.IEEEFP
    if page.photometric != tifffile.PHOTOMETRIC.RGB or page.bitspersample <= 8:
        return None
    if not (is_planar or is_float or page.bitspersample > 16):
        return None
    deep = read_array(path, ".tif").array[..., :4]
    if is_float:
        pixels = np.nan_to_num(deep * 255 + 0.5).clip(0, 255)
    else:
        pixels = np.right_shift(deep, page.bitspersample - 8, out=deep)
    picture = Image.fromarray(pixels.astype(np.uint8))
    picture.getexif()[ExifTags.Base.Orientation] = int(orientation)
    return picture


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):  # deep greys, which Pillow would clip and not scale
        scale = 255 if picture.mode == "F" else 1 / 256
        picture = Image.fromarray(np.nan_to_num(np.asarray(picture) * scale).clip(0, 255).astype(np.uint8))
    if picture.mode.endswith(("A", "a")) or picture.mode == "P" or "transparency" in picture.info:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")
