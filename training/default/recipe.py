"""The recipe of the default model, from labelled shots to a model file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from awb.estimation.models.default_model import Camera, Settings, Stage
from awb.estimation.models.model_file import ModelMetadata
from training.default.graph import graph_of
from training.default.nystroem_svr import NystroemSvr
from training.default.patch_scenes import patch_scenes
from training.default.stages import Design, StageFitter
from training.default.views import ViewMaker
from training.export import export, provenance
from training.shots import Shots, count

DESIGNS = (
    Design(Stage(side=32, bins=8), dimensions=48, centres=512, views_per_shot=22),
    Design(Stage(side=64, bins=10), dimensions=80, centres=1024, views_per_shot=100),
)
MIN_SHOTS, MAX_SHOTS = 200, 20_000  # outside these, the number of views stays as it is


class Fitted(NamedTuple):
    settings: Settings
    svrs: list[NystroemSvr]  # the stages, then the judge of the last one's error
    provenance: dict[str, Any]

    def to_onnx(self) -> bytes:
        features = msgspec.to_builtins(self.settings)
        metadata = ModelMetadata(kind="default", features=features, provenance=self.provenance)
        return export(graph_of(self.svrs), metadata)


def fit_model(shots: Sequence[Shots], seed: int, effort: float) -> Fitted:
    rng = np.random.default_rng(seed)
    settings = Settings(
        stages=tuple(design.stage for design in DESIGNS),
        cameras=tuple(dict.fromkeys(Camera.of(part.sensor) for part in shots if not part.lacks_tint)),
        pi_pull=any(part.lacks_tint for part in shots),
    )
    size = min(max(count(shots), MIN_SHOTS), MAX_SHOTS) * effort
    maker = ViewMaker([*shots, *patch_scenes(max(round(size / 2), MIN_SHOTS), rng)], settings, rng)
    fitter = StageFitter(maker, len(settings.cameras), rng)
    svrs = []
    for design in DESIGNS:
        svrs += fitter.fit(design, round(size * design.views_per_shot), judged=design is DESIGNS[-1])
    return Fitted(settings, svrs, provenance(shots, "default", seed))
