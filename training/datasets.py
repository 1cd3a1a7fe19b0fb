"""What a DATA argument may be: a folder with a table of labels, the table, a pack, or a folder of packs."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from firmware_bridge.errors import InputError
from firmware_bridge.files.images import ReadOptions
from training.folders import read_folder
from training.packs import read_pack
from training.progress import progress
from training.shots import Shots
from training.tables import TABLE_SUFFIXES

_USUAL_TABLES = ("labels", "gt")


def load(
    paths: Iterable[Path],
    options: ReadOptions | None = None,
    *,
    folds: int = 3,
    seed: int = 0,
    without: Iterable[Path] = (),
    by_charts: bool = False,
) -> list[Shots]:
    """Every data set once, except those under `without`. The rest concerns folders of images only.

    With `by_charts`, the paths are folders whose images are labelled by the ColorChecker in each.
    """
    skipped, options = _files(without), options or ReadOptions()
    shots = []
    files = {path.resolve(): _unlabelled(path) for path in paths} if by_charts else _files(paths)
    for file in progress([file for key, file in files.items() if key not in skipped], "loading"):
        shots += [read_pack(file)] if _is_pack(file) else read_folder(file, options, folds, seed)
    return shots


def _unlabelled(path: Path) -> Path:
    if not path.is_dir() or any(file.suffix.lower() in TABLE_SUFFIXES for file in path.iterdir()):
        raise InputError(
            f"{path} is not a folder without labels: leave out --grey, or put chart in a column named grey"
        )
    return path


def _is_pack(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def _files(paths: Iterable[Path]) -> dict[Path, Path]:
    return {file.resolve(): file for path in paths for file in _tables_and_packs(path)}


def _tables_and_packs(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist: give a folder of labelled images, or .npz packs")
    if not path.is_dir():
        return [path]
    tables = [file for file in sorted(path.glob("[!.~]*")) if file.suffix.lower() in TABLE_SUFFIXES]
    tables = [file for file in tables if file.stem.lower() in _USUAL_TABLES] or tables
    if len(tables) > 1:
        raise InputError(f"{path} has several tables: give the one with the labels, such as {tables[0]}")
    if not (found := tables or sorted(filter(_is_pack, path.rglob("[!.]*")))):
        raise InputError(
            f"{path} has no labels: add a labels.csv with the columns image,r,g,b, give .npz packs, "
            "or add --grey chart if each image shows a ColorChecker"
        )
    return found
