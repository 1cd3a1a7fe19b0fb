"""How taught scenes are stored: one versioned JSON file for each camera."""

from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from awb.scenes import views
from awb.stored.records import Record, read_record

FILE_NAME = "scenes.json"
MAX_VIEWS = 1000
MAX_BYTES = 16 << 20

ColourSpace = Literal["raw", "srgb"]

_HALF = np.dtype("<f2")


class StoredScene(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    profile: str | None
    descriptor_version: int
    views: bytes  # little-endian float16, of shape (count, *views.SHAPE)

    def __post_init__(self) -> None:
        if not np.isfinite(self.unpacked()).all():
            raise ValueError("a view is not finite")

    def unpacked(self) -> NDArray[np.float32]:
        """Its views; none, if another version of the descriptor made them."""
        stored = self.views if self.descriptor_version == views.VERSION else b""
        return np.frombuffer(stored, _HALF).reshape(-1, *views.SHAPE).astype(np.float32)


class SceneFile(Record, frozen=True, kw_only=True):
    format_version: int = 1
    camera: str
    colour_space: ColourSpace
    scenes: list[StoredScene]


def packed(name: str, profile: str | None, stack: NDArray[np.float32]) -> StoredScene:
    data = stack.astype(_HALF).tobytes()
    return StoredScene(name=name, profile=profile, descriptor_version=views.VERSION, views=data)


def read_scene_file(path: Path) -> SceneFile:
    return read_record(path, SceneFile, "file of taught scenes", MAX_BYTES)
