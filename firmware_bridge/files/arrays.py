"""The numbers in a PNG, TIFF, PGM, FITS or NumPy file, whatever they stand for."""

from __future__ import annotations

import io
import math
import re
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from firmware_bridge.files.limits import MAX_FILE_BYTES, check_pixel_count

_LINEAR_TRANSFER = 8  # in a PNG's cICP chunk
_PGM_HEADER = re.compile(rb"P5" + rb"(?:\s|#.*\n)+(\d+)" * 3 + rb"\s")
_FITS_CARD, _FITS_BLOCK = 80, 2880
_FITS_TYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_LZW = 5  # as a TIFF's Compression
_DIFFERENCES = 2  # the predictor by which each sample is stored less the one to its left


class Stored(NamedTuple):
    array: NDArray[Any]  # channels last
    gamma_encoded: bool = False  # by the file's own account


def container_of(path: Path) -> str | None:
    """The kind's usual suffix. A mark that is too long for pixels to spell by chance outranks the name."""
    with path.open("rb") as file:
        start = file.read(8)
    marked = (
        suffix
        for suffix, mark in ((".npy", b"\x93NUMPY"), (".png", b"\x89PNG\r\n"))
        if start.startswith(mark)
    )
    return next(marked, suffix if (suffix := path.suffix.lower()) in _READERS else None)


def read_array(path: Path, container: str) -> Stored:
    try:
        stored = _READERS[container](path)
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:  # each decoder has exceptions of its own
        cause = " ".join(str(error).split())
        raise InputError(f"{path} can't be decoded ({cause}): save it again, without compression") from error
    if stored.array.dtype.kind not in "uif" or stored.array.size == 0:
        raise InputError(f"{path} holds no pixel values: save the picture's array itself")
    return stored


def _read_png(path: Path) -> Stored:
    """Pillow would cut colour to 8 bits, so pyspng reads that."""
    import pyspng
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as header:
        check_pixel_count(path, header.width * header.height)
        if header.mode not in ("RGB", "RGBA"):
            return Stored(np.asarray(header if header.mode != "P" else header.convert("RGB")))
        info, before_pixels = header.info, header.tile[0][2]
    data = path.read_bytes()
    # A PNG may declare its encoding in four ways, which rank in this order.
    if (at := data.find(b"\0\0\0\4cICP", 0, before_pixels)) >= 0:
        gamma_encoded = data[at + 9] != _LINEAR_TRANSFER
    elif profile := info.get("icc_profile"):
        gamma_encoded = _has_gamma(profile)
    else:
        gamma_encoded = "srgb" in info or info.get("gamma", 1.0) < 0.9
    return Stored(pyspng.load(data), gamma_encoded)


def _read_tiff(path: Path) -> Stored:
    import tifffile

    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        check_pixel_count(path, page.size // min(page.samplesperpixel, 4))
        if (kind := tifffile.PHOTOMETRIC(page.photometric).name) not in (
            "RGB",
            "MINISBLACK",
            "CFA",
            "LINEAR_RAW",
        ):
            raise InputError(f"{path} holds {kind} colours: export it as linear RGB")
        is_plain_lzw = page.compression == _LZW and not page.is_tiled and page.predictor <= _DIFFERENCES
        pixels = _from_lzw_strips(page) if is_plain_lzw else page.asarray()
        profile = bytes(page.tags.valueof("InterColorProfile", b""))
    return Stored(
        np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels, bool(profile) and _has_gamma(profile)
    )


def _from_lzw_strips(page: Any) -> NDArray[Any]:
    """LZW is OpenCV's default. tifffile needs a package of 95 MB for it, and Pillow would cut colour to 8 bits."""
    planes, _, height, width, samples = page.shaped
    heights = [min(page.rowsperstrip, height - top) for top in range(0, height, page.rowsperstrip)] * planes
    strips = page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts, sort=False)
    row_bytes = width * samples * page.bitspersample // 8
    data = b"".join(
        _expanded(strip, rows * row_bytes) for (strip, _), rows in zip(strips, heights, strict=True)
    )
    stored = np.frombuffer(data, page.dtype.newbyteorder(page.parent.byteorder)).reshape(page.shaped)
    pixels = stored.cumsum(3, page.dtype) if page.predictor == _DIFFERENCES else stored.astype(page.dtype)
    return np.asarray(pixels.reshape(page.shape))


