"""Finding a ColorChecker in a picture. OpenCV proposes places, and each is checked against the chart's colours."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from awb.calibration.layout import Chart, chart_near
from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError

CELLS_ACROSS = 1280

# The longer side in pixels, and the share of the picture that may be white: a large chart needs a small picture,
# and one in shadow a bright one.
_TRIES = ((640, 0.01), (1280, 0.01), (1280, 0.3), (320, 0.01), (2000, 0.1))
_MARGIN = 16
_CANDIDATES = 4


def find_chart(picture: Floats, corners: Floats | None = None, *, is_noir: bool = False) -> Chart:
    """In linear RGB under any light. `corners` are (4, 2) fractions, in any order, to use in place of a search."""
    if corners is not None:
        offsets = corners - corners.mean(axis=0)
        if chart := chart_near(corners[np.arctan2(offsets[:, 1], offsets[:, 0]).argsort()], picture, is_noir):
            return chart
        raise InputError(
            "there is no whole ColorChecker between those corners: give the corners of its 24 patches"
        )
    for proposal in _proposals(picture):
        if chart := chart_near(proposal, picture, is_noir):
            return chart
    raise InputError(
        "no ColorChecker was found: show all 24 patches, well lit and in focus, over a sixth of the width or more"
    )


def detector_library() -> Any:
    """OpenCV, in a build that has the chart detector."""
    try:
        return import_module("cv2.mcc") and import_module("cv2")
    except ImportError:
        raise InputError(
            "finding a chart needs OpenCV's contributed modules: on a Pi, run sudo apt install python3-opencv; "
            "elsewhere, in the pi-awb folder, run pip install '.[chart]'"
        ) from None


def _proposals(picture: Floats) -> Iterator[Floats]:
    cv2 = detector_library()
    if min(picture.shape[:2]) < _MARGIN or max(picture.shape) > 20 * min(picture.shape[:2]):
        return
    some = picture[::4, ::4].reshape(-1, 3)
    white = np.sqrt(np.mean(np.square(some, dtype=float), axis=0)) + 1e-9
    for side, blown in _TRIES:
        scale = side / max(picture.shape)
        level = white * (np.quantile((some / white).max(axis=1), 1 - blown) + 1e-9)
        smoothing = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        linear = cv2.resize(
            np.asarray(picture, np.float32), None, fx=scale, fy=scale, interpolation=smoothing
        )
        sized = (255 * (linear / level.astype(np.float32)).clip(0, 1) ** np.float32(1 / 2.2)).astype(np.uint8)
        size = np.array(sized.shape[1::-1])
        padded = np.pad(sized[..., ::-1], ((_MARGIN,), (_MARGIN,), (0,)))
        yield from ((box - _MARGIN) / size for box in _boxes(cv2, padded))
        mirrored = ((box - _MARGIN) / size for box in _boxes(cv2, padded[:, ::-1].copy()))
        yield from ((1, 0) + (-1, 1) * box for box in mirrored)


def _boxes(cv2: Any, bgr: NDArray[np.uint8]) -> list[Floats]:
    detector = cv2.mcc.CCheckerDetector_create()
    kind = () if hasattr(detector, "setColorChartType") else (cv2.mcc.MCC24,)  # OpenCV 4, which NumPy 1 needs
    try:
        found = detector.process(bgr, *kind, _CANDIDATES)
    except cv2.error:  # it trips over a candidate that leaves the picture
        return []
    return [np.array(chart.getBox(), float) for chart in detector.getListColorChecker()] if found else []
