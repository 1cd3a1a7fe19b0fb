"""Choosing a profile by what the camera sees: a taught scene's, or else the day's or the night's."""

from __future__ import annotations

from awb.config import DayNight
from awb.live.day_night import Handover
from awb.live.profiles import Profile, Profiles
from awb.scenes import SceneStore, SceneWatcher
from awb.stored.records import LogOnce
from firmware_bridge.cameras.interface import CameraIdentity, Capture
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.support.command import describe


class Switcher:
    def __init__(
        self, camera: CameraIdentity, profiles: Profiles, day_night: DayNight | None, night: bool
    ) -> None:
        self.scenes = SceneStore.of_camera(camera)
        self._watcher = SceneWatcher(self.scenes.matches)
        self._profiles, self._warn = profiles, LogOnce()
        self._handover = Handover(day_night, night) if day_night else None
        for name in filter(None, (day_night.day, day_night.night) if day_night else ()):
            profiles.get(name)  # a wrong name should fail now, not at dusk
        self._name = self._wanted()
        self._stale = False
        self.profile: Profile | None = profiles.get(self._name) if self._name else None

    @property
    def scene(self) -> str | None:
        return self._watcher.scene.name if self._watcher.scene else None

    @property
    def night(self) -> bool:
        return bool(self._handover and self._handover.night)

    def refresh(self) -> None:
        """Decide anew at the next frame: a scene or a profile has changed."""
        self._watcher.reset()
        self._stale = True

    def update(self, thumbnail: Thumbnail, capture: Capture, infrared: bool) -> bool:
        """Whether `profile` has changed. A damaged file or a missing profile is logged, and changes nothing."""
        if self._handover:
            self._handover.update(capture.time_s, capture.lux, infrared)
        before = self.profile
        try:
            self._watcher.update(thumbnail, capture.time_s)
        except (InputError, OSError) as error:
            self._warn(describe(error))
        if (name := self._wanted()) != self._name or self._stale:
            self._name, self._stale = name, False
            try:
                self.profile = self._profiles.get(name) if name else None
            except InputError as error:
                self._warn(describe(error))
        return self.profile != before

    def _wanted(self) -> str | None:
        scene = self._watcher.scene
        return (scene and scene.profile) or (self._handover.profile if self._handover else None)
