"""Fitting and scoring models on a laptop: the `awb-train` command."""

import awb  # noqa: F401 (it turns off ONNX Runtime's telemetry, before skl2onnx can start it)
