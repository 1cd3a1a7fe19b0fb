"""Whole tuning files, with every section that libcamera reads, as plain JSON."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import msgspec

from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.documents import number, read_document
from firmware_bridge.sensor.shading import as_grid, resample
from firmware_bridge.sensor.tuning import ZONES, Tuning
from firmware_bridge.sensor.tuning_file import sections_of

Document = dict[str, Any]

_LITERAL = re.compile(r"true|false|null|-?(0|[1-9]\d{0,29})(\.\d+)?([eE][-+]?\d\d?)?", re.ASCII)
_NUMBERS = re.compile(r"\[\n( *)((?:[-\d.e+]+,?\n *)+)\]")
_METERING_ZONES = {"vc4": 15, "pisp": 225}


def document_of(sensor: Sensor) -> Document:
    """The tuning that a sensor came from, in libcamera's second schema."""
    if sensor.tuning is None:
        raise InputError(f"{sensor.name} has no libcamera tuning to mend: add --sensor or --tuning")
    if not Path(sensor.source).is_file():
        return _from_profile(sensor.tuning)
    document: Document = _typed(read_document(Path(sensor.source), "tuning file"))
    if number(document, "version", 2 if "algorithms" in document else 1) >= 2:
        return {"version": 2.0} | document
    return _listed(
        {name: body for name, body in sections_of(document, "") if isinstance(body, dict)}, sensor.tuning
    )


def encoded(document: Document, columns: int) -> bytes:
    """With lists of numbers in rows, so that a table looks like the picture that it acts on."""

    def in_rows(found: re.Match[str]) -> str:
        values = found[2].split()
        rows = [" ".join(values[start : start + columns]) for start in range(0, len(values), columns)]
        return "[" + f"\n{found[1]}".join(rows if len(rows) == 1 else ["", *rows]) + "]"

    return _NUMBERS.sub(in_rows, msgspec.json.format(msgspec.json.encode(document)).decode()).encode() + b"\n"


def _typed(node: Any) -> Any:
    """libcamera reads every value as text, but other programs read the file as JSON."""
    if isinstance(node, dict):
        return {key: _typed(value) for key, value in node.items()}
    if isinstance(node, list):
        return list(map(_typed, node))
    return msgspec.json.decode(node) if _LITERAL.fullmatch(node) else node


def _listed(sections: dict[str, Any], tuning: Tuning) -> Document:
    algorithms = [{name: body} for name, body in sections.items()]
    return {"version": 2.0, "target": tuning.target, "algorithms": algorithms}


def _from_profile(tuning: Tuning) -> Document:
    """A built-in profile has only colour. A camera also needs auto exposure, so it gets a plain one."""

    def fine(table: list[float]) -> list[float]:
        return list(resample(as_grid(tuple(table)), ZONES[tuning.platform]).round(4).ravel().tolist())

    own = msgspec.json.decode(msgspec.json.encode(tuning))
    alsc = own.get("rpi.alsc", {})
    for entry in alsc.get("calibrations_Cr", []) + alsc.get("calibrations_Cb", []):
        entry["table"] = fine(entry["table"])
    if "luminance_lut" in alsc:
        alsc["luminance_lut"] = fine(alsc["luminance_lut"])
    brightest = {"bound": "LOWER", "q_lo": 0.98, "q_hi": 1.0, "y_target": [0, 0.45, 1000, 0.45]}
    exposure = {
        "metering_modes": {"centre-weighted": {"weights": [1] * _METERING_ZONES[tuning.platform]}},
        "exposure_modes": {"normal": {"shutter": [100, 10000, 33000, 66000], "gain": [1.0, 2.0, 4.0, 8.0]}},
        "constraint_modes": {"normal": [brightest]},
        "y_target": [0, 0.17, 1000, 0.17],
    }
    sections = {
        "rpi.black_level": own.get("rpi.black_level") or {"black_level": tuning.black.black_level},
        "rpi.awb": own["rpi.awb"],
        "rpi.agc": exposure,
        "rpi.alsc": alsc,
        "rpi.contrast": own.get("rpi.contrast"),
        "rpi.ccm": own.get("rpi.ccm"),
    }
    return _listed({name: body for name, body in sections.items() if body}, tuning)
