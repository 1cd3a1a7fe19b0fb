"""Where saved state, profiles and taught scenes live."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_state_path

if TYPE_CHECKING:
    from firmware_bridge.cameras.interface import CameraIdentity

SHARED_FOLDER = Path("/var/lib/pi-awb")


def state_folder() -> Path:
    """AWB_STATE_DIR; else the installer's, which the service shares; else ~/.local/state/pi-awb."""
    if chosen := os.environ.get("AWB_STATE_DIR"):
        return Path(chosen)
    return SHARED_FOLDER if os.access(SHARED_FOLDER, os.W_OK) else user_state_path("pi-awb")


def camera_folder(camera: CameraIdentity) -> Path:
    """One camera's own folder. A simulator or a replay never shares a real camera's."""
    name = "-".join(part for part in (camera.kind, camera.model, camera.port) if part)
    return state_folder() / re.sub(r"[^\w-]+", "_", name)
