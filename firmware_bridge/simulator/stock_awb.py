"""Our rendering of the white balance that a Pi has anyway: libcamera's Bayesian search, and its filter.

It follows the published algorithm with the default settings, which the official tunings keep.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from firmware_bridge.colour import Floats, Gains, Illuminant
from firmware_bridge.sensor.locus import MIN_KELVIN
from firmware_bridge.sensor.tuning import ZONES, Awb, Tuning
from firmware_bridge.support.compiled import kernel

DEFAULT_LUX = 400.0

_MIN_GREEN = 32 / 65536
_MIN_ZONES = 10
_ERROR_LIMIT = 0.2  # so that a strongly coloured zone counts for no more than any other
_COARSE_STEP, _FINE_STEP = 0.02, 0.002  # as shares of the temperature
_STARTUP_FRAMES, _FRAME_PERIOD, _SPEED = 10, 10, 0.05


def stock_estimate(thumbnail: Floats, tuning: Tuning, lux: float | None = None) -> Illuminant | None:
    """The light of a (height, width, 3) image whose all-zero cells are masked.

    None when too few zones are usable; the camera then keeps the gains that it has.
    """
    awb, grid = tuning.awb, ZONES[tuning.platform]
    zones = zone_means(thumbnail, grid).reshape(-1, 3)
    zones = zones[zones[:, 1] >= _MIN_GREEN]
    if len(zones) <= _MIN_ZONES:
        return None
    if not awb.uses_curve:
        return _trimmed_grey_world(zones)
    sensitivity = np.array([awb.sensitivity_r, awb.sensitivity_b])
    ratios = np.ascontiguousarray((zones[:, ::2] / zones[:, 1:2] * sensitivity).T, np.float32)
    prior_weight = len(zones) / math.prod(grid)

    def cost(whites: Floats, kelvins: Floats) -> Floats:
        errors = _grey_errors(ratios, whites.reshape(-1, 2)).reshape(whites.shape[:-1])
        return errors - prior_weight * _prior(awb, kelvins, DEFAULT_LUX if lux is None else lux)

    red, blue = _search_across(awb, _search_along(awb, cost), cost) / sensitivity
    return Illuminant.from_rgb((red, 1.0, blue))


class StockAwb:
    """The gains from frame to frame: ten frames unsmoothed, then an estimate every ten, followed slowly."""

    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._frames = 0
        first = _on_curve(tuning.awb, np.array(4000.0)) if tuning.awb.uses_curve else np.ones(2)
        self.gains = self._target = Gains(*(1 / first).tolist())

    def hold(self, gains: Gains) -> None:
        """Manual gains apply at once, and are where the filter starts from afterwards."""
        self.gains = self._target = gains

    def update(self, thumbnail: Callable[[], Floats], lux: float | None) -> Gains:
        """The gains for the next frame. `thumbnail` is called only when an estimate is due."""
        starting = self._frames < _STARTUP_FRAMES
        due = starting or self._frames % _FRAME_PERIOD == 0
        if due and (light := stock_estimate(thumbnail(), self._tuning, lux)):
            self._target = light.gains
        self._frames += 1
        speed = 1.0 if starting else _SPEED
        self.gains = Gains(*(g + speed * (t - g) for g, t in zip(self.gains, self._target, strict=True)))
        return self.gains


def zone_means(image: Floats, grid: tuple[int, int]) -> Floats:
    """The mean of the unmasked cells under each zone of a grid, by area; zero where there are none."""
    down, across = (_overlaps(zones, cells) for zones, cells in zip(grid, image.shape, strict=False))
    sums = down @ image.transpose(2, 0, 1) @ across.T
    areas = down @ image.any(axis=-1) @ across.T
    return np.asarray((sums / np.maximum(areas, 1e-9)).transpose(1, 2, 0))


def _overlaps(zones: int, cells: int) -> Floats:
    edges = np.linspace(0, cells, zones + 1)[:, None]
    return np.diff((edges - np.arange(cells)).clip(0, 1), axis=0)


def _trimmed_grey_world(zones: Floats) -> Illuminant:
    """Red and blue each from the middle half of the zones, ranked by that channel's ratio to green."""
    quarter, ratios = len(zones) // 4, []
    for channel in (0, 2):
        middle = zones[np.argsort(zones[:, channel] / zones[:, 1])[quarter : len(zones) - quarter]]
        ratios.append(max(middle[:, channel].sum() / middle[:, 1].sum(), 1e-3))
    return Illuminant.from_rgb((ratios[0], 1.0, ratios[1]))


