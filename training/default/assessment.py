"""The model card's accuracy: the recipe fitted without each whole set, or without each fold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from awb.estimation.estimate import Estimate
from awb.estimation.models.default_model import DefaultModel
from awb.estimation.models.model_file import ModelFile
from awb.estimation.models.predictor import Predictor
from firmware_bridge.colour import Floats
from firmware_bridge.support.storage import write_atomically
from training.default import fit
from training.evaluation import estimate_each
from training.metrics import errors_deg, score
from training.protocols import by_fold, training_and_test
from training.shots import Shots, all_folds, family_of, with_label_whites

UNSEEN_SETS = ("gehler_shi", "nus8", "cube_plus", "intel_tau", "raspberry_pi_pisp", "raspberry_pi_vc4")
DESIGN_SET = "intel_tau"  # designs are compared on this one, so the others make the headline figures

_CONFIDENCE_BANDS = (0.0, 0.15, 0.3, 0.5, 0.7, 0.85, 1.0)


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Trial(NamedTuple):
    """One camera's shots, and what a model that never saw them makes of them."""

    model: Predictor
    shots: Shots
    estimates: Sequence[Estimate]

    @classmethod
    def of(cls, model: Predictor, shots: Shots) -> Trial:
        return cls(model, shots, estimate_each(model, shots))

    @property
    def lights(self) -> Floats:
        return np.array([estimate.illuminant for estimate in self.estimates])

    @property
    def confidences(self) -> Floats:
        return np.array([estimate.confidence for estimate in self.estimates])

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
        for family in dict.fromkeys(map(family_of, UNSEEN_SETS)):
            tested = [part for part in self.shots if part.set_name in UNSEEN_SETS and part.family == family]
            others = [part for part in self.shots if part.family != family]
            if tested and others:
                trials += self._trials(family, with_label_whites(others), with_label_whites(tested))
        return trials

    def _trials(self, held_out: str, training: Sequence[Shots], test: Sequence[Shots]) -> list[Trial]:
        """Kelvin labels are people's choices, not measurements, so they train only if there are no others."""
        training = [part for part in training if not part.lacks_tint] or training
        path = self.folder / f"without-{held_out}.onnx" if self.folder else None
        if path and not path.exists():
            write_atomically(path, fit(training, self.seed))
        model = DefaultModel(ModelFile.open(path or fit(training, self.seed)))
        return [Trial.of(model, part) for part in test]


def by_set(trials: Sequence[Trial]) -> Iterator[tuple[str, list[Trial]]]:
    for name in dict.fromkeys(trial.shots.set_name for trial in trials):
        yield name, [trial for trial in trials if trial.shots.set_name == name]


def reported(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if not trial.shots.lacks_tint and trial.shots.family != DESIGN_SET]


def all_errors(trials: Sequence[Trial]) -> Floats:
    return np.concatenate([trial.errors for trial in trials])


def within_bound(trials: Sequence[Trial]) -> str:
    bounds = [estimate.error_bound_deg for trial in trials for estimate in trial.estimates]
    return f"{np.mean(all_errors(trials) <= bounds):.0%}"


def second_lights(trials: Sequence[Trial]) -> str:
    """Of how many pictures it is said that there is one."""
    return f"{np.mean([bool(estimate.other_light) for trial in trials for estimate in trial.estimates]):.1%}"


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
            within_bound(own),
            second_lights(own),
        ]

    rows = [row(name, own) for name, own in by_set(trials)]
    if pooled := reported(trials):
        rows.append(row(f"All measured lights but {DESIGN_SET}'s", pooled))
    header = ["Set", "Mean", "Median", "Worst 25%", *(f"Fold {fold}" for fold in folds)]
    header += ["Confident half", "Within bound", "Two lights"]
    return Table(title, header, rows)


def confidence(trials: Sequence[Trial]) -> Table:
    errors, estimates = all_errors(trials), [estimate for trial in trials for estimate in trial.estimates]
    stated = np.array([(own.typical_error_deg, own.error_bound_deg) for own in estimates])
    bands = np.digitize([own.confidence for own in estimates], _CONFIDENCE_BANDS[1:-1])
    rows = []
    for band in np.unique(bands):
        own, (low, high) = bands == band, _CONFIDENCE_BANDS[band : band + 2]
        found = *np.percentile(errors[own], [50, 90]), *np.median(stated[own], axis=0)
        rows.append([f"{low:g} to {high:g}", f"{own.mean():.1%}", *found])
    header = ["Confidence", "Photographs", "Median", "9 in 10 are under", "Stated median", "Stated bound"]
    return Table("Error by confidence", header, rows)
