"""What users ask of a running white balance: settings, holds and profiles."""

from __future__ import annotations

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from msgspec.structs import replace

from awb.config import Config
from awb.control.controller import Basis, Controller
from awb.control.layers import FIXED, NO_HOLD, Layer, Layers
from awb.control.settings import Settings
from awb.control.status import Origin, Source, Status
from awb.live.kept_choices import ChoiceKeeper
from awb.live.profiles import Profiles, restore_profile, users_of
from awb.live.switching import Switcher
from awb.stored.names import name_key, replaced_in_words
from awb.stored.records import LogOnce
from firmware_bridge.cameras.interface import CameraIdentity
from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError


class Steering(ABC):
    """Its methods may be called from any thread, and none of them waits for an estimate."""

    def __init__(
        self,
        camera: CameraIdentity,
        config: Config,
        controller: Controller,
        *,
        night: bool,
        keep_choices: bool,
        check_controls: Callable[[Mapping[str, Any]], None],
    ) -> None:
        self._check_controls = check_controls
        self.config, self.sensor = config, controller.estimator.sensor
        self.profiles = Profiles(camera, self.sensor, config.profiles, check_controls)
        self._controller, self._kind = controller, camera.kind
        self._lock, self._warn = threading.RLock(), LogOnce()
        self._switcher = Switcher(camera, self.profiles, config, night)
        self.scenes = self._switcher.scenes
        self._choices = ChoiceKeeper(camera, self.sensor, config) if keep_choices else None
        controller.apply(self._first_layers())
        check_controls(controller.settings.controls)
        self._options_hold = replace(controller.layers.hold, gains=None)
        if self._choices:
            self._restore(self._choices)

    @property
    @abstractmethod
    def status(self) -> Status: ...

    @property
    @abstractmethod
    def _has_stopped(self) -> bool: ...

    @abstractmethod
    def _take_effect(self) -> None:
        """Send the gains, and publish the status."""

    @property
    def settings(self) -> Settings:
        return self._controller.settings

    @property
    def problems(self) -> list[str]:
        """With profiles. The status's advice has them too."""
        return self._switcher.problems

    def configure(self, **changes: Any) -> Status:
        """Change some Settings, such as `preset="cloudy"` or `region=(0, 0.5, 1, 0.5)`."""
        with self._commanding() as layers:
            self._check_controls((layers := layers.changed(changes)).user.settings.get("controls", {}))
            self._controller.apply(layers)
        return self.status

    def lock(self) -> Status:
        """Keep the present gains until `unlock`; or the first that are measured, if there are none yet."""
        with self._commanding():
            self._controller.lock()
        return self.status

    def unlock(self) -> Status:
        """End the user's hold and chosen profile, gliding from the held gains. Their other settings stay."""
        with self._commanding() as layers:
            self._switcher.chosen = None
            self._controller.apply(layers.unlocked().with_profile(self._switcher.layer()))
        return self.status

    def reset(self) -> Status:
        """Forget every change since the start: back to the configuration and the options."""
        with self._commanding() as layers:
            self._controller.apply(replace(self._first_layers(), configuration=layers.configuration))
        return self.status

    def set_gains(self, red: float, blue: float) -> Status:
        return self.configure(gains=Gains.checked((red, blue)))

    def set_temperature(self, temperature_k: float, tint: float = 0.0) -> Status:
        return self.configure(temperature_k=temperature_k, tint=tint)

    def use_profile(self, name: str) -> Status:
        """Until `unlock`."""
        with self._commanding() as layers:
            self._controller.apply(self._choosing(layers, name))
        return self.status

    def save_profile(self, name: str, settings: Settings | None = None) -> str:
        """Save `settings` under a name; by default, the present colour. Replacing another is logged."""
        name, replaced = self.store_profile(name, settings)
        if replaced:
            logging.getLogger("awb").warning("%s", replaced_in_words(name))
        return name

    def store_profile(self, name: str, settings: Settings | None = None) -> tuple[str, bool]:
        """As `save_profile`, but returns whether it replaced another."""
        if settings is None:
            if self._controller.basis is Basis.NOTHING:
                raise InputError("there is no colour to save yet: wait until the white balance has settled")
            light = Layer(Origin.USER, self.settings.changes).only(FIXED)
            settings = Settings(**light or {"gains": self.status.gains})
        outcome = self.profiles.save(name, settings)
        self._refresh()
        return outcome

    def delete_profile(self, name: str) -> None:
        """Refused while the configuration or a scene uses it."""
        self.profiles.delete(name, users_of(name, self._kind, [self.config]))
        if name_key(name) == name_key(self._switcher.chosen or ""):
            self._switcher.chosen = None
        self._refresh()

    def restore_profile(self, name: str) -> None:
        restore_profile(name, self._kind)
        self._refresh()

    def on_override(self, gains: Gains | None) -> None:
        if not self._has_stopped:
            self._hold(Source.APPLICATION, gains)

    def on_awb_mode(self, kelvin_range: tuple[float, float] | None) -> None:
        if self.sensor.locus and not self._has_stopped:  # libcamera's grey world has no modes either
            layer = Layer(Origin.APPLICATION, {"kelvin_range": kelvin_range} if kelvin_range else {})
            with self._commanding() as layers:
                self._controller.apply(replace(layers, awb_mode=layer))

    def _first_layers(self) -> Layers:
        self._switcher.chosen = None
        layers = self.config.layers.with_profile(self._switcher.layer())
        if self.config.chosen:
            layers = self._choosing(layers, self.config.chosen)
        return layers.changed(self.config.said)

    def _choosing(self, layers: Layers, name: str) -> Layers:
        self._switcher.chosen = self.profiles.get(name).name
        return layers.with_profile(self._switcher.layer(), just_chosen=True)

    def _restore(self, keeper: ChoiceKeeper) -> None:
        kept, layers = keeper.kept, self._controller.layers
        self._switcher.chosen = self._switcher.chosen or kept.profile
        user = replace(layers.user, settings=kept.settings | layers.user.settings)
        layers = replace(layers, user=user, hold=layers.hold if kept.hold == NO_HOLD else kept.hold)
        try:
            self._check_controls(user.settings.get("controls", {}))
            self._controller.apply(layers.with_profile(self._switcher.layer()))
        except InputError as error:
            self._warn(f"starting without the changes that were made before: {error}")
        if kept.locked and self.settings.mode == "lock":
            self._controller.resume(kept.locked, None, 0)

    def _hold(self, source: Source, gains: Gains | None) -> Status:
        with self._commanding() as layers:
            self._controller.apply(layers.holding(source, gains))
        return self.status

    def _refresh(self) -> None:
        with suppress(InputError), self._commanding():  # profiles can be saved after the end, too
            self._switcher.refresh()
            self._follow_profile()

    def _follow_profile(self) -> None:
        layers = self._controller.layers
        if (wanted := layers.with_profile(self._switcher.layer())) != layers:
            self._controller.apply(wanted)

    @contextmanager
    def _commanding(self) -> Iterator[Layers]:
        """Every change goes through here: to the camera, into the status, and for a service on to the disk."""
        with self._lock:
            if self._has_stopped:
                raise InputError("this white balance has stopped: attach a new one")
            yield self._controller.layers
            self._take_effect()
        self._keep_choices()

    def _keep_choices(self) -> None:
        if self._choices:
            self._choices.note(lambda: (self._controller.layers, self._switcher.chosen), self._options_hold)
