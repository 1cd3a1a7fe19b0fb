"""Checks that need no camera. The heavy libraries are imported late, since they may be what is broken."""

from __future__ import annotations

import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path

from awb.doctor.findings import Finding
from awb.stored.folders import SHARED_FOLDER, state_folder
from firmware_bridge.cameras.pi.versions import TO_RECORD, require_picamera2
from firmware_bridge.errors import CameraError

JOIN_VIDEO = "run sudo usermod -aG video $USER, and log in again"

_BOARD = Path("/proc/device-tree/model")
_LIBRARIES = ("numpy", "numba", "onnxruntime")


def check_system() -> Iterator[Finding]:
    board = _BOARD.read_text().rstrip("\0") if _BOARD.exists() else "not a Raspberry Pi"
    name = platform.freedesktop_os_release()["PRETTY_NAME"] if sys.platform == "linux" else platform.system()
    memory_mib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    found = f"{board}; {name}, {platform.release()} {platform.machine()}; {memory_mib} MiB"
    if sys.maxsize > 2**32:
        yield Finding("system", "ok", found)
    else:
        yield Finding("system", "failed", f"{found}; it is 32-bit: install the 64-bit Raspberry Pi OS")


def check_versions() -> Iterator[Finding]:
    versions = {"pi-awb": metadata.version("pi-awb"), "Python": platform.python_version()}
    with suppress(metadata.PackageNotFoundError):  # its import would end this process
        if metadata.version("onnxruntime") == "1.21.0":
            cure = "run deploy/install.sh again, or pip install 'onnxruntime!=1.21.0'"
            yield Finding("versions", "failed", f"ONNX Runtime 1.21.0 crashes a Pi 4: {cure}")
            return
    for name in _LIBRARIES:
        try:
            versions[name] = import_module(name).__version__
        except (ImportError, OSError, ValueError) as error:
            yield Finding("versions", "failed", f"{name} can't be imported ({error}): install pi-awb again")
            return
    with suppress(metadata.PackageNotFoundError):  # the camera's check says what to do about that
        versions["picamera2"] = metadata.version("picamera2")
    yield Finding("versions", "ok", ", ".join(map(" ".join, versions.items())))


def check_picamera2() -> Iterator[Finding]:
    """Finds only a fault."""
    try:
        require_picamera2(TO_RECORD, "for pi-awb")
    except CameraError as error:
        yield Finding("picamera2", "failed", str(error))


def check_storage() -> Iterator[Finding]:
    folder = state_folder()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
        trial.write(b"is there room?")
    if SHARED_FOLDER.is_dir() and not os.access(SHARED_FOLDER, os.W_OK):
        yield Finding("storage", "warning", f"you don't share the service's {SHARED_FOLDER}: {JOIN_VIDEO}")
    else:
        yield Finding("storage", "ok", f"state, profiles and scenes are kept in {folder}")


def check_kernels() -> Iterator[Finding]:
    from awb.live.warm_up import warm_up
    from firmware_bridge.support.compiled import compilations

    warm_up()
    if count := compilations():
        cure = "run deploy/install.sh again, or python -m awb.precompile in a venv of your own"
        yield Finding("kernels", "warning", f"{count} were not yet compiled for this processor: {cure}")
    else:
        yield Finding("kernels", "ok", "already compiled for this processor")


def check_model(path: str | None) -> Iterator[Finding]:
    from awb.estimation.estimator import load_predictor
    from awb.estimation.models.model_file import DEFAULT_MODEL

    load_predictor(path or DEFAULT_MODEL)
    yield Finding("model", "ok", f"{path or 'the default model'} loads")