def _on_curve(awb: Awb, kelvins: Floats) -> Floats:
    """(..., 2) R/G and B/G. libcamera continues the curve's first and last pieces in straight lines."""
    curve = np.reshape(awb.ct_curve, (-1, 3))
    piece = np.searchsorted(curve[1:-1, 0], kelvins)
    start, end = curve[piece], curve[piece + 1]
    share = (kelvins - start[..., 0]) / (end[..., 0] - start[..., 0])
    return np.asarray(start[..., 1:] + share[..., None] * (end - start)[..., 1:])


def _prior(awb: Awb, kelvins: Floats, lux: float) -> Floats:
    """The log likelihood of each temperature, interpolated between the tuning's light levels."""
    levels = [entry.lux for entry in awb.priors]
    return np.asarray(
        sum(
            np.interp(lux, levels, chosen) * np.interp(kelvins, entry.prior[::2], entry.prior[1::2])
            for entry, chosen in zip(awb.priors, np.eye(len(levels)), strict=True)
        )
    )


def _search_along(awb: Awb, cost: Callable[[Floats, Floats], Floats]) -> float:
    limits = awb.modes.get("auto") or next(iter(awb.modes.values()))
    low, high = max(limits.lo, MIN_KELVIN), max(limits.hi, MIN_KELVIN)
    steps = max(2, math.ceil(math.log(high / low, 1 + _COARSE_STEP)))
    kelvins = np.minimum(low * (1 + _COARSE_STEP) ** np.arange(steps + 1), high)
    return float(_lowest(kelvins, cost(_on_curve(awb, kelvins), kelvins)[None])[0])


def _search_across(awb: Awb, kelvin: float, cost: Callable[[Floats, Floats], Floats]) -> Floats:
    """The best (R/G, B/G) in a narrow strip on either side of the curve, near `kelvin`."""
    before, after = _on_curve(awb, kelvin * (1 + _FINE_STEP * np.array([-5, 5])))
    normal = (after - before)[::-1] * (1, -1)
    if (length := np.linalg.norm(normal)) < 1e-3:
        return np.asarray((before + after) / 2)
    count = min(max(round(100 * (awb.transverse_neg + awb.transverse_pos)) + 1, 3), 12)
    offsets = np.linspace(-awb.transverse_neg, awb.transverse_pos, count)
    kelvins = kelvin * (1 + _FINE_STEP * np.arange(-5 - count, 6 + count))
    centres = _on_curve(awb, kelvins)
    costs = cost(centres[:, None] + offsets[:, None] * normal / length, kelvins[:, None])
    whites = centres + _lowest(offsets, costs)[:, None] * normal / length
    return np.asarray(whites[cost(whites, kelvins).argmin()])


def _lowest(places: Floats, costs: Floats) -> Floats:
    """For each row of costs, the vertex of the parabola through its least value and the neighbours."""
    middle = costs.argmin(axis=1).clip(1, len(places) - 2) + np.array([[-1], [0], [1]])
    (x0, x1, x2), (y0, y1, y2) = places[middle], costs[np.arange(len(costs)), middle]
    near, far = (y1 - y0) * (x2 - x0), (y2 - y0) * (x1 - x0)
    curved = far - near > 5e-4
    vertex = x0 + (near * (x2 - x0) - far * (x1 - x0)) / np.where(curved, 2 * (near - far), 1)
    downhill = np.select([y0 < y2 - 1e-3, y2 < y0 - 1e-3], [x0, x2], x1)
    return np.asarray(np.where(curved, vertex.clip(x0, x2), downhill))


@kernel
def _grey_errors(ratios: Floats, whites: Floats) -> Floats:
    """For each candidate white, how far from grey it leaves the zones' (2, n) ratios."""
    errors = np.empty(len(whites))
    one, limit = np.float32(1), np.float32(_ERROR_LIMIT)
    for i in range(len(whites)):
        red_gain, blue_gain, total = np.float32(1 / whites[i, 0]), np.float32(1 / whites[i, 1]), np.float32(0)
        for zone in range(ratios.shape[1]):
            red, blue = red_gain * ratios[0, zone] - one, blue_gain * ratios[1, zone] - one
            total += min(red * red + blue * blue, limit)
        errors[i] = total
    return errors
