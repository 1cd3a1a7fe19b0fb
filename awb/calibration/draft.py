"""A tuning that is being mended.

Every measurement is applied in one way: as a correction that holds in full under its own lamp, and fades out
towards the lamps that were measured before. So a later lamp spoils nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from awb import __version__
from awb.calibration.documents import Document, document_of, encoded
from awb.calibration.record import KEY, Part, Record, Step, record_in
from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import temperature_of
from firmware_bridge.sensor.shading import Framing, shading_gains
from firmware_bridge.sensor.tuning import ZONES, Tuning
from firmware_bridge.sensor.tuning_file import as_document, parse_tuning, sections_of

MAX_GAIN = 7.9  # of a Pi 5's shading, in any channel; a Pi 4 has twice that

# A lamp this near to an earlier one takes its place. Lamps of about one colour can need quite different matrices.
_SAME_MIREDS = {"shading": 15, "white": 25, "matrix": 3}
_LAMPS_REACH_MIREDS = 60
_COLOUR_TABLES = {"calibrations_Cr": 0, "calibrations_Cb": 2}
_BY_TEMPERATURE: tuple[tuple[Part, str, str], ...] = (
    ("shading", "rpi.alsc", "calibrations_Cr"),
    ("shading", "rpi.alsc", "calibrations_Cb"),
    ("matrix", "rpi.ccm", "ccms"),
)


class Draft:
    """Its methods change nothing: each returns a new draft."""

    def __init__(self, document: Document, name: str, source: str) -> None:
        self.document, self.name, self.source = document, name, source
        self.record = record_in(document, source) or Record(sensor=_plain(name), started_from=_plain(source))

    @classmethod
    def of(cls, sensor: Sensor) -> Draft:
        path = Path(sensor.source)
        return cls(document_of(sensor), sensor.name, str(path.resolve()) if path.is_file() else sensor.source)

    @cached_property
    def tuning(self) -> Tuning:
        return parse_tuning(as_document(self.document, self.source), self.source)

    @cached_property
    def sensor(self) -> Sensor:
        return Sensor.tuned(self.name, self.tuning, self.source)

    @property
    def is_from_profile(self) -> bool:
        """Whether it began as a built-in profile, for want of libcamera's own file."""
        return self.record.started_from.startswith("built-in profile")

    def continues(self, other: Draft) -> bool:
        """Whether this is `other`, perhaps with later calibrations."""
        own, earlier = self.record, other.record
        return own.started_from == earlier.started_from and own.steps[: len(earlier.steps)] == earlier.steps

    def encoded(self) -> bytes:
        return encoded(self.document, ZONES[self.tuning.platform][1])

    def temperature_under(self, light: Illuminant) -> float:
        """By which libcamera chooses tables and matrices, once that light is balanced."""
        return temperature_of(light.gains, self.tuning)

    def tables_at(self, temperature_k: float) -> Floats:
        """(3, rows, columns): red against green, brightness at full strength, and blue against green."""
        alsc = replace(self.tuning.alsc, luminance_strength=1.0)
        gains = shading_gains(alsc, ZONES[self.tuning.platform], temperature_k, Framing()).astype(float)
        red, green, blue = gains.clip(1e-3).transpose(2, 0, 1)
        return np.array([red / green, green, blue / green])

    def with_shading(self, tables: Floats, temperature_k: float, strength: float) -> Draft:
        """`tables` are as from `tables_at`. Adaptive shading goes off: it would bend what has been measured."""
        kelvins, shares = self._reach(
            "shading", temperature_k, [t.ct for t in self.tuning.alsc.calibrations_Cr]
        )
        change = tables / self.tables_at(temperature_k)
        mended = np.array(
            [self.tables_at(k) * change**share for k, share in zip(kelvins, shares, strict=True)]
        )
        mended /= mended.min(axis=(2, 3), keepdims=True)
        section: dict[str, Any] = {
            key: [
                {"ct": k, "table": _listed(table[channel])} for k, table in zip(kelvins, mended, strict=True)
            ]
            for key, channel in _COLOUR_TABLES.items()
        }
        brightness = np.minimum(tables[1], MAX_GAIN / mended[:, ::2].max(axis=(0, 1))).clip(1)
        section |= {"luminance_lut": _listed(brightness), "luminance_strength": strength, "n_iter": 0}
        draft = self._measured("shading", temperature_k)
        draft._section("rpi.alsc").update(section)
        draft._section("rpi.alsc").pop("corner_strength", None)  # it would outrank the table
        return draft

    def with_matrix(self, matrix: Floats, temperature_k: float, *, is_daylight: bool = False) -> Draft:
        """Only daylight tells of other lights. A lamp's own spectrum shapes its matrix, which so holds only nearby."""
        mireds = 1e6 / temperature_k + np.array([] if is_daylight else [-1, 1]) * _LAMPS_REACH_MIREDS
        present, ends = [entry.ct for entry in self.tuning.ccm.ccms], (1e6 / mireds.clip(20)).round().tolist()
        kelvins, shares = self._reach("matrix", temperature_k, present, ends)
        change = matrix - self.sensor.to_srgb(temperature_k)
        draft = self._measured("matrix", temperature_k)
        draft._section("rpi.ccm")["ccms"] = [
            {"ct": kelvin, "ccm": _listed(self.sensor.to_srgb(kelvin) + share * change)}
            for kelvin, share in zip(kelvins, shares, strict=True)
        ]
        return draft

    def with_white(self, seen: Illuminant, temperature_k: float, tint: float) -> Draft:
        """This unit sees the light of that kelvin and tint as `seen`, so the curve of whites moves."""
        change = np.divide(self.sensor.illuminant_at(temperature_k, tint).gains, seen.gains)
        draft = self.with_whites_scaled(change, "white", temperature_k)._measured("white", temperature_k)
        # The same lamps now give other temperatures, and what was measured under them must follow.
        shift = 1e6 / draft.temperature_under(seen) - 1e6 / self.temperature_under(seen)

        def moved(kelvins: Sequence[float]) -> list[int]:
            mireds = 1e6 / np.array(kelvins) + shift * self._shares("white", temperature_k, np.array(kelvins))
            steps = np.arange(len(kelvins))  # libcamera needs them to rise
            return list(
                (np.maximum.accumulate((1e6 / mireds.clip(20)).round() - steps) + steps).astype(int).tolist()
            )

        lamps = dict(draft.record.lamps)
        for part, name, key in _BY_TEMPERATURE:
            if measured := self.record.lamps.get(part):
                lamps[part], entries = tuple(moved(measured)), draft._section(name).get(key, [])
                for entry, kelvin in zip(entries, moved([entry["ct"] for entry in entries]), strict=True):
                    entry["ct"] = kelvin
        return draft._copy(lamps=lamps)

    def with_whites_scaled(self, red_and_blue: Floats, part: Part, temperature_k: float) -> Draft:
        """For a measurement of `part` at that temperature."""
        draft = self._copy()
        for section in draft._curves():
            curve = np.reshape(section["ct_curve"], (-1, 3)).astype(float)
            curve[:, 1:] *= red_and_blue ** self._shares(part, temperature_k, curve[:, 0])[:, None]
            section["ct_curve"] = _listed(curve)
        return draft

    def without_lamps(self, part: Part) -> Draft:
        return self._copy(lamps=self.record.lamps | {part: ()})

    def with_step(self, step: Step) -> Draft:
        step = replace(step, time=datetime.now(UTC).isoformat(timespec="seconds"), version=__version__)
        return self._copy(steps=(*self.record.steps, replace(step, files=tuple(map(_plain, step.files)))))

    def _copy(self, **changes: Any) -> Draft:
        copy = msgspec.json.encode(self.document | {KEY: replace(self.record, **changes)})
        return Draft(msgspec.json.decode(copy), self.name, self.source)

    def _measured(self, part: Part, temperature_k: float) -> Draft:
        lamps = tuple(sorted([*self._other_lamps(part, temperature_k), round(temperature_k)]))
        return self._copy(lamps=self.record.lamps | {part: lamps})

    def _other_lamps(self, part: Part, temperature_k: float) -> list[float]:
        lamps = self.record.lamps.get(part, ())
        return [lamp for lamp in lamps if abs(1e6 / lamp - 1e6 / temperature_k) > _SAME_MIREDS[part]]

    def _shares(
        self, part: Part, temperature_k: float, kelvins: Floats, ends: Sequence[float] = ()
    ) -> Floats:
        """How much of a correction each temperature takes: none at an earlier lamp or at one of the `ends`."""
        lamps = np.sort([*self._other_lamps(part, temperature_k), *ends, temperature_k])
        return np.asarray(np.interp(kelvins, lamps, lamps == temperature_k))

    def _reach(
        self, part: Part, temperature_k: float, present: list[float], ends: Sequence[float] = ()
    ) -> tuple[list[int], Floats]:
        """The temperatures to write entries for, and their shares."""
        others = self._other_lamps(part, temperature_k)
        replaced = set(self.record.lamps.get(part, ())) - set(others)
        kept = {max(round(kelvin), 1) for kelvin in (*present, *others, *ends) if kelvin not in replaced}
        kelvins = sorted(kept | {round(temperature_k)})
        return kelvins, self._shares(part, round(temperature_k), np.array(kelvins), ends)

    def _section(self, name: str) -> dict[str, Any]:
        """The one that libcamera uses, which is made if there is none."""
        for found, body in sections_of(self.document, self.source):
            if found == name and isinstance(body, dict) and body.get("enabled") is not False:
                return body
        self.document["algorithms"].append({name: {}})
        return self._section(name)

    def _curves(self) -> list[dict[str, Any]]:
        """The network's section too, in case the user turns to it later."""
        bodies = (body for name, body in sections_of(self.document, self.source) if name.endswith(".awb"))
        return [body for body in bodies if isinstance(body, dict) and body.get("ct_curve")]


def _plain(name: str) -> str:
    """A file's name can hold characters that would make libcamera's parser refuse the whole tuning."""
    return "".join(character if character.isprintable() else "?" for character in name)


def _listed(values: Floats) -> list[float]:
    return list(values.round(4).ravel().tolist())
