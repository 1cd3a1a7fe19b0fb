"""`python -m tests.benchmarks [TOPIC...]` prints a Markdown table. Slow topics run only by name."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

import awb  # noqa: F401 (it turns off ONNX Runtime's telemetry, before any benchmark can start it)


def shown(value, unit):
    if value is None:
        return ""
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{value:.3g} {unit}" if value < 1000 else f"{value:,.0f} {unit}"


def main(topics):
    modules = {
        path.stem.split("_", 1)[1]: path.stem for path in sorted(Path(__file__).parent.glob("[bs]*_*.py"))
    }
    if unknown := set(topics) - set(modules):
        sys.exit(f"unknown topic {unknown.pop()!r}: choose from {', '.join(modules)}")
    print("| Task | pi-awb | Peer | Its figure | Peer ÷ ours | Goal |\n|---|---|---|---|---|---|")
    for topic in topics or [topic for topic, name in modules.items() if name.startswith("bench_")]:
        for row in importlib.import_module(f"tests.benchmarks.{modules[topic]}").run():
            ratio = f"{row.theirs / row.ours:,.2f}×" if row.theirs and row.ours else ""
            cells = (
                row.task,
                shown(row.ours, row.unit),
                row.peer,
                shown(row.theirs, row.unit),
                ratio,
                row.goal,
            )
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[variable] = "1"
    with tempfile.TemporaryDirectory() as state:
        os.environ["AWB_STATE_DIR"] = state
        main(sys.argv[1:])
