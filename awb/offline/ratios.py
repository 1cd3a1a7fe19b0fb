"""How much brighter each shot of a series is than those before, in the parts that show the same things."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from awb.offline.response import Response
from firmware_bridge.colour import Floats
from firmware_bridge.frames.sample import Sample

_BLACK = 0.0005  # of white: below it, an error in the black level decides a cell
_LEAST_CELLS = 6
_REMEMBERED = 4  # shots, so that one after a blocked view is compared with one before it
_AGREES = 0.5  # a match this good needs no second opinion
_LOST = 0.1  # of the series' usual agreement
_TIGHT = 0.04  # stops: how closely the cells of an unchanged view agree
_TRIED = 96  # cells, each as a guess at the whole picture's ratio


class _View(NamedTuple):
    number: int
    logs: Floats  # (rows, columns, 3) in stops; NaN where black, clipped or masked


class Levels:
    """Takes shots in order, and keeps a few numbers of each."""

    def __init__(self, response: Response | None = None) -> None:
        """`response` is shown how each tone changes from shot to shot."""
        self._response = response
        self._recent: deque[_View] = deque(maxlen=_REMEMBERED)
        self._levels: list[Floats] = []
        self._agreements: list[float] = []
        self._means: list[float] = []

    def add(self, sample: Sample) -> None:
        """`sample` must be in proportion to the light, so without shading correction, which may dim it."""
        view = _View(len(self._levels), _logs(sample.cells))
        usable = np.isfinite(view.logs[..., 1])
        level, agreement, reference = np.full(3, np.nan), 0.0, view.number
        if usable.sum() >= min(_LEAST_CELLS, usable.size):
            level = np.log2(np.exp2(view.logs[usable]).mean(axis=0, dtype=float))  # if nothing compares
            for earlier in reversed(self._recent):
                step, match = _ratio(earlier.logs, view.logs)
                if match > 1.5 * agreement:
                    level, agreement, reference = self._levels[earlier.number] + step, match, earlier.number
                if agreement > _AGREES:
                    break
            if self._response and self._recent and reference == self._recent[-1].number:
                _show(self._response, self._recent[-1].logs, view.logs, (level - self._levels[reference])[1])
            self._recent.append(view)
        self._levels.append(level)
        self._agreements.append(agreement)
        self._agreements[reference] = max(self._agreements[reference], agreement)
        lit = np.count_nonzero(sample.cells.any(axis=2)) * 3 / sample.cells.size + sample.clipped
        self._means.append(math.log2(max(sample.brightness / max(lit, 1e-6), 1e-6)))

    def stops(self) -> Floats:
        """(shots, 3) levels of R, G and B, with 0 for white. NaN for a shot that is blank, or like no other."""
        levels, agreements = np.reshape(self._levels, (-1, 3)), np.array(self._agreements)
        if (known := np.isfinite(levels[:, 1])).any():
            levels[agreements < _LOST * np.median(agreements[known])] = np.nan
            levels += np.nanmedian(self._means - levels[:, 1])
        return levels


def _logs(cells: Floats) -> Floats:
    """Of blocks of four cells, if there are enough. A channel that is all but black still counts as a little."""
    logs = np.where(cells[..., 1:2] > 0, cells, np.nan)
    if min(cells.shape[:2]) >= 24:
        logs = logs[: len(logs) // 2 * 2, : logs.shape[1] // 2 * 2]
        logs = (logs[::2, ::2] + logs[1::2, ::2] + logs[::2, 1::2] + logs[1::2, 1::2]) / 4
    return np.asarray(np.where(logs[..., 1:2] > _BLACK, np.log2(np.maximum(logs, _BLACK / 4)), np.nan))


def _ratio(before: Floats, after: Floats) -> tuple[Floats, float]:
    """The change of R, G and B that most of the unchanged cells show, and the share of cells that show it.

    A change of light or exposure keeps the picture's texture, and a subject replaces it. So a cell counts for
    more if it has texture, and for less if its neighbours changed in another way.
    """
    if before.shape != after.shape or not (usable := np.isfinite((after - before)[..., 1])).any():
        return np.zeros(3), 0.0
    green = after[..., 1] - before[..., 1]
    texture = np.minimum(_roughness(before[..., 1]), _roughness(after[..., 1]))[usable]
    unevenness, changes = _roughness(green)[usable], (after - before)[usable]
    lightness = np.exp2(
        np.minimum(before, after)[usable] / 2
    )  # the eye and the noise both favour bright cells
    weights = lightness[:, 1] * (0.02 + np.minimum(texture, 0.2)) / (1 + (unevenness / _TIGHT) ** 2)

    guesses = changes[:: max(len(changes) // _TRIED, 1)]
    distances = (guesses**2).sum(axis=1)[:, None] + (changes**2).sum(axis=1) - 2 * guesses @ changes.T
    step = guesses[(1 / (1 + distances / _TIGHT**2) @ weights).argmax()]
    # Noise, and a JPEG's tone curve and matrix, spread the cells about the true ratio.
    noise = 1.3 * float(np.percentile(unevenness, 10))
    for _ in range(4):
        reach = 2 * _TIGHT + 4 * noise + min(0.7 * float(np.linalg.norm(step)), 0.4)
        inside = np.maximum(1 - ((changes - step) ** 2).sum(axis=1) / reach**2, 0) ** 2
        shares = (inside / (1 + (unevenness / (_TIGHT / 2 + 2 * noise)) ** 2))[:, None] * lightness + 1e-12
        step = (shares * changes).sum(axis=0) / shares.sum(axis=0)
    kept = inside * (unevenness < _TIGHT + texture / 2)
    return np.asarray(step, float), max(float(kept.sum()) / max(len(kept), usable.size / 8), 1e-6)


def _show(response: Response, before: Floats, after: Floats, jump: float) -> None:
    changes = after[..., 1] - before[..., 1]
    same = (_roughness(changes) < _TIGHT / 2 + abs(jump) / 4) & (abs(changes - jump) < _TIGHT + abs(jump))
    response.add((before + after)[same, 1] / 2, changes[same], jump)


def _roughness(plane: Floats) -> Floats:
    """The mean difference from the four neighbours."""
    down, across = (np.nan_to_num(abs(np.diff(plane, axis=axis)), copy=False) / 4 for axis in (0, 1))
    total = np.zeros_like(plane)
    for part, steps in (
        (total[1:], down),
        (total[:-1], down),
        (total[:, 1:], across),
        (total[:, :-1], across),
    ):
        part += steps
    return total
