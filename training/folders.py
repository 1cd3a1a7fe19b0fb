"""A user's data set: a folder of raw or linear images, with a table of labels."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from awb.calibration.greys import chart_greys
from awb.estimation.area import CHART, Metering
from awb.estimation.estimator import exposure_problem
from awb.estimation.metering import Meter
from awb.estimation.patch import PatchEstimator
from awb.estimation.thumbnail import sample
from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.files.images import ReadOptions, read_image
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.region import Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.locus import MAX_KELVIN, MIN_KELVIN
from training.labels import Label, blaming, chart_labels, read_labels
from training.near_duplicates import assign_folds, fill_folds
from training.progress import in_parallel
from training.shots import Ints, Shots

_CARD_MARGIN = 0.25  # of the patch, on each side: the card is larger than the part that is measured


class _Shot(NamedTuple):
    sensor: Sensor
    thumbnail: Thumbnail
    light: Illuminant
    lacks_tint: bool


def read_folder(table: Path, options: ReadOptions, folds: int, seed: int) -> list[Shots]:
    """One part for each camera and kind of label. `folds` and `seed` serve a table that names no folds.

    A folder in place of the `table` is labelled by the ColorChecker in each image.
    """
    folder, labels = (table, chart_labels(table)) if table.is_dir() else (table.parent, read_labels(table))
    shots = in_parallel(partial(_read, options), labels, "reading images")
    assigned = _folds(labels, shots, folds, seed)
    parts = defaultdict(list)
    for index, shot in enumerate(shots):
        parts[shot.sensor.name, shot.sensor.source, shot.lacks_tint].append(index)

    def part(rows: list[int]) -> Shots:
        first, own = shots[rows[0]], [labels[row] for row in rows]
        return Shots(
            set_name=(table.resolve() if table.is_dir() else table.resolve().parent).name,
            sensor=first.sensor,
            thumbnails=[shots[row].thumbnail for row in rows],
            illuminants=np.array([shots[row].light for row in rows]),
            folds=assigned[rows],
            names=np.array([label.path.relative_to(folder).as_posix() for label in own]),
            groups=np.array([label.group for label in own]) if own[0].group else None,
            lux=None if own[0].lux is None else np.array([label.lux for label in own]),
            temperatures_k=np.array([label.temperature_k for label in own]) if first.lacks_tint else None,
            label_curve=_locus(first.sensor) if first.lacks_tint else None,
        )

    return [part(rows) for rows in parts.values()]


def _read(options: ReadOptions, label: Label) -> _Shot:
    with blaming(label.place):
        file = read_image(label.path, options)
        view = sample(file.image, file.sensor)
        greys, chart = chart_greys(file.image, file.sensor) if label.has_chart else (None, None)
        if label.light:
            light = label.light
        elif label.temperature_k:
            if file.sensor.locus is None:
                raise InputError("a label in kelvin needs a calibrated camera: add --sensor, or give r, g, b")
            light = file.sensor.illuminant_at(label.temperature_k, label.tint or 0.0)
        else:
            meter = Meter(PatchEstimator(file.sensor), Metering(grey=label.card or CHART))
            light = (meter.judge(greys) if greys and not label.card else meter.measure(file.image)).illuminant
        if label.card:
            _mask(view.cells, label.card, _CARD_MARGIN)
        if chart:
            _mask(view.cells, chart, 0)
        if problem := exposure_problem(view):
            raise InputError(f"{label.path.name} is {problem}, or remove the row")
    return _Shot(
        file.sensor, view.cells, light, bool(not label.light and label.temperature_k and label.tint is None)
    )


def _mask(thumbnail: Thumbnail, card: Region, margin: float) -> None:
    """Every cell that the card touches, or a model would learn to look for it."""
    spans = []
    for start, size, cells in zip(card[1::-1], card[:1:-1], thumbnail.shape, strict=False):
        first, last = (start - margin * size) * cells, (start + (1 + margin) * size) * cells
        spans.append(slice(max(int(first), 0), int(np.ceil(last))))
    thumbnail[tuple(spans)] = 0


def _folds(labels: list[Label], shots: list[_Shot], folds: int, seed: int) -> Ints:
    """The table's own; else whole groups, the largest first; else near-duplicates kept together."""
    if labels[0].fold:
        return np.unique([label.fold for label in labels], return_inverse=True)[1]
    _, group_of, sizes = np.unique([label.group for label in labels], return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return assign_folds([shot.thumbnail for shot in shots], min(folds, len(shots)), seed)
    return fill_folds(sizes.tolist(), folds)[group_of]


def _locus(sensor: Sensor) -> Floats:
    return np.array([sensor.illuminant_at(kelvin) for kelvin in np.geomspace(MIN_KELVIN, MAX_KELVIN, 200)])
