import stat
from contextlib import closing
from pathlib import Path

import pytest

from awb.service.registry import Claim, holder, read_entry, running
from firmware_bridge.errors import CameraError

URLS = ("http://127.0.0.1:8080/",) * 2


def test_one_service_for_each_real_camera():
    with closing(Claim(0)) as first, closing(Claim("1")) as second:
        entries = [claim.publish(*URLS) for claim in (first, second)]
        assert running() == entries
        assert (holder("01"), holder("sim")) == (entries[1], None)
        assert entries[0].token != entries[1].token
        with pytest.raises(CameraError, match="already has it"):
            Claim("0")
    assert running() == []


def test_simulators_may_run_side_by_side():
    with closing(Claim("sim")) as first, closing(Claim("SIM")) as second:
        assert (first.name, second.name) == ("sim", "sim-2")


def test_the_token_outlasts_a_restart_but_not_damage(state_dir):
    def token():
        with closing(Claim(0)) as claim:
            return claim.publish(*URLS).token

    first = token()
    assert len(first) >= 32
    assert token() == first
    (state_dir / "services/camera0.json").write_bytes(b'{"name": "\xff')
    assert token() not in (first, "")


@pytest.mark.parametrize(("folder_mode", "is_shared"), [(0o775, False), (0o2770, True)])
def test_the_token_is_private_unless_the_folder_is_shared(state_dir, folder_mode, is_shared):
    state_dir.chmod(folder_mode)
    with closing(Claim(0)) as claim:
        claim.publish(*URLS)
    mode = (state_dir / "services/camera0.json").stat().st_mode
    assert (bool(mode & stat.S_IRGRP), mode & stat.S_IRWXO) == (is_shared, 0)


def test_a_disk_that_refuses_does_not_stop_the_service(state_dir, caplog):
    (state_dir / "services").touch()
    with closing(Claim(0)) as claim:
        assert claim.publish(*URLS).token
    assert "will not find this service" in caplog.text


def test_the_stored_format_still_opens():
    entry = read_entry(Path(__file__).parents[2] / "fixtures/service-v1.json")
    assert entry.login_link == "http://raspberrypi.local:8080/#token=example"
