"""Scene recognition: which taught scene is in view, what kind of picture this is, and which are like it."""

from awb.scenes.store import SceneStore
from awb.scenes.watcher import Match, Scene, SceneWatcher

__all__ = ["Match", "Scene", "SceneStore", "SceneWatcher"]
