import numpy as np
import pytest

from awb.service.history import History
from firmware_bridge.colour import Gains, angle_deg
from tests.libcamera_stand_in.fixtures import tuning_document, wait_until
from tests.serving import CARD, SMALL_SIM, ask, serving


@pytest.fixture
def service():
    with serving(profiles={"Flash": {"gains": [2.0, 1.5]}}) as service:
        yield service


def applied(service):
    assert service.session.balance.wait_until_settled(30)
    return service.session.camera.take_picture(30).gains


def error_deg(service, gains):
    return angle_deg(Gains(*gains).illuminant, service.session.camera.true_light)


def test_status_describes_the_light(service):
    status = ask(service.entry, "/api/status").json
    assert (status["camera"], status["sensor"], status["state"]) == ("sim", "imx708", "settled")
    assert error_deg(service, status["gains"]) < 4
    assert 2500 < status["temperature_k"] < 3400
    assert status["problems"] == []


def test_changes_reach_the_camera(service):
    entry, automatic = service.entry, applied(service)
    assert ask(entry, "/api/lock", b"").json["state"] == "locked"
    assert ask(entry, "/api/settings", {"temperature_k": 6000, "tint": 0.01}).json["state"] == "manual"
    assert applied(service) == pytest.approx(service.session.balance.sensor.illuminant_at(6000, 0.01).gains)
    assert ask(entry, "/api/profiles/use", {"name": "flash"}).json["profile"] == "Flash"
    assert applied(service) == pytest.approx((2.0, 1.5))
    ask(entry, "/api/balance", {"grey": CARD})
    assert error_deg(service, applied(service)) < 1
    ask(entry, "/api/unlock", {})
    assert applied(service) == pytest.approx(automatic, rel=0.05)


def test_measuring_changes_nothing(service):
    measured = ask(service.entry, "/api/measure", {"grey": CARD}).json
    assert error_deg(service, measured["gains"]) < 1
    sky, trees = (
        ask(service.entry, "/api/measure", {"region": region, "infrared": True}).json["gains"]
        for region in ([0.6, 0, 0.4, 0.3], [0, 0.8, 0.5, 0.2])
    )
    assert trees[1] > 1.2 * sky[1]
    assert ask(service.entry, "/api/status").json["settings"] == {}


@pytest.mark.parametrize("name", ["../../../up", "<img src=x onerror=alert(1)>"])
def test_names_stay_text(service, state_dir, name):
    entry = service.entry
    assert name in ask(entry, "/api/profiles/save", {"name": name}).json["profiles"]
    assert ask(entry, "/api/scenes/teach", {"name": name, "profile": name}).json["scenes"] == [name]
    wait_until(lambda: ask(entry, "/api/status").json["profile"] == name)
    assert not [path for path in state_dir.rglob("*") if "<" in path.name]
    assert not [path for folder in (state_dir, *state_dir.parents[:2]) for path in folder.glob("up*")]
    assert ask(entry, "/api/scenes/forget", {"name": name}).json == {"scenes": [], "profiles": {}}
    assert ask(entry, "/api/profiles/delete", {"name": name}).json == {"profiles": ["Flash"]}


def test_bad_requests_name_the_cause_and_change_nothing(service, caplog):
    for path, body, code, words in [
        ("settings", b"{", 400, "not a JSON object"),
        ("settings", b"[1]", 400, "not a JSON object"),
        ("settings", b'{"mode": "\xff"}', 400, "not a JSON object"),
        ("settings", b'{"mask": ' + b"[" * 8000, 400, "not a JSON object"),
        ("settings", b'{"mask": ' + b"[" * 700 + b"]" * 700 + b"}", 400, "mask"),
        ("settings", b'{"gains": [NaN, 1]}', 400, "not a JSON object"),
        ("settings", {"gains": ["nan", 1]}, 400, "above zero"),
        ("settings", {"gains": [1e308, 1e-308]}, 400, "no light needs"),
        ("settings", {"gains": [0, 0]}, 400, "above zero"),
        ("settings", {"temprature_k": 3000}, 400, "did you mean 'temperature_k'"),
        ("settings", {"temperature_k": 5}, 400, "1500"),
        ("settings", {"self": 1}, 400, "unknown setting"),
        ("lock", {"gains": [1, 2]}, 400, "takes no"),
        ("balance", {}, 400, "grey"),
        ("balance", {"grey": [0.9, 0.9, 0.5, 0.5]}, 400, "not inside the picture"),
        ("profiles/use", {"name": "flush"}, 400, "did you mean 'Flash'"),
        ("profiles/save", {"name": "a\0b"}, 400, "characters of text"),
        ("profiles/save", {"name": "\u200b\u3164"}, 400, "can be seen"),
        ("scenes/tie", {"name": "none"}, 400, "not taught"),
        ("profiles/delete", {"name": "Flash"}, 400, "configuration"),
        ("scenes/teach", {"name": 7}, 400, "name"),
        ("settings", b" " * 20_000, 413, "16 KiB"),
        ("status", {}, 405, "method"),
        ("lock", None, 405, "method"),
        ("nothing", None, 404, "no such address"),
        ("%ff", None, 400, "malformed"),
    ]:
        response = ask(service.entry, f"/api/{path}", body)
        assert (response.status, words in response.json["error"]) == (code, True), response.json
    assert ask(service.entry, "/api/status").json["settings"] == {}
    assert not caplog.records


def test_histogram_counts_the_cells_around_the_curve(service):
    answer = ask(service.entry, "/api/histogram").json
    bins, (low, high) = np.array(answer["bins"]), np.array(answer["bounds"]).T
    mean = low + (high - low) * (np.average(bins[:, :2], 0, bins[:, 2]) + 0.5) / answer["size"]
    cells = service.session.balance.thumbnail.reshape(-1, 3)
    assert 0.9 * len(cells) < bins[:, 2].sum() <= len(cells)
    cells = cells[cells.all(axis=1)]
    assert mean == pytest.approx(np.median(np.log(cells[:, ::2] / cells[:, 1:2]), 0), abs=0.2)
    on_curve = {kelvin: point for kelvin, *point in answer["curve"]}
    assert answer["estimate"] == pytest.approx(on_curve[3000], abs=0.15)


def test_a_sensor_without_kelvin_still_has_charts():
    with serving(camera=SMALL_SIM | {"sensor": "imx219_noir"}) as service:
        assert ask(service.entry, "/api/histogram").json["curve"] == []
        history = wait_until(lambda: (answer := ask(service.entry, "/api/history").json)["age_s"] and answer)
        assert history["temperature_k"][0] is None
        assert history["red_gain"][0] > 0


def test_a_visitor_is_told_of_no_folder(tmp_path):
    (folder := tmp_path / "my lenses").mkdir()
    path, _ = tuning_document("imx708", "pisp", folder)
    with serving(camera=SMALL_SIM | {"tuning": path}) as service:
        assert ask(service.entry, "/api/status").json["tuning"] == str(path)
        assert ask(service.entry, "/api/status", token=False).json["tuning"] == path.name


def test_history_keeps_one_hour(service):
    history, status = History(), service.session.balance.status
    for second in range(8000):
        history.note(status._replace(temperature_k=2000 + second), second)
    columns = history.to_json(8000)
    assert (columns["age_s"][0], columns["age_s"][-1], len(columns["age_s"])) == (3600, 2, 1800)
    assert columns["temperature_k"][0] == 2000 + 8000 - 3600
