"""Calibrating through a service: nothing changes until it is kept, and then it lasts."""

import json

import pytest

from awb.cli import main
from firmware_bridge.colour import angle_deg
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.imager import Mode
from tests.calibration_bench import Lens, field, save_dng, shots, stock
from tests.libcamera_stand_in import Module, fixtures
from tests.serving import ask, serving

pi = fixtures.pi

LENS = Lens((0.25, 0.05, 0.08))
FIELD = {"target": "field", "frames": 2}


def post(service, name, values=None):
    return ask(service.entry, f"/api/{name}", values or {}).json


@pytest.mark.parametrize("pi", ["pisp"], indirect=True)
def test_keep_restart_and_undo_on_a_pi(pi, state_dir):
    world = field(Sensor.named("imx219", pi.platform), LENS)
    pi.plug_in(Module("imx219", speed=2, world=lambda _: world))
    camera = {"source": "0", "size": (320, 240)}
    with serving(camera=camera) as service:
        balance = service.session.balance
        stock_tuning = balance.status.tuning
        assert "awb calibrate field" in balance.status.advice
        post(service, "settings", {"warmth": 0.25})
        post(service, "balance", {"grey": [0, 0, 1, 1]})

        proposal = post(service, "calibration/propose", FIELD)["proposal"]
        assert proposal["after"]["colour_deg"] < 0.25 * proposal["before"]["colour_deg"]
        assert ask(service.entry, "/calibration.png").data.startswith(b"\x89PNG")
        assert balance.status.tuning == stock_tuning
        assert post(service, "calibration/keep") == {"available": True, "kept": 1, "proposal": None}
        assert (kept := balance.status.tuning).startswith(str(state_dir))
        fixtures.wait_until(lambda: balance.status.applied and not balance.status.advice)
        assert angle_deg(balance.status.gains.illuminant, balance.measure((0, 0, 1, 1)).illuminant) < 0.2

    with serving(camera=camera) as service:
        balance = service.session.balance
        assert (balance.status.tuning, balance.status.source, balance.settings.warmth) == (kept, "card", 0.25)
        assert post(service, "calibration/undo")["kept"] == 0
        assert balance.status.tuning == stock_tuning
        assert "no calibration to undo" in post(service, "calibration/undo")["error"]
        assert service.session.take_picture().pixels.shape == (240, 320, 3)


@pytest.fixture
def replay(tmp_path):
    sensor, folder = stock("imx477", "vc4")[0], tmp_path / "blank"
    folder.mkdir()
    save_dng(
        folder / "0.dng", shots(sensor, field(sensor, LENS), 1, Mode((256, 192), "SBGGR12"))[0], "imx477"
    )
    return {"source": str(folder), "loop": True, "frame_rate": 30}


def test_the_command_uses_a_running_services_camera_and_changes_nothing_there(replay, tmp_path, capsys):
    with serving(camera=replay) as service:
        path = tmp_path / "lens.json"
        assert main(["calibrate", "field", "--camera", replay["source"], "-o", str(path), "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["steps"][0]["frames"] == 8
        assert not Sensor.from_tuning(path).tuning.alsc.adaptive
        assert ask(service.entry, "/api/calibration").json["kept"] == 0
        assert "no new calibration" in post(service, "calibration/keep")["error"]


def test_a_kept_calibration_yields_to_another_tuning_and_a_damaged_one_stops_nothing(
    replay, tmp_path, caplog
):
    with serving(camera=replay) as service:
        post(service, "calibration/propose", FIELD)
        post(service, "calibration/keep")
        kept = service.session.kept_tunings.newest
    own, _ = fixtures.tuning_document("imx477", "vc4", tmp_path)
    with serving(camera=replay | {"tuning": str(own)}) as service:
        assert service.session.balance.status.tuning == str(own)
    kept.write_text("{")
    with serving(camera=replay) as service:
        assert "built-in" in service.session.balance.status.tuning
    assert "without the kept calibration" in caplog.text
