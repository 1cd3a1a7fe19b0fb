"""Which taught scene is in view, over time. No camera, no clock and no files."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from firmware_bridge.frames.sample import Thumbnail

ACCEPT = 1.0  # the distance within which a view is a taught scene
_KEEP = 1.3  # and within which the current scene stays
_MARGIN = 0.25  # by which another scene has to beat the current one

_LOOK_EVERY_S = 0.199
_ENTER_AFTER_S = 0.39  # three looks
_LEAVE_AFTER_S = 2.0  # a hand in front of the lens does not end a scene


class Scene(NamedTuple):
    name: str
    profile: str | None = None


class Match(NamedTuple):
    scene: Scene
    distance: float  # 0 for the very view that was taught


class SceneWatcher:
    """Give it every frame's thumbnail, from before any white balance; it looks at five a second.

    `matches` is a SceneStore's: every taught scene, nearest first, or None if the thumbnail shows nothing.
    """

    def __init__(self, matches: Callable[[Thumbnail], Sequence[Match] | None]) -> None:
        self._matches = matches
        self.scene: Scene | None = None
        self.reset()

    def reset(self) -> None:
        """Believe the next look at once, as after teaching or forgetting a scene."""
        self._looked_s = -math.inf
        self._challenger: Scene | None = None
        self._challenged_s: float | None = None  # since when the challenger has been the favourite
        self._doubted_s = 0.0  # since when the current scene has not
        self._fresh = True

    def update(self, thumbnail: Thumbnail, time_s: float) -> Scene | None:
        """The current scene, or None for an unknown one. A black or clipped frame changes nothing."""
        if time_s < self._looked_s:  # the camera has restarted
            self._challenged_s = None
        elif time_s - self._looked_s < _LOOK_EVERY_S:
            return self.scene
        self._looked_s = time_s
        matches = self._matches(thumbnail)
        if matches is None:
            self._challenged_s = None
        else:
            self._consider(self._favourite(matches), time_s)
        return self.scene

    def _favourite(self, matches: Sequence[Match]) -> Scene | None:
        best = matches[0] if matches and matches[0].distance <= ACCEPT else None
        current = next((match for match in matches if match.scene == self.scene), None)
        beaten = current and best and best.distance < current.distance - _MARGIN
        if current and current.distance <= _KEEP and not beaten and not self._fresh:
            return self.scene
        return best.scene if best else None

    def _consider(self, favourite: Scene | None, time_s: float) -> None:
        if self._fresh or favourite == self.scene:
            self.scene, self._challenged_s, self._fresh = favourite, None, False
            return
        if self._challenged_s is None:
            self._challenged_s = self._doubted_s = time_s
        elif favourite != self._challenger:
            self._challenged_s = time_s
        self._challenger = favourite
        confirmed = favourite and time_s - self._challenged_s >= _ENTER_AFTER_S
        if confirmed or time_s - self._doubted_s >= _LEAVE_AFTER_S:
            self.scene, self._challenged_s = favourite, None
