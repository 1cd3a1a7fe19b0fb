"""Taught scenes: teach, recognise and forget them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
from filelock import FileLock, Timeout
from msgspec.structs import replace
from numpy.typing import NDArray

from awb.estimation.thumbnail import make_thumbnail
from awb.scenes.scene_file import (
    FILE_NAME,
    MAX_VIEWS,
    ColourSpace,
    SceneFile,
    StoredScene,
    packed,
    read_scene_file,
)
from awb.scenes.views import Layout, describe_view, view_differences
from awb.scenes.watcher import ACCEPT, Match, Scene
from awb.stored.folders import camera_folder, state_folder
from awb.stored.names import checked_name, name_key
from awb.stored.records import write_record
from firmware_bridge.cameras.interface import CameraIdentity
from firmware_bridge.colour import Floats
from firmware_bridge.errors import AwbError, InputError
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.sensor import Sensor

UNKNOWN = "unknown"  # what an unfamiliar view is called

_SAME_VIEW = 0.15  # a distance at which two views can't be told apart
_LOCK_WAIT_S = 10
_NO_SENSOR = Sensor.uncalibrated()


class TaughtScene(NamedTuple):
    scene: Scene
    views: NDArray[np.float32]  # empty when another version of the descriptor made them


class SceneStore:
    """The scenes that one camera was taught. Any number of processes and threads may share a folder.

    A thumbnail is a float (height, width, 3) array of linear RGB, from before any white balance.
    The scenes of the stores in `borrowed` are recognised too, and never changed.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        camera: str,
        colour_space: ColourSpace = "raw",
        borrowed: Sequence[SceneStore] = (),
    ) -> None:
        if any(other.colour_space != colour_space for other in borrowed):
            raise InputError("sRGB pictures and raw thumbnails can't be compared: keep their scenes apart")
        self.path = Path(folder) / FILE_NAME
        self.camera = camera
        self.colour_space: ColourSpace = colour_space
        self._borrowed = borrowed
        self._cache: tuple[object, list[TaughtScene]] = (None, [])

    @classmethod
    def of_camera(cls, camera: CameraIdentity) -> SceneStore:
        """What a live camera was taught, and what was taught from raw files of its sensor."""
        label = " ".join(part for part in (camera.kind, camera.model, camera.port) if part)
        return cls(camera_folder(camera), label, borrowed=[cls(*_raw_files(camera.model))])

    @classmethod
    def of_raw_files(cls, sensor_name: str) -> SceneStore:
        """What was taught from raw files of a sensor, and what real cameras with that sensor were taught."""
        ours = f"pi {_chip(sensor_name)} "
        cameras = [store for store in cls.all() if f"{_chip(store.camera)} ".startswith(ours)]
        return cls(*_raw_files(sensor_name), borrowed=cameras)

    @classmethod
    def of_pictures(cls) -> SceneStore:
        """What was taught from finished pictures, such as JPEGs. No live camera uses these."""
        return cls(state_folder() / "pictures", "pictures", "srgb")

    @classmethod
    def all(cls) -> list[SceneStore]:
        """Every store in the state folder."""
        files = {path: read_scene_file(path) for path in sorted(state_folder().glob(f"*/{FILE_NAME}"))}
        return [cls(path.parent, file.camera, file.colour_space) for path, file in files.items()]

    def teach(self, name: str, thumbnail: Floats, profile: str | None = None) -> Scene:
        """Add a view to the scene `name`. It keeps its other views and, unless one is given, its profile."""
        name, view = checked_name(name, "scene"), _view(thumbnail)
        if name_key(name) == UNKNOWN:
            raise InputError(f"{UNKNOWN!r} is what an unfamiliar view is called: choose another name")
        if view is None:
            raise InputError(
                "the picture is nearly all black or clipped: change the exposure and teach again"
            )
        with self._editing() as scenes:
            twin = next((m.scene.name for m in self._match(view) if m.distance < _SAME_VIEW), name)
            if name_key(twin) != name_key(name):
                raise InputError(f"this is the view and the light of {twin!r}: use that name, or forget it")
            stack = view[None]
            if old := scenes.get(name_key(name)):
                name, profile = old.name, profile or old.profile
                stack = old.unpacked()
                if all(_distances(view, stack) >= _SAME_VIEW):
                    stack = np.concatenate([stack, view[None]])
            scenes[name_key(name)] = packed(name, profile, stack)
            if sum(len(scene.unpacked()) for scene in scenes.values()) > MAX_VIEWS:
                raise InputError(f"a camera can be taught {MAX_VIEWS} views: forget a scene first")
        return Scene(name, profile)

    def forget(self, name: str) -> None:
        with self._editing() as scenes:
            del scenes[self._own_key(name)]

    def tie(self, name: str, profile: str | None) -> None:
        with self._editing() as scenes:
            key = self._own_key(name)
            scenes[key] = replace(scenes[key], profile=profile)

    def knows(self, name: str) -> bool:
        """Whether this store itself holds a scene of that name."""
        return any(name_key(taught.scene.name) == name_key(name) for taught in self.taught())

    def names(self) -> list[str]:
        """Of every scene that can be recognised."""
        return [scene.name for scene in self.scenes()]

    def scenes(self) -> list[Scene]:
        return [taught.scene for taught in self._usable()]

    def recognise(self, thumbnail: Floats) -> Scene | None:
        """The taught scene that a thumbnail shows, or None for an unknown one."""
        matches = self.matches(thumbnail)
        return matches[0].scene if matches and matches[0].distance <= ACCEPT else None

    def matches(self, thumbnail: Floats) -> list[Match] | None:
        """Every scene, nearest first; None when the thumbnail is too black or clipped to say."""
        if not any(store.taught() for store in (self, *self._borrowed)):
            return []
        view = _view(thumbnail)
        return None if view is None else self._match(view)

    def taught(self) -> list[TaughtScene]:
        """This store's own scenes. The file is read again whenever anyone has changed it."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return []
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        if stamp != self._cache[0]:
            self._cache = stamp, [TaughtScene(Scene(s.name, s.profile), s.unpacked()) for s in self._read()]
        return self._cache[1]

    def _own_key(self, name: str) -> str:
        if not self.knows(name):
            raise InputError(f"{self.camera} was not taught {name!r}: see awb scenes list")
        return name_key(name)

    def _usable(self) -> list[TaughtScene]:
        """Scenes of one name are one scene, wherever they were taught; the first profile among them holds."""
        merged: dict[str, TaughtScene] = {}
        for store in (self, *self._borrowed):
            for scene, stack in store.taught():
                if first := merged.get(name_key(scene.name)):
                    scene = Scene(first.scene.name, first.scene.profile or scene.profile)
                    stack = np.concatenate([first.views, stack])
                merged[name_key(scene.name)] = TaughtScene(scene, stack)
        return [taught for taught in merged.values() if len(taught.views)]

    def _match(self, view: Layout) -> list[Match]:
        usable = self._usable()
        owners = [scene for scene, stack in usable for _ in stack]
        distances = _distances(view, np.concatenate([view[None][:0], *(stack for _, stack in usable)]))
        nearest: dict[Scene, float] = {}
        for index in distances.argsort():
            nearest.setdefault(owners[index], float(distances[index]))
        return [Match(*pair) for pair in nearest.items()]

    def _read(self) -> list[StoredScene]:
        file = read_scene_file(self.path)
        if (file.camera, file.colour_space) != (self.camera, self.colour_space):
            raise InputError(
                f"{self.path} holds {file.colour_space} scenes of {file.camera!r}, "
                f"not {self.colour_space} scenes of {self.camera!r}: give each camera its own folder"
            )
        return file.scenes

    @contextmanager
    def _editing(self) -> Iterator[dict[str, StoredScene]]:
        """The stored scenes by key, under a lock; written back unless the block raises."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.path.with_suffix(".lock"), timeout=_LOCK_WAIT_S, mode=0o666):
                scenes = {
                    name_key(scene.name): scene for scene in (self._read() if self.path.exists() else [])
                }
                yield scenes
                file = SceneFile(
                    camera=self.camera, colour_space=self.colour_space, scenes=[*scenes.values()]
                )
                write_record(self.path, file)
                self._cache = (None, [])
        except Timeout as error:
            raise AwbError(
                f"another program is changing {self.path}: try again when it has finished"
            ) from error


def _raw_files(sensor_name: str) -> tuple[Path, str]:
    chip = _chip(sensor_name)
    return state_folder() / f"files-{quote(chip, safe='')}", f"files {chip}"


def _chip(sensor_name: str) -> str:
    """Such as imx708 for imx708_wide_noir: a file and its camera may each know only part of that name."""
    return sensor_name.partition("_")[0]


def _view(thumbnail: Floats) -> Layout | None:
    if isinstance(thumbnail, RawFrame):
        raise InputError("a raw frame needs its sensor: pass frame.sample(sensor).shaded(sensor).cells")
    return describe_view(make_thumbnail(thumbnail, _NO_SENSOR))


def _distances(view: Layout, stack: NDArray[np.float32]) -> NDArray[np.float64]:
    return np.asarray(np.hypot(*view_differences(view, stack)))
