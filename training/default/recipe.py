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
from training.default.stages import CascadeFitter, Design
from training.default.views import Mix, ViewMaker
from training.export import export, provenance
from training.shots import Shots, count

STAGES = {
    Stage(side=32, bins=8, zoom=0.7, levelled=True, caution=0.5): Design(48, 384, 36, Mix(distracted=0.5)),
    Stage(side=64, bins=9, zoom=1.1, passes=3): Design(64, 512, 50, Mix(distracted=0.3, twinned=0.6)),
}
JUDGE = Design(24, 256, 12, Mix(distracted=0.6, hopeless=0.06))
MIN_SHOTS, MAX_SHOTS = 200, 20_000  # outside these, the number of views stays as it is


class Fitted(NamedTuple):
    settings: Settings
    svrs: list[NystroemSvr]  # the stages, then their judge
    provenance: dict[str, Any]

    def to_onnx(self) -> bytes:
        features = msgspec.to_builtins(self.settings)
        metadata = ModelMetadata(kind="default", features=features, provenance=self.provenance)
        return export(graph_of(self.svrs[:-1], self.svrs[-1]), metadata)


def fit_model(shots: Sequence[Shots], seed: int, effort: float) -> Fitted:
    rng = np.random.default_rng(seed)
    settings = Settings(
        stages=tuple(STAGES),
        cameras=tuple(dict.fromkeys(Camera.of(part.sensor) for part in shots if not part.lacks_tint)),
    )
    size = min(max(count(shots), MIN_SHOTS), MAX_SHOTS) * effort
    maker = ViewMaker([*shots, *patch_scenes(max(round(size / 2), MIN_SHOTS), rng)], settings, rng)
    fitter = CascadeFitter(maker, len(settings.cameras), rng)
    svrs = [fitter.stage(stage, design, size) for stage, design in STAGES.items()]
    svrs.append(fitter.judge(JUDGE, size))
    return Fitted(settings, svrs, provenance(shots, "default", seed))
