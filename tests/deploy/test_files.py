"""Quick checks of what the installer puts in place. It is run only by check_installer.sh, in a scratch root."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from awb.config import Config, read_config
from firmware_bridge.cameras.pi.versions import TO_RECORD

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def run_tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    return subprocess.run([name, *arguments], cwd=ROOT, capture_output=True, text=True)


@pytest.fixture
def unit(tmp_path):
    """An instance of the service, for a program that exists."""
    text = (DEPLOY / "pi-awb@.service").read_text().replace("/opt/pi-awb/venv/bin/awb", sys.executable)
    (path := tmp_path / "pi-awb@0.service").write_text(text)
    return path


def test_shellcheck_finds_nothing():
    result = run_tool(
        "shellcheck", "--external-sources", *DEPLOY.glob("*.sh"), *ROOT.glob("tests/deploy/*.sh")
    )
    assert result.returncode == 0, result.stdout


def test_systemd_accepts_every_line_of_the_unit(unit):
    result = run_tool("systemd-analyze", "verify", "--man=no", unit)
    assert result.returncode == 0, result.stderr
    assert "pi-awb" not in result.stderr  # an unknown key is only a warning


def test_systemd_rates_the_sandbox_as_tight(unit):
    result = run_tool("systemd-analyze", "security", "--offline=yes", "--threshold=30", unit)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_example_changes_no_default():
    config = read_config(DEPLOY / "example.toml")
    assert str(config.camera.source) == "0"
    assert (config.balance, config.web, config.video) == (Config().balance, Config().web, Config().video)


def test_the_lines_that_the_example_offers_work(tmp_path):
    text = re.sub(r"^# (?=\w+ = |\[)", "", (DEPLOY / "example.toml").read_text(), flags=re.MULTILINE)
    (tmp_path / "0.toml").write_text(text)
    config = read_config(tmp_path / "0.toml")
    assert (config.camera.size, config.settings.mode) == ((1920, 1080), "timelapse")
    assert config.timelapse.folder == "/srv/pi-awb/timelapse"


@pytest.mark.parametrize(("version", "status"), [("0.3.30", 1), (TO_RECORD, 0), ("0.4.0", 0)])
def test_the_installer_names_a_picamera2_that_is_too_old(version, status):
    if not shutil.which("dpkg"):
        pytest.skip("needs dpkg")
    functions = (DEPLOY / "install.sh").read_text().removesuffix('main "$@"\n')
    result = run_tool(
        "bash", "-c", f"{functions}\npicamera2_version() {{ echo {version}; }}\ncheck_picamera2"
    )
    assert result.returncode == status
    assert (f"picamera2 {version} is too old: get {TO_RECORD}" in result.stderr) == bool(status)


def test_the_installer_sets_up_a_streamer_and_keeps_a_users_own_settings(tmp_path):
    functions, url = (
        (DEPLOY / "install.sh").read_text().removesuffix('main "$@"\n'),
        'http://me:a"b\\$c@pi:8080',
    )
    start = f"{functions}\nPYTHON={sys.executable} CONFIG={tmp_path} URL=$1 STREAMER=motion SENSOR=imx708\n"
    (tmp_path / "1.toml").write_text(run_tool("bash", "-c", f"{start}streamer_config 1", "-", url).stdout)
    config = read_config(tmp_path / "1.toml")
    assert (config.camera.source, config.camera.streamer, config.web.port) == (url, "motion", 8181)
    assert run_tool("bash", "-c", f"{start}check_streamer 1", "-", url).returncode == 0
    assert (
        "has settings of yours" in run_tool("bash", "-c", f"{start}check_streamer 1", "-", "http://pi").stderr
    )
