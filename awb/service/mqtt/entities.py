"""What Home Assistant is told: which entities there are, and their values."""

from __future__ import annotations

from awb import __version__
from awb.control.status import Origin, Source, State, Status
from awb.service.commands import Json

NO_PROFILE = "(automatic)"
_KELVIN = (1500, 20000)
_MEASUREMENT = {"state_class": "measurement"}


def entities(profiles: list[str], has_kelvin: bool) -> dict[tuple[str, str], Json]:
    """By component and key. The key names the value in `values`, and the topic that takes its commands."""
    of_kelvin: dict[tuple[str, str], Json] = {
        ("sensor", "kelvin"): {"name": "Colour temperature", "unit_of_measurement": "K"} | _MEASUREMENT,
        ("sensor", "tint"): {"name": "Tint", "unit_of_measurement": "Duv"} | _MEASUREMENT,
        ("number", "kelvin"): {
            "name": "Fixed temperature",
            "unit_of_measurement": "K",
            "min": _KELVIN[0],
            "max": _KELVIN[1],
            "mode": "box",
        },
    }
    return (of_kelvin if has_kelvin else {}) | {
        ("sensor", "lux"): {"name": "Light level", "device_class": "illuminance", "unit_of_measurement": "lx"}
        | _MEASUREMENT,
        ("sensor", "brightness"): {"name": "Brightness", "unit_of_measurement": "%"} | _MEASUREMENT,
        ("sensor", "confidence"): {"name": "Confidence", "unit_of_measurement": "%"} | _MEASUREMENT,
        ("sensor", "state"): {"name": "State", "device_class": "enum", "options": list(State)},
        ("sensor", "scene"): {"name": "Scene"},
        ("switch", "lock"): {"name": "Lock"},
        ("select", "profile"): {"name": "Profile", "options": list(dict.fromkeys([NO_PROFILE, *profiles]))},
    }


def announcement(component: str, key: str, topic: str, node: str, name: str, sensor: str) -> Json:
    """What every entity's discovery message has."""
    device = {
        "identifiers": [node],
        "name": name,
        "manufacturer": "pi-awb",
        "model": sensor,
        "sw_version": __version__,
    }
    return {
        "unique_id": f"{node}_{component}_{key}",
        "device": device,
        "availability_topic": f"{topic}/availability",
        "state_topic": f"{topic}/state",
        "value_template": f"{{{{ value_json.{key} }}}}",
    } | ({} if component == "sensor" else {"command_topic": f"{topic}/{key}/set"})


def values(status: Status) -> Json:
    """Rounded, so that noise fills no database."""
    is_automatic = status.source in (Source.TRACKER, Source.PATCH) or status.layer in (
        Origin.SCENE,
        Origin.DAY_NIGHT,
    )
    kelvin, brightness = status.temperature_k, status.brightness
    return {
        "kelvin": kelvin and min(max(round(kelvin), _KELVIN[0]), _KELVIN[1]),
        "tint": status.tint and round(status.tint, 4),
        "lux": status.lux,
        "brightness": brightness and round(100 * brightness, 1),
        "confidence": round(100 * status.confidence),
        "state": status.state,
        "scene": status.scene,
        "lock": "OFF" if is_automatic else "ON",
        "profile": status.profile or NO_PROFILE,
    }
