import shutil
from pathlib import Path

import pytest

import awb
from awb.live.profiles import Profiles
from firmware_bridge.cameras.interface import CameraIdentity
from tests.photographs import SENSOR, view
from tests.rig import Rig

FIXTURES = Path(__file__).parents[2] / "fixtures"


def profiles(kind="pi", port="cam0"):
    return Profiles(CameraIdentity(kind, "imx708", port), SENSOR)


@pytest.mark.parametrize("name", ["../../escape", "/etc/passwd", "a\\b: <c>?", "Küche ☀", "x" * 100])
def test_names_stay_text(name, state_dir):
    profiles().save(name, awb.Settings(gains=(2, 2)))
    assert profiles().names() == [name]
    assert [path.parent for path in state_dir.rglob("*") if path.is_file()] == [state_dir / "profiles/pi"]


def test_each_camera_prefers_its_own_and_a_simulator_sees_none():
    for port, red in (("cam0", 2), ("cam1", 3)):
        profiles(port=port).save("Bench", awb.Settings(gains=(red, 2)))
    assert [profiles(port=port).get("bench").settings.gains.red for port in ("cam0", "cam1")] == [2, 3]
    assert profiles(port="moved").names() == ["Bench"]
    assert profiles("sim").names() == []
    with pytest.raises(awb.InputError, match="did you mean 'Bench'"):
        profiles().get("Bnech")


def test_a_damaged_profile_harms_no_other(state_dir, caplog):
    profiles().save("first", awb.Settings(preset="cloudy"))
    (damaged,) = state_dir.rglob("*.json")
    damaged.write_text("{")
    profiles().save("second", awb.Settings(preset="cloudy"))
    assert (profiles().names(), profiles().names(), damaged.read_text()) == (["second"], ["second"], "{")
    assert caplog.text.count(damaged.name) == 1


def test_a_lock_outranks_day_and_night_until_it_is_unlocked():
    rig = Rig(view(), {"profiles": {"n": {"gains": [1, 3]}}, "day_night": {"night": "n", "dwell_s": 0.2}})
    rig.run(0.5)
    locked = rig.loop.lock().gains
    rig.run(1, view("tungsten", lux=1))
    assert (rig.status.gains, rig.status.profile) == (locked, None)
    assert (rig.loop.unlock().gains, rig.status.profile) == ((1, 3), "n")


def test_a_profile_that_is_replaced_or_deleted_can_be_restored(caplog):
    loop = Rig(view()).loop
    loop.save_profile("Bench", awb.Settings(gains=(2, 2)))
    assert not caplog.text
    loop.use_profile("bench")
    with pytest.raises(awb.InputError, match="there is a profile 'Bench'"):
        loop.save_profile("BENCH", awb.Settings(gains=(3, 3)))
    loop.save_profile("Bench", awb.Settings(gains=(3, 3)))
    assert (loop.status.gains, "was replaced" in caplog.text) == ((3, 3), True)
    for gains in ((2, 2), (3, 3)):
        loop.restore_profile("bench")
        assert loop.status.gains == gains
    loop.delete_profile("bench")
    assert (loop.profiles.names(), loop.status.source, loop.status.advice) == ([], "tracker", "")
    loop.restore_profile("bench")
    assert loop.use_profile("bench").gains == (3, 3)


def test_a_profile_in_use_is_not_deleted_and_a_missing_one_gives_automatic_colour(state_dir):
    profiles("sim", "").save("warm", awb.Settings(gains=(1, 3)))
    rig = Rig(view(), {"profile": "warm"})
    rig.run(0.1)
    rig.loop.scenes.teach("Evening", rig.loop.thumbnail, "warm")
    with pytest.raises(awb.InputError, match="profile in the configuration and the scene 'Evening'"):
        rig.loop.delete_profile("warm")
    assert rig.run(1).statuses[-1].gains == (1, 3)
    for path in state_dir.glob("profiles/sim/*"):
        path.unlink()
    for each in (rig, Rig(view(), {"profile": "warm", "day_night": {"night": "warm"}})):
        assert each.run(3).errors_deg[-1] < 4
        assert "no profile 'warm'" in each.status.advice
    rig.loop.save_profile("warm", awb.Settings(gains=(1, 2)))
    assert (rig.status.gains, rig.status.advice) == ((1, 2), "")


def test_a_profile_that_the_camera_can_not_use_is_refused_at_the_start():
    config = {"profiles": {"n": {"preset": "tungsten"}}, "day_night": {"night": "n"}}
    with pytest.raises(awb.InputError, match=r"profile 'n' can't be used.*no kelvin"):
        Rig(view(), config, sensor=awb.Sensor.named("imx708_noir"))


def test_version_1_of_a_profile_and_of_saved_state_open(state_dir, caplog):
    for fixture, path in (
        ("profile-v1.json", "profiles/sim/a.json"),
        ("state-v1.json", "sim-imx708/state.json"),
    ):
        (state_dir / path).parent.mkdir(parents=True)
        shutil.copy(FIXTURES / fixture, state_dir / path)
    rig = Rig(view("tungsten"), remember=True)
    assert rig.status.temperature_k == pytest.approx(2856, abs=250)
    assert rig.loop.use_profile("bench lamp").gains == (1.5, 2.5)
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("hidden", "day"), [({"preset": "cloudy"}, {"gains": (1, 1.2)}), ({"warmth": 0.3}, {"warmth": 0})]
)
def test_kelvin_that_only_the_days_profile_hides_is_refused_at_the_first_start(hidden, day):
    config = {"balance": hidden, "profiles": {"d": day, "n": {}}, "day_night": {"day": "d", "night": "n"}}
    with pytest.raises(awb.InputError, match="no kelvin calibration"):
        Rig(view(), config, sensor=awb.Sensor.named("imx708_noir"))
