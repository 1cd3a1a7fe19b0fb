"""Users' spectra: a table with a column of wavelengths, and a column for each curve."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from firmware_bridge.errors import InputError
from firmware_bridge.simulator.spectra import Spectra
from training.tables import Table, column_key, read_table

_LIMITS_NM = (100, 3000)
_VISIBLE_NM = (420, 680)  # the least that a table must span
_MAX_WAVELENGTHS = 10_000
_NOISE = 0.05  # of a curve's peak: how far below zero a measurement may dip
_CHANNELS = {"r": 0, "red": 0, "g": 1, "green": 1, "b": 2, "blue": 2}


def read_spectra(path: Path) -> Spectra:
    """Lights or reflectances, at any scale. Rows may come in any order."""
    table = read_table(path, _is_header, "table of spectra", "wavelength_nm,first,second")
    if len(table.rows) > _MAX_WAVELENGTHS:
        raise InputError(f"{path} is over the limit of {_MAX_WAVELENGTHS:,} wavelengths: resample it")
    first = next(index for index, title in enumerate(table.header) if _is_wavelength(column_key(title)))
    columns = [index for index in range(len(table.header)) if index != first and _holds_numbers(table, index)]
    if not columns:
        raise InputError(f"{path} has no column of numbers beside the wavelengths: add one for each curve")
    lines: dict[float, int] = {}
    for row in table.rows:
        wavelength = table.number(row, first)
        if not _LIMITS_NM[0] <= wavelength <= _LIMITS_NM[1]:
            raise table.problem(
                row, f"{wavelength:g} is no wavelength of light: give nanometres, such as 550"
            )
        if lines.setdefault(wavelength, row.line) != row.line:
            raise table.problem(
                row, f"{wavelength:g} nm is a duplicate of line {lines[wavelength]}: remove one"
            )
    if min(lines) > _VISIBLE_NM[0] or max(lines) < _VISIBLE_NM[1]:
        raise InputError(f"{path} spans only {min(lines):g} to {max(lines):g} nm: give at least 420 to 680")

    curves = np.array([[table.number(row, column) for row in table.rows] for column in columns])
    names = tuple(table.header[column] for column in columns)
    for name, curve in zip(names, curves, strict=True):
        if curve.max() <= 0 or curve.min() < -_NOISE * curve.max():
            raise table.problem(table.rows[curve.argmin()], f"{name} is not positive: correct or remove it")
    order = np.argsort(list(lines))
    return Spectra(np.array(sorted(lines)), names, np.maximum(curves[:, order], 0))


def read_sensor_curves(path: Path) -> Spectra:
    """A sensor's three sensitivities, in columns named R, G and B."""
    spectra = read_spectra(path)
    rows = {_CHANNELS.get(column_key(name)): row for row, name in enumerate(spectra.names)}
    if not rows.keys() >= {0, 1, 2}:
        raise InputError(f"{path} is not a sensor's curves: name its columns as in wavelength_nm,R,G,B")
    return Spectra(spectra.wavelengths_nm, ("R", "G", "B"), spectra.curves[[rows[0], rows[1], rows[2]]])


def _holds_numbers(table: Table, column: int) -> bool:
    """Unlike a column of remarks."""
    return any(re.match(r"[-+.,]*\d", row.cells[column]) for row in table.rows)


def _is_wavelength(key: str) -> bool:
    return key in ("nm", "wl", "λ", "λnm") or key.startswith(("wavelength", "lambda"))


def _is_header(keys: list[str]) -> bool:
    return sum(map(bool, keys)) > 1 and any(map(_is_wavelength, keys))
