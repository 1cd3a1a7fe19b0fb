"""A table of labels: for each image its light, as r, g, b, as kelvin, or as the place of a grey card."""

from __future__ import annotations

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from awb.estimation.area import CHART
from firmware_bridge.colour import Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.files.images import list_images, pictures_among
from firmware_bridge.region import Region
from training.tables import MAX_ROWS, Row, Table, column_key, read_table

_MAX_RATIO = 200  # between two channels of a light

_CHANNEL_PREFIXES = ("", "mean", "gt", "light", "illuminant")
_CARD_PREFIXES = ("", "card", "grey", "gray", "greycard", "graycard")


def _spellings(prefixes: tuple[str, ...], *words: str) -> set[str]:
    return {prefix + word for prefix in prefixes for word in words}


_TITLES = {
    "image": _spellings(("", "image", "photo"), "file", "filename", "name", "path", "id")
    | {"image", "photo", "picture"},
    "r": _spellings(_CHANNEL_PREFIXES, "r", "red"),
    "g": _spellings(_CHANNEL_PREFIXES, "g", "green"),
    "b": _spellings(_CHANNEL_PREFIXES, "b", "blue"),
    "kelvin": _spellings(("", "colour", "color"), "temperature", "temperaturek", "temp")
    | {"kelvin", "k", "cct", "cctk"},
    "tint": {"tint", "duv", "tintduv"},
    "left": _spellings(_CARD_PREFIXES, "x", "left"),
    "top": _spellings(_CARD_PREFIXES, "y", "top"),
    "width": _spellings(_CARD_PREFIXES, "w", "width"),
    "height": _spellings(_CARD_PREFIXES, "h", "height"),
    "grey": {"grey", "gray"},
    "fold": {"fold"},
    "group": {"group", "place", "location"},
    "lux": {"lux"},
}
_RGB, _CARD = ("r", "g", "b"), ("left", "top", "width", "height")
_LABEL_FIELDS = (*_RGB, *_CARD, "kelvin", "grey")
_NO_VALUE = {"", "nan", "na", "n/a"}  # as programs write a cell that has none


class Label(NamedTuple):
    """At least one of `light`, `temperature_k`, `card` and `has_chart` is given. The first of them is the label."""

    place: str  # the table and line
    path: Path
    light: Illuminant | None
    temperature_k: float | None
    tint: float | None
    card: Region | None  # masked in any case
    fold: str
    group: str
    lux: float | None
    has_chart: bool = False  # a ColorChecker, to be found and then taken as a card is


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Say which line an InputError comes from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def read_labels(path: Path) -> list[Label]:
    """Check every row, and find its image in the table's folder or below it. No image is opened.

    Rows with no label at all are left out and counted: Cube++ gives none to its shots under two lights.
    """
    example = "image,r,g,b or image,kelvin or image,left,top,width,height"
    table = read_table(path, _is_header, "table of labels", example)
    columns, images = _columns(table), _images_by_name(path.parent)
    labelling = [columns[field] for field in _LABEL_FIELDS if field in columns]
    rows = [row for row in table.rows if {row.cells[column].lower() for column in labelling} - _NO_VALUE]
    if not rows:
        raise InputError(f"no row of {path} has a label: fill in a light or a card for each image")
    labels, lines = [], dict[Path, int]()
    for row in rows:
        image = _find_image(table, row, row.cells[columns["image"]], images)
        if lines.setdefault(image, row.line) != row.line:
            raise table.problem(
                row, f"{image.name} is a duplicate of line {lines[image]}: remove one of them"
            )
        labels.append(_label(table, row, columns, image))
    for field in ("fold", "group", "lux"):
        empty = [row for row in rows if field in columns and not row.cells[columns[field]]]
        if 0 < len(empty) < len(labels):
            raise table.problem(empty[0], f"{field} is empty: give it for every image, or for none")
    if skipped := len(table.rows) - len(rows):
        print(
            f"{path}: skipped {skipped:,} of {len(table.rows):,} rows, which have no label", file=sys.stderr
        )
    return labels


