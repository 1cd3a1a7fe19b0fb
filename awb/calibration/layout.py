"""Where a chart's patches lie, given roughly its four corners, and whether they are a ColorChecker's."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from awb.calibration import reference
from awb.calibration.blemishes import Mask
from awb.calibration.reference import COLUMNS, ROWS
from firmware_bridge.colour import Floats
from firmware_bridge.region import Region

# Lengths are in the distance between two patches.
_MEASURED = 0.25  # how far from a patch's middle to look
_SEARCHES = (
    (0.25, 0.2),
    (0.15, 0.3),
    (0.1, 0.37),
    (0.05, 0.37),
)  # the size of a move, and how far to look then
_MAX_HIDDEN = 3  # patches under a finger or a glint
_MAX_MOVES = 4  # of each size, so that the corners stay near those that were given
_MIN_LIKENESS = 0.85
_MIN_NOIR_LIKENESS = 0.75  # under a hot lamp, infrared adds to each patch what no eye sees
_MAX_SPREAD = 0.25  # within a typical patch, against the differences between patches
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_ORDERS = [np.roll(order, turns) for order in ([0, 1, 2, 3], [3, 2, 1, 0]) for turns in range(4)]


class Chart(NamedTuple):
    corners: (
        Floats  # (4, 2): x and y as fractions of the picture, from dark skin round by bluish green and black
    )
    likeness: float  # the share of the reference colours' variance that its patches explain

    @property
    def bounds(self) -> Region:
        """With the border that is printed around the patches."""
        outer = placed(self.corners, np.array([-0.08, -0.12]) + _SQUARE * (1.16, 1.24)).clip(0, 1)
        return Region(*outer.min(axis=0).tolist(), *np.ptp(outer, axis=0).tolist())

    def read(self, cells: Floats) -> Floats:
        """(24, samples, ...) from the middle of each patch of a picture."""
        pitch = np.linalg.norm((self.corners[1] - self.corners[0]) * cells.shape[1::-1]) / COLUMNS
        return pixels_at(cells, self.corners, _places(_MEASURED, int(np.clip(2 * _MEASURED * pitch, 4, 40))))


def chart_near(corners: Floats, picture: Floats, is_noir: bool = False) -> Chart | None:
    """The chart with about these corners, in any order round it, turned or mirrored; None if none is there.

    `picture` is linear RGB.
    """
    tones = np.sqrt(picture.clip(0) / (picture[::4, ::4].mean(axis=(0, 1)) + 1e-9))
    corners = max((corners[order] for order in _ORDERS), key=lambda turned: _likeness(tones, turned))
    if _likeness(tones, corners) < 0.5:
        return None
    chart = Chart(corners := _centred(tones, corners), _likeness(tones, corners))
    samples, seen = chart.read(tones), placed(corners, _places(_MEASURED, 2))
    spread = np.median(_unevenness(samples)) / np.linalg.norm(samples.mean(axis=1).std(axis=0))
    is_whole = seen.min() >= 0 and seen.max() <= 1
    is_like = chart.likeness > (_MIN_NOIR_LIKENESS if is_noir else _MIN_LIKENESS)
    return chart if is_whole and is_like and spread < _MAX_SPREAD else None


def even_patches(samples: Floats) -> Mask:
    """Those of (24, samples, 3) linear colours that nothing lies across."""
    unevenness = _unevenness(np.sqrt(samples.clip(0) / samples.mean(axis=(0, 1))))
    return np.asarray(unevenness < 4 * np.median(unevenness) + 0.03)


def placed(corners: Floats, points: Floats) -> Floats:
    """Where (..., 2) points of the unit square lie, once it is seen in perspective with these corners."""
    homogeneous = np.column_stack([corners, np.ones(4)])
    three = homogeneous[[0, 1, 3]]
    origin, right, down = (
        three * (np.linalg.lstsq(three.T, homogeneous[2], rcond=None)[0] * (-1, 1, 1))[:, None]
    )
    seen = origin[:, None] + np.column_stack([right - origin, down - origin]) @ points.reshape(-1, 2).T
    return np.asarray((seen[:2] / np.maximum(seen[2], 1e-9)).T.reshape(points.shape))


@cache
def _places(reach: float, count: int) -> Floats:
    """(24, count², 2) points of the unit square: a grid in the middle of each patch."""
    middles = np.indices((ROWS, COLUMNS)).reshape(2, -1).T[:, ::-1] + 0.5
    offsets = (np.indices((count, count)).reshape(2, -1).T / (count - 1) * 2 - 1) * reach
    return np.asarray((middles[:, None] + offsets) / (COLUMNS, ROWS))


def pixels_at(cells: Floats, corners: Floats, points: Floats) -> Floats:
    """A picture's values at `points` of the chart with those corners."""
    (height, width), places = cells.shape[:2], placed(corners, points).clip(0, 1 - 1e-6)
    indices = (places[..., 1] * height).astype(int) * width + (places[..., 0] * width).astype(int)
    return np.asarray(cells.reshape(height * width, *cells.shape[2:]).take(indices, axis=0))


def _unevenness(samples: Floats) -> Floats:
    """For each patch, how much the means of its quarters differ, which noise hardly moves."""
    side = round(samples.shape[1] ** 0.5)
    squares, halves = samples.reshape(-1, side, side, 3), (slice(side // 2), slice(-(side // 2), None))
    quarters = [squares[:, rows, columns].mean(axis=(1, 2)) for rows in halves for columns in halves]
    return np.asarray(np.linalg.norm(np.std(quarters, axis=0), axis=-1))


def _likeness(tones: Floats, corners: Floats) -> float:
    """Any camera under any light sees about a linear mixture of the true colours."""
    seen = np.column_stack([pixels_at(tones, corners, _places(0.2, 5)).mean(axis=1), np.ones(ROWS * COLUMNS)])
    wanted, kept = np.sqrt(reference.patches().clip(0)), np.arange(ROWS * COLUMNS)
    for _ in range(_MAX_HIDDEN + 1):
        misses = (
            (wanted[kept] - seen[kept] @ np.linalg.lstsq(seen[kept], wanted[kept], rcond=None)[0]) ** 2
        ).sum(axis=1)
        likeness, kept = 1 - misses.mean() / wanted[kept].var(axis=0).sum(), np.delete(kept, misses.argmax())
    return float(likeness)


def _centred(tones: Floats, corners: Floats) -> Floats:
    """Move corners and edges for as long as that keeps the patches' borders further out of view."""
    groups = np.vstack([np.eye(4), np.eye(4) + np.roll(np.eye(4), 1, axis=1)])
    moves = np.array([np.outer(group, way) for group in groups for way in (*np.eye(2), *-np.eye(2))])
    for step, reach in _SEARCHES:
        trials = np.array([_SQUARE, *(_SQUARE + step * moves / (COLUMNS, ROWS))])
        points = np.array([placed(trial, _places(reach, 6)) for trial in trials])
        for _ in range(_MAX_MOVES):
            spreads = np.linalg.norm(pixels_at(tones, corners, points).std(axis=2), axis=-1)
            if not (best := spreads.mean(axis=1).argmin()):
                break
            corners = placed(corners, trials[best])
    return corners
