"""Who sets the colour: layers of settings, merged key by key, and the one source that they leave."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from awb.control.settings import FIXED_LIGHTS, Changes, Settings, checked_changes
from awb.control.status import Origin, Source
from firmware_bridge.colour import Gains

FIXED = (*FIXED_LIGHTS, "tint")
LIGHTS = (*FIXED, "grey")
_LOCKING = ("once", "lock")


class Layer(msgspec.Struct, frozen=True, omit_defaults=True):
    origin: Origin
    settings: Changes = {}
    name: str | None = None  # of a profile
    source: Source | None = None  # a hold that no setting expresses
    gains: Gains | None = None  # what its lock holds, once that is known

    @property
    def fixed_lights(self) -> set[str]:
        return set(filter(self.settings.get, FIXED_LIGHTS))

    def only(self, keys: Collection[str]) -> Changes:
        return {key: value for key, value in self.settings.items() if key in keys}

    def without(self, keys: Collection[str]) -> Layer:
        return replace(self, settings=self.only(self.settings.keys() - keys))


NO_HOLD = Layer(Origin.USER)


class Decision(NamedTuple):
    settings: Settings
    source: Source
    layer: Layer  # that chose the source
    profile: str | None  # unless higher layers leave nothing of it


class Layers(msgspec.Struct, frozen=True):
    """From the lowest to the highest. The user's hold lies over their other settings, so ending it loses none.

    >>> said = Layers(Layer(Origin.CONFIGURATION, {"warmth": 0.5})).changed({"preset": "cloudy"})
    >>> print(said.decide().source, said.unlocked().decide().settings.changes)
    fixed {'warmth': 0.5}
    """

    configuration: Layer = Layer(Origin.CONFIGURATION)
    profile: Layer = Layer(Origin.DEFAULTS)
    user: Layer = Layer(Origin.USER)
    awb_mode: Layer = Layer(Origin.APPLICATION)
    hold: Layer = NO_HOLD

    def decide(self) -> Decision:
        """Raises InputError for settings that can't be."""
        owners: dict[str, Layer] = {}
        for layer in asdict(self).values():
            ended = _ended_by(layer, owners)
            owners = {key: owner for key, owner in owners.items() if key not in ended}
            owners |= dict.fromkeys(layer.settings, layer)
        values = {key: owner.settings[key] for key, owner in owners.items()}
        settings = Settings(**values | _controls(*(layer.settings for layer in asdict(self).values())))
        if self.hold.source:
            source, layer = self.hold.source, self.hold
        elif fixed := next((key for key in FIXED_LIGHTS if getattr(settings, key)), None):
            source, layer = Source.FIXED, owners[fixed]
        elif settings.mode in _LOCKING:
            source, layer = Source.LOCK, owners["mode"]
        elif settings.grey:
            source, layer = Source.PATCH, owners["grey"]
        else:
            source, layer = (
                Source.TRACKER,
                self.awb_mode if self.awb_mode.settings else owners.get("mode", Layer(Origin.DEFAULTS)),
            )
        origins = [owner.origin for owner in owners.values()]
        counts = (
            not self.profile.settings or "controls" in self.profile.settings or self.profile.origin in origins
        )
        return Decision(settings, source, layer, self.profile.name if counts else None)

    def changed(self, values: Mapping[str, Any]) -> Layers:
        """The user's newest word. A mode, or a way to give the light, ends their hold; other settings leave it."""
        changes = checked_changes(values)
        changes |= _controls(self.user.settings, changes) if changes.get("controls") else {}
        if "tint" in changes and not changes.keys() & FIXED_LIGHTS:
            kelvin = self.decide().settings.temperature_k
            changes |= {"temperature_k": kelvin} if kelvin else {}
        said, mode = Layer(Origin.USER, changes), changes.get("mode")
        Settings(**changes)
        held = (*FIXED, "mode") if mode in _LOCKING else FIXED
        layers = replace(self, user=replace(said, settings=self.user.settings | said.without(held).settings))
        if changes.get("grey"):  # a lower layer's lock measures it anew
            lower = {name: replace(getattr(self, name), gains=None) for name in ("configuration", "profile")}
            layers = replace(layers, **lower)
        if said.fixed_lights or mode in _LOCKING:
            return replace(
                layers, hold=replace(said, settings=said.only(held if said.fixed_lights else ["mode"]))
            )
        if mode or changes.get("grey") or changes.keys() & self.hold.fixed_lights:
            return replace(layers, hold=NO_HOLD)
        return layers

    def holding(self, source: Source, gains: Gains | None = None) -> Layers:
        """A lock without gains takes the present ones, or the first that are measured."""
        origin = Origin.APPLICATION if source is Source.APPLICATION else Origin.USER
        settings = {"gains": gains} if source is Source.CARD else {}
        return replace(self, hold=Layer(origin, settings, source=source, gains=gains))

    def unlocked(self) -> Layers:
        return replace(self, awb_mode=Layer(Origin.APPLICATION), hold=NO_HOLD)

    def with_profile(self, profile: Layer, *, just_chosen: bool = False) -> Layers:
        """A profile that the user chooses is their newest word, so its light takes the place of their hold."""
        layers = self if replace(self.profile, gains=None) == profile else replace(self, profile=profile)
        if not (just_chosen or self.hold.origin is Origin.CHOSEN_PROFILE):
            return layers
        locks = profile.settings.get("mode") in _LOCKING
        light = Layer(Origin.CHOSEN_PROFILE, profile.only((*LIGHTS, "mode") if locks else LIGHTS))
        if profile.origin is not light.origin:
            return replace(layers, hold=NO_HOLD)
        return layers if replace(self.hold, gains=None) == light else replace(layers, hold=light)

    def locked_at(self, layer: Layer, gains: Gains) -> Layers:
        """The layer that asked for a lock keeps its gains, so they return when a higher one lets go."""
        (name,) = (name for name, own in asdict(self).items() if own is layer)
        return replace(self, **{name: replace(layer, gains=gains)})


def _controls(*layers: Changes) -> Changes:
    """Camera controls merge one by one."""
    merged = {name: value for layer in layers for name, value in layer.get("controls", {}).items()}
    return {"controls": merged} if merged else {}


def _ended_by(layer: Layer, owners: Mapping[str, Layer]) -> Collection[str]:
    """The colour has one source, so a layer that names one ends what lower layers say of the light."""
    mode = layer.settings.get("mode")
    if layer.fixed_lights or layer.settings.get("grey"):
        return LIGHTS
    if layer.source or mode in _LOCKING or (layer.origin is Origin.APPLICATION and layer.settings):
        return FIXED
    if layer.name and layer.settings.get("infrared"):  # the day's light says nothing of an infrared lamp
        return LIGHTS
    if mode == "auto":  # switching profiles is automatic too
        return [
            key
            for key in FIXED
            if key in owners and owners[key].origin not in (Origin.DAY_NIGHT, Origin.SCENE)
        ]
    return ()
