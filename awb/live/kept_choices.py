"""What the user told a service while it ran, kept through restarts."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from awb.config import Config
from awb.control.layers import FIXED, NO_HOLD, Layer, Layers
from awb.control.settings import Changes
from awb.control.status import Origin, Source
from awb.stored.calibration import CalibratedFile, CalibratedRecord
from firmware_bridge.cameras.interface import CameraIdentity
from firmware_bridge.colour import Gains
from firmware_bridge.sensor import Sensor


class Choices(CalibratedRecord, frozen=True, kw_only=True):
    format_version: int = 1
    settings: Changes = msgspec.field(default_factory=dict)
    hold: Layer = NO_HOLD
    profile: str | None = None
    locked: Gains | None = None  # for the next run in the mode "lock"
    # As the configuration stood, to tell what has been edited since.
    balance: Changes = msgspec.field(default_factory=dict)
    configured_profile: str | None = None

    def __post_init__(self) -> None:
        Layers(user=Layer(Origin.USER, self.settings), hold=self.hold).decide()
        for gains in filter(None, (self.locked, self.hold.gains)):
            Gains.checked(gains)


class ChoiceKeeper:
    """Options are not kept, since each start gives its own."""

    def __init__(self, camera: CameraIdentity, sensor: Sensor, config: Config) -> None:
        self._file, self._config = CalibratedFile(camera, sensor, "choices", Choices), config
        self._nothing = Choices(
            calibration=self._file.calibration, balance=config.balance, configured_profile=config.profile
        )
        self._saving = threading.Lock()
        self._saved = kept = self._file.load() or self._nothing

        edits = _differences(config.balance, kept.balance)
        newer = edits | config.said
        names_profile = bool(config.chosen) or config.profile != kept.configured_profile
        names_light = newer.keys() & FIXED or newer.get("grey") or newer.get("mode") in ("auto", "once")
        ends_hold = names_profile or names_light or (newer.get("mode") == "lock" and not kept.locked)
        settings = Layer(Origin.USER, kept.settings).without(newer)
        if any(map(edits.get, FIXED)) or config.profile not in (None, kept.configured_profile):
            # A patch, or the Auto that overruled the former light, would overrule this one too.
            settings = settings.without(["grey", "mode"] if kept.settings.get("mode") == "auto" else ["grey"])
        self.kept = replace(
            kept,
            settings=settings.settings,
            hold=NO_HOLD if ends_hold else kept.hold,
            profile=None if names_profile or edits.keys() & {*FIXED, "grey"} else kept.profile,
        )

    def start_again(self, camera: CameraIdentity, sensor: Sensor) -> None:
        """For another calibration of the same camera, which the choices are carried over to."""
        self._file = CalibratedFile(camera, sensor, "choices", Choices)
        self._nothing = replace(self._nothing, calibration=self._file.calibration)

    def note(self, current: Callable[[], tuple[Layers, str | None]], from_options: Layer) -> None:
        """Call after any change. `current` gives the layers and the chosen profile, and is asked in turn."""
        with self._saving:
            layers, chosen = current()
            decision = layers.decide()
            is_option = replace(layers.hold, gains=None) == from_options
            choices = replace(
                self._nothing,
                settings=_differences(layers.user.settings, self._config.said, removed=False),
                hold=NO_HOLD if is_option else layers.hold,
                profile=None if chosen == self._config.chosen else chosen,
                locked=decision.layer.gains if decision.source is Source.LOCK else None,
            )
            if choices != self._saved and self._file.save(choices):
                self._saved = choices


def _differences(new: Mapping[str, Any], old: Mapping[str, Any], *, removed: bool = True) -> Changes:
    gone = dict.fromkeys(old.keys() - new.keys()) if removed else {}
    news = {key: value for key, value in new.items() if (key, value) not in old.items()}
    if "controls" in news:
        news["controls"] = _differences(new["controls"], old.get("controls", {}), removed=False)
    return gone | news
