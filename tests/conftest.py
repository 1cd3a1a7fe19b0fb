import os
from pathlib import Path

import pytest

import awb  # noqa: F401 (it turns off ONNX Runtime's telemetry, before any test can start it)


@pytest.fixture(scope="session")
def data():
    """The folder of real photographs, raw files, spectra and tunings."""
    if not os.environ.get("AWB_DATA"):
        pytest.skip("needs real data: set AWB_DATA to its folder")
    return Path(os.environ["AWB_DATA"]).resolve()


@pytest.fixture(autouse=True)
def state_dir(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own state or configuration."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("AWB_STATE_DIR", str(folder))
    monkeypatch.setenv("AWB_CONFIG_DIR", str(tmp_path_factory.mktemp("config")))
    return folder
