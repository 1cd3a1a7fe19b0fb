"""From a libcamera tuning file to a Tuning, by the rules of libcamera's own loader."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from firmware_bridge.errors import InputError
from firmware_bridge.sensor.documents import member, number, read_document
from firmware_bridge.sensor.tuning import ZONES, Tuning, platform_for

_AWB_SECTIONS = ("rpi.awb", "rpi.nn.awb")
_EVEN_PRIORS = [{"lux": 0, "prior": [0, 0]}]


def read_tuning(path: Path) -> Tuning:
    return parse_tuning(read_document(path, "tuning file"), str(path))


def as_document(contents: Mapping[str, Any], source: str) -> Any:
    """What libcamera sees of a dict, which picamera2 hands to it as a JSON file."""
    try:
        return json.loads(json.dumps(dict(contents)), parse_int=str, parse_float=str)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} can't be written as JSON ({error}): use lists and numbers") from error


def sections_of(document: Any, source: str) -> list[tuple[str, Any]]:
    """Names and contents, enabled or not. Version 1 keeps them at the top, and version 2 in a list."""
    if not isinstance(document, dict):
        raise InputError(f"{source} is not a JSON object: give a libcamera tuning file")
    version = number(document, "version", 2 if "algorithms" in document else 1)
    if not version < 3:
        raise InputError(f"{source} is a tuning of version {version:g}: give one of version 1 or 2")
    groups = [document] if version < 2 else _items(document.get("algorithms"))
    return [section for group in groups if isinstance(group, dict) for section in group.items()]


def parse_tuning(document: Any, source: str) -> Tuning:
    """`document` is from `read_document` or `as_document`."""
    sections = sections_of(document, source)
    if not any(name in _AWB_SECTIONS for name, _ in sections):
        raise InputError(f"{source} has no rpi.awb section: give the tuning file of a colour camera")
    enabled = [(name, body) for name, body in sections if not _is_off(body)]
    if sum(name in _AWB_SECTIONS for name, _ in enabled) > 1:
        raise InputError(f'{source} enables two AWB sections: give one of them "enabled": false')
    found, target = dict(reversed(enabled)), document.get("target", "bcm2835")
    try:
        fields = {
            "target": target,
            "rpi.awb": _awb(found),
            "rpi.ccm": {"ccms": list(map(_ccm, _items(member(found.get("rpi.ccm"), "ccms"))))},
            "rpi.black_level": _black_level(found.get("rpi.black_level")),
        }
        if member(found.get("rpi.contrast"), "gamma_curve"):
            fields["rpi.contrast"] = {"gamma_curve": _numbers(found["rpi.contrast"], "gamma_curve")}
        if "rpi.alsc" in found:
            fields["rpi.alsc"] = _alsc(found["rpi.alsc"], ZONES[platform_for(target)])
        return msgspec.convert(fields, Tuning)
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{source} is a broken tuning file ({error}): correct or replace it") from error


def _is_off(section: Any) -> bool:
    """Only the word false turns a section off: 0 and False do not."""
    switch = member(section, "enabled")
    return switch is False or switch == "false"


def _items(node: Any) -> list[Any]:
    return node if isinstance(node, list) else []


def _numbers(node: Any, key: str) -> list[float]:
    """A value that must be there: a list of numbers, or one."""
    value = member(node, key)
    try:
        return [float(item) for item in (value if isinstance(value, list) else [value])]
    except (TypeError, ValueError):
        raise ValueError(f"{key} is missing, or holds something that is not a number") from None


def _one(node: Any, key: str) -> float:
    if len(values := _numbers(node, key)) != 1:
        raise ValueError(f"{key} must be one number")
    return values[0]


def _awb(sections: dict[str, Any]) -> dict[str, Any]:
    if not (name := next((name for name in _AWB_SECTIONS if name in sections), None)):
        return {"enabled": False, "bayes": 0}
    section, is_network = sections[name], name == "rpi.nn.awb"
    modes = member(section, "modes")
    defaults = {"sensitivity_r": 1.0, "sensitivity_b": 1.0, "transverse_pos": 0.01, "transverse_neg": 0.01}
    return {key: number(section, key, default) for key, default in defaults.items()} | {
        "bayes": number(section, "enable_nn" if is_network else "bayes", 1, int),
        "ct_curve": _rising(_numbers(section, "ct_curve")) if member(section, "ct_curve") else [],
        "priors": _EVEN_PRIORS if is_network else list(map(_prior, _items(member(section, "priors")))),
        "modes": {
            mode: {end: _one(limits, end) for end in ("lo", "hi")}
            for mode, limits in (modes.items() if isinstance(modes, dict) else ())
        },
    }


def _rising(values: list[float]) -> list[float]:
    """libcamera drops any point of the curve that is no cooler than the one before it."""
    if len(values) % 3 or len(values) < 6:
        raise ValueError("ct_curve needs two or more triples of kelvin, R/G and B/G")
    kept = values[:3]
    for at in range(3, len(values), 3):
        if values[at] > kept[-3] + 1e-6:
            kept += values[at : at + 3]
    return kept


def _prior(entry: Any) -> dict[str, Any]:
    values = _numbers(entry, "prior")
    return {"lux": _one(entry, "lux"), "prior": [0, *values] if len(values) == 1 else values}


def _alsc(section: Any, grid: tuple[int, int]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        name: [{"ct": _one(e, "ct"), "table": _numbers(e, "table")} for e in _items(member(section, name))]
        for name in ("calibrations_Cr", "calibrations_Cb")
    }
    if member(section, "corner_strength") is not None:
        fields["luminance_lut"] = _vignetting(section, grid)
    elif member(section, "luminance_lut"):
        fields["luminance_lut"] = _numbers(section, "luminance_lut")
    return fields | {
        "luminance_strength": number(section, "luminance_strength", 1.0),
        "default_ct": number(section, "default_ct", 4500.0),
        "adaptive": number(section, "n_iter", 1, int) != 0 and number(section, "lambda_bound", 0.05) != 0,
    }


def _vignetting(section: Any, grid: tuple[int, int]) -> list[float]:
    """The table that libcamera makes from `corner_strength`, after the law of the fourth power of the cosine."""
    strength, asymmetry = number(section, "corner_strength", 2.0), number(section, "asymmetry", 1.0)
    if not (1 < strength < 1e3 and 0 <= asymmetry < 1e3):
        raise ValueError("corner_strength must be above 1, and asymmetry 0 or more")
    down, across = (np.arange(cells) - (cells - 1) / 2 for cells in grid)
    squared_radii = np.add.outer(down**2, (across * asymmetry) ** 2) / (
        grid[0] * grid[1] / 4 * (1 + asymmetry**2)
    )
    table: list[float] = ((1 + (strength**0.5 - 1) * squared_radii) ** 2).ravel().tolist()
    return table


def _ccm(entry: Any) -> dict[str, Any]:
    return {"ct": _one(entry, "ct"), "ccm": _numbers(entry, "ccm")}


def _black_level(section: Any) -> dict[str, Any]:
    level = number(section, "black_level", 4096, int)
    channels = {key: number(section, key, level, int) for key in (f"black_level_{c}" for c in "rgb")}
    return {"black_level": level} | {key: own for key, own in channels.items() if own != level}
