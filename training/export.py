"""From an ONNX graph to the bytes of a model file."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec
import onnx

from awb.estimation.models.model_file import METADATA_KEY, ModelMetadata
from training.shots import Shots

# What the oldest ONNX Runtime that we support can load.
OPSET = 17
IR_VERSION = 8


def export(model: onnx.ModelProto, metadata: ModelMetadata) -> bytes:
    """Check the graph and stamp it with our metadata. Equal arguments give equal bytes."""
    model.ir_version = IR_VERSION
    model.producer_name, model.producer_version = "pi-awb", version("pi-awb")
    model.graph.name = metadata.kind  # skl2onnx would name it at random
    onnx.helper.set_model_props(model, {METADATA_KEY: msgspec.json.encode(metadata).decode()})
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString(deterministic=True))


def provenance(shots: Sequence[Shots], method: str, seed: int) -> dict[str, Any]:
    """What a model was fitted to, for its metadata."""
    counts = {part.title: 0 for part in shots}
    for part in shots:
        counts[part.title] += len(part)
    return {"method": method, "seed": seed, "images": counts}
