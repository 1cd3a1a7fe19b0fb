"""Labelled thumbnails: what every method is fitted to and scored on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from awb.predictor import Thumbnail
from firmware_bridge.colour import Floats, log_chroma, log_chroma_to_rgb
from firmware_bridge.sensor import Sensor

Ints = NDArray[np.integer[Any]]

# Folders that differ only in one of these endings hold the same shots, processed in another way.
_RENDITIONS = ("_ffcc", "_pisp", "_vc4")
_PER_SHOT = ("illuminants", "folds", "names", "lux", "temperatures_k", "stock_illuminants")


@dataclass(frozen=True, eq=False)
class Shots:
    """One camera's part of one data set. Every array has a row for each shot."""

    set_name: str
    sensor: Sensor  # its name is the camera's
    thumbnails: Sequence[Thumbnail]
    illuminants: Floats  # (n, 3), summing to 1
    folds: Ints  # related shots share a fold
    names: NDArray[np.str_]
    lux: Floats | None = None
    temperatures_k: Floats | None = None
    stock_illuminants: Floats | None = None  # (n, 3): the camera's own estimate at capture
    label_curve: Floats | None = None  # (m, 3) corners, warm to cool, of the line that kelvin labels lie on

    def __len__(self) -> int:
        return len(self.thumbnails)

    @property
    def family(self) -> str:
        """The set's name, the same for every rendition of its shots."""
        return self.set_name.rpartition("_")[0] if self.set_name.endswith(_RENDITIONS) else self.set_name

    @property
    def lacks_tint(self) -> bool:
        """Whether the labels are temperatures only. They then say nothing of tint, least of all zero."""
        return self.label_curve is not None

    def lux_at(self, index: int) -> float | None:
        return None if self.lux is None else float(self.lux[index])

    def subset(self, chosen: ArrayLike) -> Shots:
        """The shots that a boolean mask, or an array of indices, picks."""
        indices = np.arange(len(self))[np.asarray(chosen)]
        arrays = {key: array[indices] for key in _PER_SHOT if (array := getattr(self, key)) is not None}
        return replace(self, thumbnails=[self.thumbnails[index] for index in indices], **arrays)


def with_label_whites(shots: Sequence[Shots], training: Sequence[Shots] | None = None) -> list[Shots]:
    """Give each uncalibrated camera the median of its labels in `training` (default: `shots`) as white."""

    def calibrated(part: Shots) -> Shots:
        labels = [other.illuminants for other in training or shots if other.sensor.name == part.sensor.name]
        if part.sensor.white is not None or not labels:
            return part
        white = log_chroma_to_rgb(np.median(log_chroma(np.concatenate(labels)), axis=0))
        return replace(part, sensor=part.sensor.with_white(white))

    return [calibrated(part) for part in shots]


def split(shots: Sequence[Shots], fold: int, also: Sequence[Shots] = ()) -> tuple[list[Shots], list[Shots]]:
    """Training and test shots, when `fold` of `shots` is held out and `also` joins the training only.

    The fold is held out of every rendition in `also` too, and so is any shot with the camera and name
    of a tested one. Uncalibrated cameras get their white from the training side.
    """
    test = [part.subset(part.folds == fold) for part in shots if fold in part.folds]
    families = {part.family for part in shots}
    training = [part.subset(part.folds != fold) for part in shots]
    for part in also:
        held = (part.folds == fold) & (part.family in families)
        for tested in test:
            if tested.sensor.name == part.sensor.name:
                held |= np.isin(part.names, tested.names)
        training.append(part.subset(~held))
    training = [part for part in training if len(part)]
    return with_label_whites(training), with_label_whites(test, training)


def all_folds(shots: Sequence[Shots]) -> list[int]:
    return sorted({int(fold) for part in shots for fold in part.folds})
