"""The pictures in a folder that are most like a given one."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from awb.scenes.descriptors import Descriptors
from awb.scenes.evaluation import METHODS
from awb.scenes.pictures import describe_pictures, find_pictures
from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError


class Hit(NamedTuple):
    path: Path
    distance: float  # 0 for a copy; the folder's pictures average 1


class Found(NamedTuple):
    hits: list[Hit]  # every picture but the query's own file, nearest first
    skipped: list[str]


def search(image: Path, folder: Path, *, progress: bool = False) -> Found:
    describe = METHODS["default"].describe
    query = describe(image)
    others = [path for path in find_pictures(folder) if not (path.exists() and path.samefile(image))]
    paths, descriptors, skipped = describe_pictures(others, describe, progress=progress)
    if not paths:
        unread = (
            f" that can be read ({skipped[0]})" if skipped else ": name a folder of JPEG, PNG or TIFF files"
        )
        raise InputError(f"{folder} has no other pictures{unread}")
    distances = combined_distances(query, descriptors)
    return Found([Hit(paths[i], float(distances[i])) for i in distances.argsort(kind="stable")], skipped)


def combined_distances(query: Descriptors, others: Descriptors) -> Floats:
    """With no classes to earn a weight on, every descriptor has the same say."""
    each = np.array([np.linalg.norm(others[name] - vector, axis=1) for name, vector in query.items()])
    return np.asarray((each / (each.mean(axis=1, keepdims=True) + 1e-9)).mean(axis=0))
