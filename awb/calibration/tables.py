"""Fitting a shading table so that the ISP's own interpolation of it, not its points, matches a field."""

from __future__ import annotations

import numpy as np

from awb.calibration.blemishes import blurred
from firmware_bridge.colour import Floats
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor.shading import Framing, resample

_UNSEEN = 0.004  # an error that nobody would notice
_LEVELLING = 0.5  # how far the logarithm may climb across the sensor, where nothing else settles it


class TableFitter:
    """For tables of the shape `grid`, and a picture of `shape` cells with that framing."""

    def __init__(self, grid: tuple[int, int], shape: tuple[int, ...], framing: Framing) -> None:
        area, crop = framing.sensor_area, framing.crop
        self._grid = grid
        self._down = _interpolation(grid[0], shape[0], area[1::2], crop[1::2], framing.vflip)
        self._across = _interpolation(grid[1], shape[1], area[::2], crop[::2], framing.hflip)
        self._bending, self._climbing = _roughness(grid, 3), _roughness(grid, 1) / _LEVELLING**2

    def spread(self, table: Floats) -> Floats:
        """The gain that a table gives to each cell."""
        return np.asarray(self._down @ table @ self._across.T)

    def gathered(self, values: Floats) -> Floats:
        """For each point of a table, the sum of the cells' values in the shares by which it acts on them."""
        return np.asarray(self._down.T @ values @ self._across)

    def fit(self, wanted: Floats, weights: Floats, known: Floats, bend: float, rounds: int = 1) -> Floats:
        """The likeliest table that gives each cell the gain exp(`wanted`), whose variance is 1 / `weights`.

        The table's logarithm is taken to be some multiple of the `known` table's, plus a smooth surface whose
        third derivative is about `bend`. So noise is smoothed away, and gaps are bridged. Further `rounds`
        even out what a table can't follow: the ISP holds it constant over the outer half of the outer cells.
        """
        shape = np.log(known).ravel()
        penalty, bent = self._bending / bend**2 + self._climbing, self._bending @ shape
        excused = bent / (bend * np.sqrt(shape @ bent + bend**2))  # the penalty is less its outer product
        logs, stress = shape, np.ones_like(weights)
        for done in range(rounds):
            misses = wanted - np.log(self.spread(np.exp(logs).reshape(self._grid)))
            if done:
                stress *= (more := _stress(misses, weights))
                if more.max() < 1.2:
                    break
            change = logs - shape
            pull = (
                self.gathered(stress * weights * misses).ravel()
                - penalty @ change
                + excused * (excused @ change)
            )
            normal = self._normal_matrix(stress * weights, penalty)
            step, aside = _solved(normal, np.column_stack([pull, excused]), 3 * self._grid[1]).T
            logs = logs + step + aside * (excused @ step) / (1 - excused @ aside)  # Sherman and Morrison
        return np.asarray(np.exp(logs).reshape(self._grid))

    def _normal_matrix(self, weights: Floats, penalty: Floats) -> Floats:
        """A cell ties together only points that are at most two apart, so a few diagonals hold all of it."""
        rows, columns = self._grid
        normal = penalty.reshape(rows, columns, rows, columns).copy()
        y, x = np.ogrid[:rows, :columns]
        for dy in range(-2, 3):
            strips = (self._down * np.roll(self._down, -dy, axis=1)).T @ weights
            for dx in range(-2, 3):
                pairs = self._across * np.roll(self._across, -dx, axis=1)
                normal[y, x, (y + dy) % rows, (x + dx) % columns] += strips @ pairs
        return normal.reshape(rows * columns, -1)


def _solved(matrix: Floats, sides: Floats, band: int) -> Floats:
    """As numpy.linalg.solve, but far sooner, for a positive definite matrix that is zero beyond `band` diagonals.

    It overwrites its arguments.
    """
    if len(matrix) <= band:
        return np.linalg.solve(matrix, sides)
    first, second = slice(band), slice(band, 2 * band)
    eliminated = np.linalg.solve(matrix[first, first], np.hstack([sides[first], matrix[first, second]]))
    known, coupling = np.hsplit(eliminated, [sides.shape[1]])
    matrix[second, second] -= matrix[second, first] @ coupling
    sides[second] -= matrix[second, first] @ known
    rest = _solved(matrix[band:, band:], sides[band:], band)
    return np.vstack([known - coupling @ rest[:band], rest])


def _stress(misses: Floats, weights: Floats) -> Floats:
    """More weight where a fit misses by more than noise, as in Lawson's way to the least worst error."""
    radius = max(max(misses.shape) // 128, 1)
    total = blurred(weights, radius) + 1e-9
    local = blurred(weights * misses, radius) / total
    variance = 1 / (total * (2 * radius + 1) ** 2)
    return np.asarray(np.sqrt(1 + (local**2 - 16 * variance).clip(0) / (16 * variance + _UNSEEN**2)))


def _interpolation(
    points: int, cells: int, area: tuple[float, ...], crop: tuple[float, ...], is_flipped: bool
) -> Floats:
    """(cells, points) along one axis: libcamera resamples a table to the sensor's mode, and the ISP to pixels."""

    def along(table: Floats, count: int, span: tuple[float, ...]) -> Floats:
        return resample(table, (count, points), Region(WHOLE.left, span[0], WHOLE.width, span[1]))

    return along(along(np.eye(points)[:: -1 if is_flipped else 1], points, area), cells, crop)


def _roughness(grid: tuple[int, int], order: int) -> Floats:
    """As a quadratic form: the mean square of a table's derivatives of that order, with the sensor as unit."""

    def squared(points: int, times: int) -> Floats:
        differences = np.diff(np.eye(points), times, axis=0) * points**times
        return np.asarray(differences.T @ differences / points)

    downs, acrosses = (np.array([squared(points, n) for n in range(order + 1)]) for points in grid)
    return np.tensordot(downs, acrosses[::-1], (0, 0)).swapaxes(1, 2).reshape(grid[0] * grid[1], -1)
