"""A model file: one ONNX graph, with our format version, feature settings and provenance as metadata."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import onnxruntime

from firmware_bridge.errors import InputError
from firmware_bridge.support.storage import read_limited

FORMAT_VERSION = 1
METADATA_KEY = "pi-awb"
MAX_MODEL_BYTES = 1 << 30
DEFAULT_MODEL = Path(__file__).with_name("default.onnx")

T = TypeVar("T")


class ModelMetadata(msgspec.Struct, frozen=True, kw_only=True):
    """Stored as JSON under METADATA_KEY."""

    format_version: int = FORMAT_VERSION
    kind: str  # which features the graph takes: "default" or "paper"
    features: dict[str, Any]
    provenance: dict[str, Any] = {}


@dataclass(frozen=True)
class ModelFile:
    source: str
    session: onnxruntime.InferenceSession
    metadata: ModelMetadata

    @classmethod
    def open(cls, model: Path | bytes) -> ModelFile:
        source = "the model" if isinstance(model, bytes) else str(model)
        data = model if isinstance(model, bytes) else read_limited(model, MAX_MODEL_BYTES, "model")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # the other cores are the camera's
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False  # too slow for so small a graph
        options.log_severity_level = 4
        try:
            session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base
            raise broken_model(source, "it is not a whole ONNX file") from error
        try:
            stored = json.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            version = stored["format_version"]
        except (KeyError, TypeError, ValueError) as error:
            raise broken_model(source, "it has no pi-awb metadata") from error
        if version != FORMAT_VERSION:
            raise InputError(f"{source} has model format {version}, which is too new: upgrade pi-awb")
        return cls(source, session, _convert(stored, ModelMetadata, source))

    def features(self, settings: type[T]) -> T:
        """The feature settings, checked against a msgspec type."""
        return _convert(self.metadata.features, settings, self.source)


def broken_model(source: str, cause: str) -> InputError:
    return InputError(f"{source} is not a usable model ({cause}): make one with awb-train fit")


def _convert(stored: object, kind: type[T], source: str) -> T:
    try:
        return msgspec.convert(stored, kind)
    except msgspec.ValidationError as error:
        raise broken_model(source, str(error)) from error
