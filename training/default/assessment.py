"""The model card's accuracy: the recipe fitted without each fold, and without each of three whole sets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from awb.estimation.models.default_model import DefaultModel
from awb.estimation.models.model_file import ModelFile
from firmware_bridge.colour import Floats
from firmware_bridge.support.storage import write_atomically
from training.default import fit
from training.evaluation import estimate_each
from training.metrics import errors_deg, score
from training.protocols import by_fold, training_and_test
from training.shots import Shots, all_folds, with_label_whites

UNSEEN_SETS = ("gehler_shi", "nus8", "cube_plus")

_CONFIDENCE_BANDS = (0.0, 0.15, 0.3, 0.5, 0.7, 0.85, 1.0)


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Trial(NamedTuple):
    """One camera's shots, and what a model that never saw them makes of them."""

    model: DefaultModel
    shots: Shots
    lights: Floats
    confidences: Floats

    @classmethod
    def of(cls, model: DefaultModel, shots: Shots) -> Trial:
        found = estimate_each(model, shots)
        lights, confidences = [one.illuminant for one in found], [one.confidence for one in found]
        return cls(model, shots, np.array(lights), np.array(confidences))

    @property
    def errors(self) -> Floats:
        return errors_deg(self.lights, self.shots)

    def again(self, **changes: object) -> Trial:
        """With some fields of the shots replaced."""
        return Trial.of(self.model, replace(self.shots, **changes))  # type: ignore[arg-type]


class Bench(NamedTuple):
    shots: Sequence[Shots]
    seed: int
    folder: Path | None  # keeps the fitted models, and supplies those that it already has

    def by_folds(self) -> list[Trial]:
        """Each fold is held out of every set at once."""
        trials = []
        for fold, masks in zip(all_folds(self.shots), by_fold(self.shots), strict=True):
            trials += self._trials(f"fold-{fold}", *training_and_test(self.shots, masks, ()))
        return trials

    def by_sets(self) -> list[Trial]:
        trials = []
        for name in UNSEEN_SETS:
            tested = [part for part in self.shots if part.set_name == name and part.sensor.white]
            others = [part for part in self.shots if part.family != name]
            if tested and others:
                trials += self._trials(name, with_label_whites(others), tested)
        return trials

    def _trials(self, held_out: str, training: Sequence[Shots], test: Sequence[Shots]) -> list[Trial]:
        path = self.folder / f"without-{held_out}.onnx" if self.folder else None
        if path and not path.exists():
            write_atomically(path, fit(training, self.seed))
        model = DefaultModel(ModelFile.open(path or fit(training, self.seed)))
        return [Trial.of(model, part) for part in test]


def by_set(trials: Sequence[Trial]) -> Iterator[tuple[str, list[Trial]]]:
    for name in dict.fromkeys(trial.shots.set_name for trial in trials):
        yield name, [trial for trial in trials if trial.shots.set_name == name]


def all_errors(trials: Sequence[Trial]) -> Floats:
    return np.concatenate([trial.errors for trial in trials])


def accuracy(title: str, trials: Sequence[Trial]) -> Table:
    folds = all_folds([trial.shots for trial in trials])

    def row(name: str, own: Sequence[Trial]) -> list[object]:
        summary = score([trial.lights for trial in own], [trial.shots for trial in own])
        errors, in_fold = all_errors(own), np.concatenate([trial.shots.folds for trial in own])
        ranked = errors[np.argsort(-np.concatenate([trial.confidences for trial in own]))]
        sure, unsure = np.array_split(ranked, 2)
        means = [float(errors[in_fold == fold].mean()) if fold in in_fold else "" for fold in folds]
        return [
            name,
            summary.mean,
            summary.median,
            summary.worst25,
            *means,
            float(sure.mean() / unsure.mean()),
        ]

    rows = []
    for name, own in by_set(trials):
        rows.append(row(name, own))
        if all(trial.shots.lux is not None for trial in own):
            rows.append(row(f"{name}, no lux", [trial.again(lux=None) for trial in own]))
            for label, factor in (("× 3", 3), ("÷ 3", 1 / 3)):
                wrong = [trial.again(lux=np.multiply(trial.shots.lux, factor)) for trial in own]  # type: ignore[arg-type]
                rows.append(row(f"{name}, lux {label}", wrong))
    if tinted := [trial for trial in trials if not trial.shots.lacks_tint]:
        rows.append(row("All with full labels", tinted))
    header = ["Set", "Mean", "Median", "Worst 25%", *(f"Fold {fold}" for fold in folds), "Confident half"]
    return Table(title, header, rows)


def confidence(trials: Sequence[Trial]) -> Table:
    errors, confidences = all_errors(trials), np.concatenate([trial.confidences for trial in trials])
    bands = np.digitize(confidences, _CONFIDENCE_BANDS[1:-1])
    rows = []
    for band in np.unique(bands):
        own, (low, high) = errors[bands == band], _CONFIDENCE_BANDS[band : band + 2]
        rows.append([f"{low:g} to {high:g}", f"{len(own) / len(errors):.1%}", *np.percentile(own, [50, 90])])
    return Table("Error by confidence", ["Confidence", "Photographs", "Median", "9 in 10 are under"], rows)
