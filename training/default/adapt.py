"""Adapting a default model to one camera, from a few labelled shots.

Two things are learned: where this unit's daylight really lies, and a linear ε-SVR for what is left.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import onnx
from sklearn.svm import LinearSVR

from awb.estimation.models.default_model import Adaptation, Camera, Cascade, DefaultModel, Terms
from awb.estimation.models.grey_world import GreyWorld
from awb.estimation.models.model_file import ModelFile
from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError
from training.default.views import common_chroma
from training.evaluation import predict
from training.export import export, provenance
from training.metrics import errors_deg
from training.shots import Shots, count, sample_of, with_label_whites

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
        return _with(model, self.adaptation)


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
    first = shots[0]
    if len({part.sensor.white or part.sensor.name for part in shots}) > 1:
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
    """Any adaptation that the model already has is replaced, and is what the new one has to beat.

    A camera without a calibration has only the grey world to beat, and may be best served by just a white.
    """
    folds = shots.folds if len(set(shots.folds)) > 1 else np.arange(len(shots)) % ROUNDS

    def validated_deg(learn: Callable[[Cascade, Shots], Adaptation]) -> float:
        errors = np.empty(len(shots))
        for fold in set(folds):
            held = folds == fold
            adapted = _with(model, learn(model, shots.subset(~held)))
            errors[held] = errors_deg(predict(adapted, shots.subset(held)), shots.subset(held))
        return float(errors.mean())

    scores = {
        learn: validated_deg(learn) for learn in ([_full] if shots.sensor.white else [_white_only, _full])
    }
    best = min(scores, key=scores.__getitem__)
    try:
        before = predict(model, shots)
    except InputError:
        before = predict(GreyWorld(), shots)
    return Result(best(model, shots), float(errors_deg(before, shots).mean()), scores[best])


def _white_only(_: Cascade, shots: Shots) -> Adaptation:
    (calibrated,) = with_label_whites([shots])
    return Adaptation(Camera.of(calibrated.sensor), (0.0, 0.0), _NO_TERMS, _NO_TERMS)


def _full(model: Cascade, shots: Shots) -> Adaptation:
    def misses(adaptation: Adaptation) -> tuple[Floats, Floats]:
        """What is left of each shot's warmth and tint, and its terms."""
        setup = _with(model, adaptation).setup(shots.sensor)
        readings = [model.read(cells, setup) for cells in shots.thumbnails]
        lights = common_chroma(shots.illuminants, setup.to_common) @ [[0.5, 0.5], [-0.5, 0.5]]
        left = (lights - [reading[:2] for reading in readings]) * [1, not shots.lacks_tint]
        return left, np.array([reading.terms for reading in readings])

    plain = _white_only(model, shots)
    warmer, pinker = (SHIFT_GAIN * np.median(misses(plain)[0], axis=0)).tolist()
    shifted = msgspec.structs.replace(plain, shift=(pinker + warmer, pinker - warmer))
    left, terms = misses(shifted)
    return msgspec.structs.replace(
        shifted, warmer=_weights(terms, left[:, 0]), pinker=_weights(terms, left[:, 1])
    )


def _with(model: Cascade, adaptation: Adaptation) -> Cascade:
    return Cascade(
        msgspec.structs.replace(model.settings, adaptation=adaptation, pi_pull=False), model.regress
    )


def _weights(terms: Floats, target: Floats) -> Terms:
    svr = LinearSVR(C=PENALTY, epsilon=EPSILON, fit_intercept=False, max_iter=100_000, random_state=0)
    a, b, c, d = (svr.fit(terms * SPREADS, target).coef_ * SPREADS).tolist()
    return a, b, c, d
