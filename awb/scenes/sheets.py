"""Pictures of results: a confusion matrix and a contact sheet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from awb.scenes.pictures import read_picture
from awb.scenes.search import Hit
from firmware_bridge.errors import InputError
from firmware_bridge.frames.rendering import encode_picture, save_picture

_MARGIN, _LINE = 110, 14
_TILE, _ACROSS = 192, 5


def confusion_picture(classes: Sequence[str], confusion: NDArray[np.int64]) -> Image.Image:
    """A row for each true class, showing in per cent what it was taken for."""
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    cell = min(max(1600 // len(classes), 1), 44)
    side = cell * len(classes)
    shades = 255 - np.sqrt(shares)[..., None] * (240, 190, 110)
    sheet = Image.new("RGB", (_MARGIN + side + 8,) * 2, "white")
    grid = Image.fromarray(shades.astype(np.uint8)).resize((side, side), Image.Resampling.NEAREST)
    sheet.paste(grid, (_MARGIN, _MARGIN))
    draw = ImageDraw.Draw(sheet)
    draw.text((6, 6), "rows: true class\ncolumns: answer\n% of each row", "grey")
    if cell >= _LINE:
        names = Image.new("RGB", (_MARGIN, side), "white")
        for row, name in enumerate(classes):
            ImageDraw.Draw(names).text((6, (row + 0.5) * cell - 6), _label(name, 16), "black")
        sheet.paste(names, (0, _MARGIN))
        sheet.paste(names.transpose(Image.Transpose.ROTATE_90), (_MARGIN, 0))
    if cell >= 2 * _LINE:
        for row, column in np.argwhere(shares > 0.005):
            text, ink = f"{100 * shares[row, column]:.0f}", "white" if shares[row, column] > 0.4 else "black"
            left = _MARGIN + (column + 0.5) * cell - draw.textlength(text) / 2
            draw.text((left, _MARGIN + (row + 0.5) * cell - 6), text, ink)
    return sheet


def contact_sheet(query: Path, hits: Sequence[Hit]) -> Image.Image:
    """The query in a red frame, then the hits in order."""
    tiles = [(query, "query"), *((hit.path, f"{hit.distance:.2f}") for hit in hits)]
    wide, tall = _TILE + 8, _TILE + 8 + _LINE
    sheet = Image.new("RGB", (wide * min(len(tiles), _ACROSS), tall * -(-len(tiles) // _ACROSS)), "white")
    draw = ImageDraw.Draw(sheet)
    for index, (path, note) in enumerate(tiles):
        left, top = index % _ACROSS * wide + 4, index // _ACROSS * tall + 4
        picture = read_picture(path, _TILE**2)
        picture.thumbnail((_TILE, _TILE))
        sheet.paste(picture, (left + (_TILE - picture.width) // 2, top + (_TILE - picture.height) // 2))
        draw.text((left, top + _TILE + 4), f"{note}  {_label(path.name, 24)}", "black")
    draw.rectangle((1, 1, _TILE + 6, _TILE + 6), outline="red", width=3)
    return sheet


def check_destination(path: Path, *sources: Path) -> None:
    """Before the slow work: refuse a name that can't be written, or one of the pictures that will be read."""
    encode_picture(np.zeros((1, 1, 3), np.uint8), path.suffix)
    if path.exists() and any(path.resolve().is_relative_to(source.resolve()) for source in sources):
        raise InputError(f"{path} is one of the pictures to be read: write the result somewhere else")


def save_sheet(sheet: Image.Image, path: Path) -> None:
    save_picture(np.asarray(sheet), path)


def _label(text: str, length: int) -> str:
    """One short line, in the letters that Pillow's own font has."""
    line = " ".join(text.split()).encode("latin-1", "replace").decode("latin-1")
    return line if len(line) <= length else f"{line[: length - 7]}..{line[-5:]}"