def chart_labels(folder: Path) -> list[Label]:
    """For a folder without a table, in which every image shows a ColorChecker."""
    if not 0 < len(images := list_images(folder)) <= MAX_ROWS:
        raise InputError(f"{folder} has {len(images):,} raw or linear images: give 1 to {MAX_ROWS:,}")
    return [Label(str(image), image, None, None, None, None, "", "", None, True) for image in images]


def _is_header(keys: list[str]) -> bool:
    present = {field for field, titles in _TITLES.items() if titles.intersection(keys)}
    return any(present >= {"image", *fields} for fields in (_RGB, _CARD, ("kelvin",), ("grey",)))


def _columns(table: Table) -> dict[str, int]:
    columns = {}
    for field, titles in _TITLES.items():
        found = [index for index, title in enumerate(table.header) if column_key(title) in titles]
        if field == "image":  # beside a column of files, "id" or "name" is a note
            found = [i for i in found if column_key(table.header[i]) not in ("id", "name")] or found
        if len(found) > 1:
            first, second = (table.header[index] for index in found[:2])
            raise InputError(f"{table.path} has two columns for {field}, {first} and {second}: rename one")
        if found:
            columns[field] = found[0]
    return columns


def _label(table: Table, row: Row, columns: dict[str, int], image: Path) -> Label:
    def text(field: str) -> str:
        return row.cells[columns[field]] if field in columns else ""

    def numbers(*fields: str) -> list[float]:
        """All of them, unless they are all empty or lack a column."""
        given = columns.keys() >= set(fields) and any(map(text, fields))
        return [table.number(row, columns[field]) for field in fields] if given else []

    rgb, card = numbers(*_RGB), numbers(*_CARD)
    kelvin, tint, lux = (next(iter(numbers(field)), None) for field in ("kelvin", "tint", "lux"))
    has_chart = _folded(text("grey")) == CHART
    if not (rgb or card or has_chart) and kelvin is None:
        raise table.problem(row, f"{image.name} has no label: give one, or remove the row")
    for name, value in (*zip(_RGB, rgb, strict=False), ("kelvin", kelvin)):
        if value is not None and value <= 0:
            raise table.problem(row, f"{name} is {value:g}, but a label must be positive: correct it")
    if rgb and max(rgb) > _MAX_RATIO * min(rgb):
        raise table.problem(row, f"no light has the colour {rgb}: check the decimal and thousands separators")
    place = f"{table.path}, line {row.line}"
    with blaming(place):
        light, region = Illuminant.from_rgb(rgb) if rgb else None, Region.checked(card) if card else None
    return Label(
        place,
        image,
        light,
        kelvin,
        tint,
        region,
        _folded(text("fold")),
        _folded(text("group")),
        lux,
        has_chart,
    )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _images_by_name(folder: Path) -> dict[str, list[Path]]:
    """Names are looked up here, and never used as paths."""
    images = defaultdict(list)
    for path in pictures_among(sorted(folder.rglob("*"))):
        below = path.relative_to(folder)
        for name in {path.name, path.stem, below.as_posix(), below.with_suffix("").as_posix()}:
            images[_folded(name)].append(path)
    return images


def _find_image(table: Table, row: Row, name: str, images: dict[str, list[Path]]) -> Path:
    if not name:
        raise table.problem(row, "no image is named: name one, or remove the row")
    written = PureWindowsPath(_folded(name))  # which takes either kind of slash
    found = images.get(written.as_posix()) or images.get(written.name, [])
    if len(found) > 1:
        raise table.problem(row, f"{name!r} could be {found[0]} or {found[1]}: add its folder or extension")
    if not found:
        near = get_close_matches(written.name, images, n=1)
        cure = (
            f"did you mean {images[near[0]][0].name}?"
            if near
            else "add the DNG, PNG or TIFF, or remove the row"
        )
        raise table.problem(row, f"the image {name!r} is missing from {table.path.parent}: {cure}")
    return found[0]
