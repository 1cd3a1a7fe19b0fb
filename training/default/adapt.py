"""Adapting a default model to one camera, from a few labelled shots.

Two things are learned: where this unit's daylight really lies, and a linear ε-SVR for what is left.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import onnx
from sklearn.svm import LinearSVR

from awb.default_model import Adaptation, Camera, Cascade, DefaultModel, Reading, Setup, Terms, conclude
from awb.model_file import ModelFile
from firmware_bridge.colour import Floats, angle_deg
from firmware_bridge.errors import InputError
from training.default.views import common_chroma
from training.export import export, provenance
from training.metrics import as_scored
from training.shots import Ints, Shots, count, sample_of, with_label_whites

MIN_SHOTS, MAX_SHOTS = 6, 500  # more than that are sampled
ROUNDS = 10  # of validation, where the shots come without folds

PENALTY, EPSILON = 30.0, 0.005
SPREADS = np.array([0.02, 0.05, 0.1, 0.1])  # the likely size of the weight of each of Reading.terms
SHIFT_GAIN = 1.5  # a wrong white shows only in part, since the model also trusts the picture

_NO_TERMS: Terms = (0.0, 0.0, 0.0, 0.0)


class Result(NamedTuple):
    adaptation: Adaptation
    before_deg: float
    after_deg: float  # each shot judged by an adaptation that did not see it

    @property
    def helps(self) -> bool:
        return self.after_deg < self.before_deg

    def applied_to(self, model: Cascade) -> Cascade:
        return Cascade(msgspec.structs.replace(model.settings, adaptation=self.adaptation), model.regress)


def adapt(shots: Sequence[Shots], model: Path, seed: int = 0) -> bytes:
    """The adapted model's file. Raises InputError if it validates worse than `model`."""
    file = ModelFile.open(model)
    if file.metadata.kind != "default":
        raise InputError(f"{model} is a {file.metadata.kind} model: only a default one can be adapted")
    base = DefaultModel(file)
    result = fit_adaptation(base, _one_camera(sample_of(shots, MAX_SHOTS, seed)))
    if not result.helps:
        raise InputError(
            f"adapting would not help ({result.before_deg:.2f}° before, {result.after_deg:.2f}° after, on "
            "shots left out), so nothing was written: keep the model, or add shots of more scenes and lights"
        )
    record = provenance(shots, "adapt", seed) | {
        "before_deg": result.before_deg,
        "after_deg": result.after_deg,
    }
    earlier = file.metadata.provenance
    metadata = msgspec.structs.replace(
        file.metadata,
        features=msgspec.to_builtins(result.applied_to(base).settings),
        provenance=earlier | {"images": earlier.get("images", {}) | record["images"], "adaptation": record},
    )
    return export(onnx.load(model, "protobuf"), metadata)


def _one_camera(shots: Sequence[Shots]) -> Shots:
    first, *others = shots = with_label_whites(shots)
    if any(not Camera.of(first.sensor).matches(part.sensor) for part in others):
        names = ", ".join(dict.fromkeys(part.title for part in shots))
        raise InputError(f"these shots come from several cameras ({names}): adapt to one at a time")
    if count(shots) < MIN_SHOTS:
        raise InputError(f"adapting needs at least {MIN_SHOTS} shots, not {count(shots)}: add more")
    luxes = [part.lux for part in shots if part.lux is not None]
    return Shots(
        set_name=first.set_name,
        sensor=first.sensor,
        thumbnails=[thumbnail for part in shots for thumbnail in part.thumbnails],
        illuminants=np.concatenate([part.illuminants for part in shots]),
        folds=np.concatenate([part.folds for part in shots]),
        names=np.concatenate([part.names for part in shots]),
        lux=np.concatenate(luxes) if len(luxes) == len(shots) else None,
        label_curve=first.label_curve,
    )


def fit_adaptation(model: Cascade, shots: Shots) -> Result:
    """Any adaptation that the model already has is replaced, and is what the new one has to beat."""
    setup, everything = model.setup(shots.sensor), np.arange(len(shots))
    lights = common_chroma(shots.illuminants, setup.to_common) @ [[0.5, 0.5], [-0.5, 0.5]]
    taught = np.array([1, not shots.lacks_tint])

    def read(setup: Setup, chosen: Ints) -> list[Reading]:
        return [model.read(shots.thumbnails[index], setup, shots.lux_at(index)) for index in chosen]

    def misses(readings: Sequence[Reading], chosen: Ints) -> Floats:
        return np.asarray((lights[chosen] - np.array(readings)[:, :2]) * taught)

    def learn(chosen: Ints) -> Adaptation:
        warmer, pinker = (SHIFT_GAIN * np.median(unadapted[chosen], axis=0)).tolist()
        shifted = Adaptation(
            Camera.of(shots.sensor), (pinker + warmer, pinker - warmer), _NO_TERMS, _NO_TERMS
        )
        readings = read(setup._replace(adaptation=shifted), chosen)
        terms = np.array([reading.terms for reading in readings])
        weights = [_weights(terms, target) for target in misses(readings, chosen).T]
        return msgspec.structs.replace(shifted, warmer=weights[0], pinker=weights[1])

    def estimates(setup: Setup, chosen: Ints) -> Floats:
        return np.array([conclude(reading, setup).illuminant for reading in read(setup, chosen)])

    def mean_error(found: Floats) -> float:
        return float(angle_deg(as_scored(found, shots), shots.illuminants).mean())

    unadapted = misses(read(setup._replace(adaptation=None), everything), everything)
    folds = shots.folds if len(set(shots.folds)) > 1 else everything % ROUNDS
    validated = np.empty((len(shots), 3))
    for fold in set(folds):
        held = folds == fold
        validated[held] = estimates(setup._replace(adaptation=learn(everything[~held])), everything[held])
    return Result(learn(everything), mean_error(estimates(setup, everything)), mean_error(validated))


def _weights(terms: Floats, target: Floats) -> Terms:
    svr = LinearSVR(C=PENALTY, epsilon=EPSILON, fit_intercept=False, max_iter=100_000, random_state=0)
    a, b, c, d = (svr.fit(terms * SPREADS, target).coef_ * SPREADS).tolist()
    return a, b, c, d