def _expanded(strip: bytes, length: int) -> bytes:
    """Pillow is shown the strip as a TIFF of one grey row."""
    from PIL.TiffImagePlugin import TiffImageFile

    tags = {256: length, 257: 1, 258: 8, 259: _LZW, 262: 1, 273: 8, 279: len(strip)}
    entries = b"".join(struct.pack("<2H2I", tag, 4, 1, value) for tag, value in tags.items())
    tiff = b"II*\0" + struct.pack("<I", 8 + len(strip)) + strip + struct.pack("<H", len(tags)) + entries
    with TiffImageFile(io.BytesIO(tiff + bytes(4))) as row:
        return row.tobytes()


def _has_gamma(profile: bytes) -> bool:
    """What an ICC profile does to half of white: sRGB shows linear light of 128 as 188."""
    from PIL import Image, ImageCms

    grey = Image.new("RGB", (1, 1), (128, 128, 128))
    try:
        shown = ImageCms.profileToProfile(grey, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
    except ImageCms.PyCMSError:
        return True
    return abs(int(np.asarray(shown)[0, 0, 1]) - 188) > 6


def _read_pgm(path: Path) -> Stored:
    """Pillow would stretch the values, from the header's maximum to 65535."""
    with path.open("rb") as file:
        if not (header := _PGM_HEADER.match(file.read(4096))):
            raise InputError(f"{path} is not a binary PGM: save it as one, or with numpy.save")
    width, height, greatest = map(int, header.groups())
    check_pixel_count(path, width * height)
    kind = ">u2" if greatest > 255 else "u1"
    return Stored(np.asarray(np.memmap(path, kind, "r", header.end(), (height, width))))


def _read_fits(path: Path) -> Stored:
    """The primary array, with its rows as they were saved unless the header calls them BOTTOM-UP."""
    cards: dict[str, str] = {}
    with path.open("rb") as file:
        while (card := file.read(_FITS_CARD).decode("latin-1")) and card.rstrip() != "END":
            cards[card[:8].rstrip()] = card[9:].partition("/")[0].strip(" '")
        start = -(-file.tell() // _FITS_BLOCK) * _FITS_BLOCK
    if cards.get("NAXIS") != "2":
        raise InputError(f"{path} does not begin with one mosaic: save that alone, without compression")
    shape = int(cards["NAXIS2"]), int(cards["NAXIS1"])
    check_pixel_count(path, math.prod(shape))
    array = np.asarray(np.memmap(path, _FITS_TYPES[int(cards["BITPIX"])], "r", start, shape))
    if (scaling := (float(cards.get("BSCALE", 1)), float(cards.get("BZERO", 0)))) != (1, 0):
        array = array.astype(np.float32) * scaling[0] + scaling[1]
    return Stored(array[::-1] if cards.get("ROWORDER") == "BOTTOM-UP" else array)


def _read_npy(path: Path) -> Stored:
    array = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    check_pixel_count(
        path, math.prod(array.shape[:2]) // (2 if array.itemsize == 1 and array.ndim < 3 else 1)
    )
    return Stored(array)


def _read_npz(path: Path) -> Stored:
    """The picture, beside which there may be small arrays of metadata."""
    with zipfile.ZipFile(path) as archive:
        *others, largest = sorted(archive.infolist(), key=lambda entry: entry.file_size)
        if largest.file_size > MAX_FILE_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_FILE_BYTES >> 20} MiB: save one picture in it")
        if others and others[-1].file_size > largest.file_size / 8:
            raise InputError(f"{path} holds several large arrays: save the raw one alone, with numpy.save")
        with archive.open(largest) as file:
            return Stored(np.lib.format.read_array(file, allow_pickle=False))


_READERS: dict[str, Callable[[Path], Stored]] = {
    ".png": _read_png,
    ".tif": _read_tiff,
    ".tiff": _read_tiff,
    ".pgm": _read_pgm,
    ".npy": _read_npy,
    ".npz": _read_npz,
    **dict.fromkeys((".fit", ".fits", ".fts"), _read_fits),
}
