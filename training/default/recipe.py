"""The recipe of the default model, from labelled shots to a model file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from sklearn.svm import SVR

from awb.cells import Singles, describe
from awb.default_model import Settings, correction_inputs, read, view_of
from awb.model_file import ModelMetadata
from firmware_bridge.colour import log_chroma
from training.default.graph import graph_of
from training.default.stages import Design, Stage, StageFitter
from training.default.views import ViewMaker
from training.export import export, provenance
from training.shots import Shots

DESIGNS = Design(8, 64, 512, 300_000), Design(10, 96, 1024, 500_000)


@dataclass
class Fitted:
    settings: Settings
    regressors: list[Any]
    provenance: dict[str, Any]

    def regress(self, stage: int, inputs: Singles) -> list[float]:
        """As DefaultModel.regress, through scikit-learn."""
        return list(self.regressors[stage].predict(inputs[None]).ravel())

    def to_onnx(self) -> bytes:
        features = msgspec.to_builtins(self.settings)
        metadata = ModelMetadata(kind="default", features=features, provenance=self.provenance)
        return export(graph_of(self.regressors), metadata)


def fit_model(shots: Sequence[Shots], seed: int, effort: float) -> Fitted:
    rng = np.random.default_rng(seed)
    full = [part for part in shots if not part.lacks_tint] or shots
    cameras = tuple(dict.fromkeys(part.sensor.white for part in full if part.sensor.white))
    fitter = StageFitter(ViewMaker(full, cameras, rng), len(cameras), rng)
    stages: list[Stage] = []
    for design in DESIGNS:
        stages.append(fitter.fit(design._replace(views=int(design.views * effort)), stages))
    pi = [part for part in shots if part.lacks_tint]
    settings = Settings(bins=tuple(stage.bins for stage in stages), cameras=cameras, corrects_pi=bool(pi))
    model = Fitted(settings, [stage.svr for stage in stages], provenance(shots, "default", seed))
    if pi:
        model.regressors.append(_correction(model, pi))
    return model


def _correction(model: Fitted, shots: Sequence[Shots]) -> Any:
    inputs, targets = [], []
    for part in shots:
        to_common, _, camera = view_of(part.sensor, model.settings.cameras)
        warmths = log_chroma(part.illuminants @ to_common.T) @ [0.5, -0.5]
        warmest = log_chroma(to_common @ part.label_curve[0]) @ [0.5, -0.5]
        for index, thumbnail in enumerate(part.thumbnails):
            cells = describe(thumbnail, to_common)
            reading = read(model.regress, model.settings, cells, camera)
            warmth = (reading.u - reading.v) / 2
            if warmths[index] < warmest - 0.01 or warmth < warmest:
                for lux in (part.lux_at(index), None):
                    inputs.append(correction_inputs(reading, cells, lux))
                    targets.append(warmths[index] - warmth)
    return SVR(gamma=10, C=0.15, epsilon=0.01).fit(inputs, targets)
