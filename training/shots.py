"""Labelled thumbnails: what every method is fitted to and scored on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firmware_bridge.colour import Floats, log_chroma, log_chroma_to_rgb
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import Sensor

Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# Folders that differ only in one of these endings count as one set: they hold the same shots, processed in
# another way, or more of the same cameras' shots.
_RENDITIONS = ("_ffcc", "_pisp", "_vc4", "_3cam")
_PER_SHOT = ("illuminants", "folds", "names", "groups", "lux", "temperatures_k", "stock_illuminants")


@dataclass(frozen=True, eq=False)
class Shots:
    """One camera's part of one data set. Every array has a row for each shot."""

    set_name: str
    sensor: Sensor  # its name is the camera's
    thumbnails: Sequence[Thumbnail]
    illuminants: Floats  # (n, 3), summing to 1
    folds: Ints  # related shots share a fold
    names: NDArray[np.str_]
    groups: NDArray[np.str_] | None = None  # such as places, for holding out one at a time
    lux: Floats | None = None
    temperatures_k: Floats | None = None
    stock_illuminants: Floats | None = None  # (n, 3): the camera's own estimate at capture
    label_curve: Floats | None = None  # (m, 3) corners, warm to cool, of the line that kelvin labels lie on

    def __len__(self) -> int:
        return len(self.thumbnails)

    @property
    def title(self) -> str:
        return f"{self.set_name}/{self.sensor.name}"

    @property
    def family(self) -> str:
        return family_of(self.set_name)

    @property
    def lacks_tint(self) -> bool:
        """Whether the labels are temperatures only. They then say nothing of tint, least of all zero."""
        return self.label_curve is not None

    @property
    def keys(self) -> NDArray[np.str_]:
        """Each shot's camera and name, which all its renditions share."""
        return np.char.add(f"{self.sensor.name}/", self.names)

    def lux_at(self, index: int) -> float | None:
        return None if self.lux is None else float(self.lux[index])

    def subset(self, chosen: ArrayLike) -> Shots:
        """The shots that a boolean mask, or an array of indices, picks."""
        indices = np.arange(len(self))[np.asarray(chosen)]
        arrays = {key: array[indices] for key in _PER_SHOT if (array := getattr(self, key)) is not None}
        return replace(self, thumbnails=[self.thumbnails[index] for index in indices], **arrays)


def family_of(set_name: str) -> str:
    """The name that every rendition of a set shares."""
    return set_name.rpartition("_")[0] if set_name.endswith(_RENDITIONS) else set_name


def with_label_whites(shots: Sequence[Shots], training: Sequence[Shots] | None = None) -> list[Shots]:
    """Give each uncalibrated camera the median of its labels in `training` (default: `shots`) as white."""

    def calibrated(part: Shots) -> Shots:
        labels = [other.illuminants for other in training or shots if other.sensor.name == part.sensor.name]
        if part.sensor.white is not None or not labels:
            return part
        white = log_chroma_to_rgb(np.median(log_chroma(np.concatenate(labels)), axis=0))
        return replace(part, sensor=part.sensor.with_white(white))

    return [calibrated(part) for part in shots]


def hold_out(
    shots: Sequence[Shots], masks: Sequence[Mask], also: Sequence[Shots] = ()
) -> tuple[list[Shots], list[Shots]]:
    """Training and test shots, when `masks` pick the tested ones and `also` joins the training only.

    No rendition of a tested shot trains. Uncalibrated cameras get their white from the training side.
    """
    test = [part.subset(mask) for part, mask in zip(shots, masks, strict=True) if mask.any()]
    tested_keys = np.concatenate([part.keys for part in test])
    training = [part.subset(~np.isin(part.keys, tested_keys)) for part in (*shots, *unrelated(also, test))]
    training = [part for part in training if len(part)]
    return with_label_whites(training), with_label_whites(test, training)


def unrelated(also: Sequence[Shots], test: Sequence[Shots]) -> list[Shots]:
    """`also`, less the tested folds of the same family: another camera may have shot the same scenes."""
    kept = (
        part.subset(~np.isin(part.folds, all_folds([own for own in test if own.family == part.family])))
        for part in also
    )
    return [part for part in kept if len(part)]


def split(shots: Sequence[Shots], fold: int, also: Sequence[Shots] = ()) -> tuple[list[Shots], list[Shots]]:
    """`hold_out` for one fold."""
    return hold_out(shots, [part.folds == fold for part in shots], also)


def all_folds(shots: Sequence[Shots]) -> list[int]:
    return sorted({int(fold) for part in shots for fold in np.unique(part.folds)})


def count(shots: Sequence[Shots]) -> int:
    return sum(map(len, shots))


def sample_of(shots: Sequence[Shots], size: int, seed: int) -> list[Shots]:
    """At most `size` of the shots, drawn at random and kept in order."""
    chosen = np.random.default_rng(seed).permutation(count(shots)) < size
    masks = np.split(chosen, np.cumsum([len(part) for part in shots])[:-1])
    return [part.subset(mask) for part, mask in zip(shots, masks, strict=True) if mask.any()]
