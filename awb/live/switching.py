"""Which profile is in force: the user's choice, a taught scene's, the day's or the night's, or the configuration's."""

from __future__ import annotations

from awb.config import Config
from awb.control.layers import Layer
from awb.control.status import Origin
from awb.live.day_night import Handover
from awb.live.profiles import Profile, Profiles, UnknownProfileError
from awb.scenes import SceneStore, SceneWatcher
from awb.stored.records import LogOnce
from firmware_bridge.cameras.interface import CameraIdentity, Capture
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.support.command import describe

_REREAD_S = 1.0  # between looks for profiles that another program has changed


class Switcher:
    def __init__(self, camera: CameraIdentity, profiles: Profiles, config: Config, night: bool) -> None:
        self.scenes = SceneStore.of_camera(camera)
        self.chosen: str | None = None
        self.problems: list[str] = []  # of profiles that are named, but missing or measured elsewhere
        self._watcher = SceneWatcher(self.scenes.matches)
        self._profiles, self._config, self._warn = profiles, config, LogOnce()
        self._handover = Handover(config.day_night, night) if config.day_night else None
        self._stamp, self._stamped_s = profiles.stamp(), 0.0
        self._exposes = False  # whether day or night has camera controls
        self._known: tuple[object, Layer] | None = None
        # What this camera can't use should fail now, not at dusk. The day's profile may hide it in [balance].
        for name in config.named_profiles.values():
            self._find(name, UnknownProfileError)
        if config.day_night:
            config.layers.decide().settings.fixed_gains(profiles.sensor)

    @property
    def scene(self) -> str | None:
        return self._watcher.scene.name if self._watcher.scene else None

    @property
    def night(self) -> bool:
        return bool(self._handover and self._handover.night)

    def refresh(self) -> None:
        """Decide anew: a scene or a profile has changed."""
        self._watcher.reset()
        self._known = None

    def watch(self, thumbnail: Thumbnail, capture: Capture, infrared: bool, brightness: float) -> None:
        """Call for every frame. A damaged file of scenes is logged, and changes nothing."""
        if self._handover:
            self._handover.update(
                capture.time_s, capture.lux, infrared, brightness if self._exposes else None
            )
        if abs(capture.time_s - self._stamped_s) >= _REREAD_S:
            self._stamp, self._stamped_s = self._profiles.stamp(), capture.time_s
        try:
            self._watcher.update(thumbnail, capture.time_s)
        except (InputError, OSError) as error:
            self._warn(describe(error))

    def layer(self) -> Layer:
        """A profile that is missing gives an empty layer, and a problem."""
        scene = self._watcher.scene
        candidates = (
            (Origin.CHOSEN_PROFILE, self.chosen),
            (Origin.SCENE, scene and scene.profile),
            (Origin.DAY_NIGHT, self._handover and self._handover.profile),
            (Origin.CONFIGURED_PROFILE, self._config.profile),
        )
        origin, name = next(((o, n) for o, n in candidates if isinstance(n, str)), (Origin.DEFAULTS, None))
        key = origin, name, self._stamp
        if not self._known or self._known[0] != key:
            self.problems = []
            found = {
                n: self._find(n) for n in dict.fromkeys([name, *self._config.named_profiles.values()]) if n
            }
            profile, rule = found.get(name or ""), self._config.day_night
            pair = [found.get(each or "") for each in ((rule.day, rule.night) if rule else ())]
            self._exposes = any(each.changes.get("controls") for each in pair if each)
            self.problems += [profile.mismatch] if profile and profile.mismatch else []
            self._known = (
                key,
                Layer(origin, profile.changes, profile.name) if profile else Layer(Origin.DEFAULTS),
            )
        return self._known[1]

    def _find(self, name: str, tolerated: type[InputError] = InputError) -> Profile | None:
        try:
            return self._profiles.get(name)
        except tolerated as error:
            self.problems.append(describe(error))
            return None
