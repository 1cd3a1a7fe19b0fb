"""Between kelvin and tint, and a light's colour in one sensor's RGB.

This is Robertson's method (1968) moved into sensor space. At each temperature the lights of every
tint lie on one line, `white + tint × greener`; a colour's temperature is that of the line it is on.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.support.compiled import kernel

MIN_KELVIN, MAX_KELVIN = 1500.0, 20000.0
MAX_TINT = 0.05  # in Duv: beyond it the CIE gives a light no temperature

_MIREDS = np.linspace(1e6 / MAX_KELVIN, 1e6 / MIN_KELVIN, 248)
_UV_TO_XYZ = np.array([[3.0, 0.0, 0.0], [0.0, 2.0, 0.0], [-1.0, -10.0, 4.0]])  # from CIE 1960 (u, v, 1)


def planckian_xyz(temperature_k: Floats) -> Floats:
    """(n, 3) XYZ of black bodies, at arbitrary scale."""
    return np.asarray(_planckian_uv1(temperature_k) @ _UV_TO_XYZ.T)


def _planckian_uv1(t: Floats) -> Floats:
    """Krystek's approximation (1985) of the Planckian locus, as rows of (u, v, 1)."""
    u = (0.860117757 + 1.54118254e-4 * t + 1.28641212e-7 * t**2) / (
        1 + 8.42420235e-4 * t + 7.08145163e-7 * t**2
    )
    v = (0.317398726 + 4.22806245e-5 * t + 4.20481691e-8 * t**2) / (
        1 - 2.89741816e-5 * t + 1.61456053e-7 * t**2
    )
    return np.stack([u, v, np.ones_like(t)], axis=-1)


class Locus:
    """One sensor's view of the lights near the Planckian locus."""

    def __init__(self, xyz_to_camera: Callable[[Floats], Floats]) -> None:
        """`xyz_to_camera` gives the (n, 3, 3) colour matrices, or one for all, at n temperatures."""
        kelvins = 1e6 / _MIREDS
        along = _planckian_uv1(kelvins * 0.999) - _planckian_uv1(kelvins * 1.001)
        across = np.cross([0.0, 0.0, 1.0], along / np.linalg.norm(along, axis=1, keepdims=True))
        to_camera = xyz_to_camera(kelvins) @ _UV_TO_XYZ
        white = (to_camera @ _planckian_uv1(kelvins)[..., None])[..., 0]
        greener = (to_camera @ across[..., None])[..., 0]
        self._lines = np.hstack([white, greener]) / white[:, 1:2]

    def illuminant(self, temperature_k: float, tint: float = 0.0) -> Illuminant:
        if not MIN_KELVIN <= temperature_k <= MAX_KELVIN:
            raise InputError(
                f"a temperature must be {MIN_KELVIN:g} to {MAX_KELVIN:g} K, not {temperature_k:g}"
            )
        if not abs(tint) <= MAX_TINT:
            raise InputError(f"tint is Duv and must be -{MAX_TINT} to {MAX_TINT}, not {tint:g}")
        line = np.array([np.interp(1e6 / temperature_k, _MIREDS, column) for column in self._lines.T])
        # A very warm, greenish light has no blue at all; gains must stay finite.
        return Illuminant.from_rgb(np.maximum(line[:3] + tint * line[3:], 0.01))

    def temperature_and_tint(self, light: Illuminant) -> tuple[float, float]:
        """Kelvin, kept within MIN_KELVIN to MAX_KELVIN, and Duv, positive towards green."""
        mired, tint = _locate(self._lines, _MIREDS, *light)
        return min(max(1e6 / mired, MIN_KELVIN), MAX_KELVIN), tint


@kernel
def _locate(lines: Floats, mireds: Floats, r: float, g: float, b: float) -> tuple[float, float]:
    """Far from the locus lines cross, so of those through the colour take the one of the nearest white."""
    x, y = r / g, b / g
    last = len(mireds) - 1
    best_distance, best_mired, best_tint = np.inf, mireds[last], 0.0
    last_side = last_tint = 0.0
    for i in range(last + 1):
        # In (R/G, B/G): where the colour lies from this white, and which way tint moves it.
        dx, dy = x - lines[i, 0], y - lines[i, 2]
        ex, ey = lines[i, 3] - x * lines[i, 4], lines[i, 5] - y * lines[i, 4]
        side, tint = dx * ey - dy * ex, (dx * ex + dy * ey) / (ex * ex + ey * ey)
        crossed = i > 0 and (side < 0) != (last_side < 0)
        if crossed or (i == 0 and side >= 0) or (i == last and side <= 0):
            distance = np.log(x / abs(lines[i, 0])) ** 2 + np.log(y / abs(lines[i, 2])) ** 2
            if distance < best_distance:
                share = side / (side - last_side) if crossed else 0.0
                best_mired = mireds[i] - share * (mireds[1] - mireds[0])
                best_distance, best_tint = distance, tint + share * (last_tint - tint)
        last_side, last_tint = side, tint
    return best_mired, best_tint
