"""The rule of layers and holds: against a small model of it, and in the cases that users meet."""

import random
import threading
from contextlib import closing

import pytest

import awb
from awb.config import Config
from awb.live.loop import Loop
from awb.validation import convert
from firmware_bridge.colour import angle_deg
from firmware_bridge.simulator.camera import SimulatedCamera
from firmware_bridge.simulator.imager import Mode
from firmware_bridge.simulator.scenes import GREY_CARD
from tests.photographs import SENSOR, view
from tests.rig import Rig

MASKS = [(), ((0.0, 0.0, 0.2, 0.2),), ((0.5, 0.0, 0.5, 0.1),)]
PROFILES = {
    "day": {"gains": (2.2, 1.6)},
    "night": {"gains": (1.2, 2.8), "warmth": 0.1},
    "soft": {"warmth": 0.7},
}
DAY_NIGHT = {"profiles": PROFILES, "day_night": {"day": "day", "night": "night", "dwell_s": 0}}
SMALL = Mode((128, 96))


class Rule:
    """Four dictionaries, the later over the earlier, and one hold over them all."""

    def __init__(self, config):
        self.config, self.said, self.hold, self.chosen, self.night = config, {}, None, None, False

    @property
    def layers(self):
        timely = ("day_night", "night" if self.night else "day") if "day_night" in self.config else None
        origin, name = (
            ("chosen_profile", self.chosen)
            if self.chosen
            else timely or ("configured_profile", self.config["profile"])
        )
        defaults = {"warmth": 0.0, "mask": (), "time_constant_s": None}
        return [
            ("defaults", defaults),
            ("configuration", self.config["balance"]),
            (origin, PROFILES.get(name, {})),
            ("user", self.said),
        ]

    def setting(self, key):
        return [layer[key] for _, layer in self.layers if key in layer][-1]

    @property
    def colour(self):
        """The source, its layer, and the gains if they are held."""
        fixed = [("fixed", origin, layer["gains"]) for origin, layer in self.layers if "gains" in layer]
        return self.hold or [("tracker", "defaults", None), *fixed][-1]


@pytest.mark.parametrize("seed", range(12))
def test_any_sequence_of_commands_follows_the_rule(seed):
    draw = random.Random(seed).choice
    config = draw([{"profiles": PROFILES}, DAY_NIGHT]) | {
        "profile": draw([None, *PROFILES]),
        "balance": draw([{}, {"mask": MASKS[1], "warmth": 0.2}, {"gains": (1.9, 1.9)}]),
    }
    rule, camera = Rule(config), SimulatedCamera(view(), SENSOR, mode=SMALL)

    def start():
        loop = Loop(camera, convert(config, Config), keep_choices=True)
        loop.start()
        camera.step()
        return loop

    loop = start()
    for _ in range(80):
        match draw(
            ["lock", "unlock", "gains", "setting", "setting", "profile", "light", "restart", "bad", "reset"]
        ):
            case "lock":
                rule.hold = "lock", "user", loop.status.gains
                loop.lock()
            case "unlock":
                rule.hold = rule.chosen = None
                loop.unlock()
            case "gains":
                rule.hold = "fixed", "user", draw([(1.1, 3.0), (3.0, 1.1)])
                loop.set_gains(*rule.hold[2])
            case "setting":
                key, values = draw(
                    [("warmth", [0.0, 0.4]), ("mask", MASKS), ("time_constant_s", [None, 5.0])]
                )
                rule.said[key] = draw(values)
                loop.configure(**{key: rule.said[key]})
            case "profile":
                rule.chosen, rule.hold = draw(list(PROFILES)), None
                loop.use_profile(rule.chosen)
            case "light":
                rule.night = draw([True, False])
                camera.world = view("tungsten", lux=1) if rule.night else view()
                for _ in range(5):
                    camera.step()
            case "restart":
                loop.close()
                loop = start()
            case "bad":
                with pytest.raises(awb.InputError):
                    loop.configure(
                        mask=MASKS[2],
                        **draw([{"gains": (1e308, 1e-308)}, {"warmth": 2}, {"grey": (2, 2, 2, 2)}]),
                    )
            case "reset":
                rule.hold, rule.chosen, rule.said = None, None, {}
                loop.reset()
        source, origin, gains = rule.colour
        assert (loop.status.source, loop.status.layer) == (source, origin)
        assert loop.status.gains == (gains or loop.status.gains)
        for key in ("warmth", "mask", "time_constant_s"):
            assert getattr(loop.settings, key) == rule.setting(key)


@pytest.mark.parametrize(
    ("said", "gains"),
    [
        ({"said": {"gains": (1.5, 2.5)}}, (1.5, 2.5)),
        ({"said": {"temperature_k": 3000}}, SENSOR.illuminant_at(3000).gains),
        ({"chosen": "night"}, (1.2, 2.8)),
        ({"chosen": "night", "said": {"mask": MASKS[1]}}, (1.2, 2.8)),
    ],
)
def test_an_option_outranks_day_night_and_scenes(said, gains):
    teacher = Rig(view(), {"profiles": PROFILES})
    teacher.run(0.1)
    assert Rig(view(), DAY_NIGHT | said).run(0.5).statuses[-1].gains == gains
    teacher.loop.scenes.teach("temple", teacher.loop.thumbnail, "day")
    status = Rig(view(), {"profiles": PROFILES} | said).run(0.5).statuses[-1]
    assert (status.gains, status.scene) == (gains, "temple")


def test_the_configuration_its_profile_and_the_options_merge():
    config = {"profiles": PROFILES, "profile": "night", "balance": {"mode": "timelapse", "warmth": 0.5}}
    rig = Rig(view(), config | {"said": {"mask": MASKS[1]}})
    assert rig.loop.settings == awb.Settings(mode="timelapse", gains=(1.2, 2.8), warmth=0.1, mask=MASKS[1])
    assert (rig.status.profile, rig.status.layer) == ("night", "configured_profile")
    assert rig.loop.unlock().source == "fixed"
    assert rig.loop.configure(mode="auto").source == "tracker"


def test_an_infrared_night_does_not_keep_the_days_fixed_light():
    config = {
        "balance": {"gains": (2, 2)},
        "profiles": {"n": {"infrared": True}},
        "day_night": {"night": "n"},
    }
    assert [Rig(view(lux=lux), config).run(0.2).statuses[-1].source for lux in (400, 1)] == [
        "fixed",
        "tracker",
    ]


def test_the_newest_way_to_give_the_light_wins_and_the_patch_returns():
    rig = Rig(view(card=True), {"profiles": PROFILES, "said": {"grey": GREY_CARD}})
    assert rig.loop.use_profile("day").gains == (2.2, 1.6)
    assert rig.loop.configure(preset="cloudy").source == "fixed"
    assert rig.loop.set_gains(2, 2).gains == (2, 2)
    assert (rig.loop.unlock().source, rig.loop.settings) == ("patch", awb.Settings(grey=GREY_CARD))


def test_a_controllers_lock_outlasts_its_settings():
    controller = awb.Controller(awb.Estimator(SENSOR), awb.Settings(mode="timelapse"))
    controller.lock()
    held = controller.update(view().image, 0).gains
    assert controller.settings.mode == "timelapse"
    controller.configure(awb.Settings(warmth=0.5, mask=MASKS[1]))
    assert controller.update(view("tungsten").image, 10)[:2] == (held, "locked")
    controller.unlock()
    assert controller.update(view("tungsten").image, 20).gains != held


@pytest.mark.parametrize("layer", ["balance", "said"])
def test_a_light_that_was_measured_once_outlasts_other_settings(layer):
    rig = Rig(view(), {layer: {"mode": "once"}})
    held = rig.run(0.3).statuses[-1].gains
    rig.run(0.3, view("tungsten"))
    rig.loop.configure(time_constant_s=3, mask=MASKS[1])
    assert rig.run(0.5).statuses[-1][:2] == (held, "locked")


def test_the_configurations_lock_returns_when_the_user_lets_go():
    rig = Rig(view(), {"balance": {"mode": "lock"}})
    held = rig.run(0.3).statuses[-1].gains
    rig.loop.set_gains(1, 3)
    rig.run(0.3, view("tungsten"))
    assert rig.loop.unlock()[:2] == (held, "locked")
    assert "set the mode to auto" in rig.status.reason
    assert rig.loop.configure(mode="auto").source == "tracker"


@pytest.mark.parametrize("idle", [{"tint": 0}, {"temperature_k": None}, {"preset": None}])
def test_clearing_another_way_to_give_the_light_leaves_the_hold(idle):
    rig = Rig(view(), {"said": {"gains": (1.5, 2.5)}})
    assert rig.loop.configure(**idle)[:2] == ((1.5, 2.5), "manual")
    assert rig.loop.configure(gains=None).source == "tracker"


@pytest.mark.parametrize("mode", ["lock", "once"])
def test_a_chosen_profile_locks_after_an_earlier_auto_and_through_a_restart(mode):
    config = {"profiles": {"held": {"mode": mode}}}
    with served(config) as loop:
        loop.configure(mode="auto"), loop.use_profile("held"), loop.camera.step()
        held = loop.status.gains
        assert loop.status.state == "locked"
    with served(config, view("tungsten")) as loop:
        assert loop.status[:2] == (held, "locked")
        assert loop.unlock().source == "tracker"


@pytest.mark.parametrize("said", [{"mode": "auto"}, {"grey": GREY_CARD}])
@pytest.mark.parametrize("edit", [{"balance": {"gains": (2.2, 1.6)}}, {"profile": "day"}])
def test_a_light_that_is_edited_into_the_configuration_ends_an_earlier_auto_or_patch(said, edit):
    with served({}) as loop:
        loop.configure(warmth=0.4, **said)
    with served(edit) as loop:
        assert (loop.status.gains, loop.settings.warmth) == ((2.2, 1.6), 0.4)
        loop.configure(**said)
    with served(edit) as loop:
        assert loop.status.source != "fixed"


@pytest.mark.parametrize("pace", [{"time_constant_s": 5}, {"mode": "timelapse"}])
def test_a_deliberate_lag_is_settling_but_not_worth_waiting_for(pace):
    rig = Rig(view(), {"balance": pace})
    rig.run(0.5)
    status = rig.run(0.6, view("tungsten")).statuses[-1]
    assert rig.error_deg > 8
    assert (status.state, status.is_settled, status.is_worth_waiting) == ("settling", False, False)


def served(config, scene=None):
    camera = SimulatedCamera(scene or view(), SENSOR, mode=SMALL)
    loop = Loop(camera, convert({"profiles": PROFILES} | config, Config), keep_choices=True)
    loop.start()
    camera.step()
    return closing(loop)


@pytest.mark.parametrize(
    ("restart", "source", "warmth"),
    [
        ({}, "lock", 0.4),
        ({"said": {"mode": "timelapse"}}, "lock", 0.4),
        ({"said": {"warmth": 0.1}}, "lock", 0.1),
        ({"balance": {"warmth": 0.3}}, "lock", 0.3),
        ({"balance": {"mask": MASKS[1]}}, "lock", 0.4),
        ({"said": {"mode": "auto"}}, "tracker", 0.4),
        ({"said": {"preset": "cloudy"}}, "fixed", 0.4),
        ({"balance": {"preset": "cloudy"}}, "fixed", 0.4),
        ({"profile": "day"}, "fixed", 0.4),
        ({"chosen": "soft"}, "tracker", 0.4),
    ],
)
def test_a_services_choices_last_until_an_option_or_an_edit_says_otherwise(restart, source, warmth):
    with served({}) as loop:
        loop.lock(), loop.configure(warmth=0.4)
    with served(restart, view("tungsten")) as loop:
        assert (loop.status.source, loop.settings.warmth) == (source, warmth)


def test_options_and_a_scripts_choices_are_not_kept():
    with served({"said": {"gains": (1, 3), "warmth": 0.3}, "chosen": "soft"}) as loop:
        loop.configure(mask=MASKS[1])
    Rig(view(), remember=True).loop.set_gains(3, 1)
    with served({}) as loop:
        assert (loop.settings, loop.status.profile) == (awb.Settings(mask=MASKS[1]), None)


@pytest.mark.parametrize("layer", ["balance", "said"])
def test_a_service_in_the_mode_lock_keeps_its_gains_whatever_ran_in_between(layer):
    with served({layer: {"mode": "lock"}}) as loop:
        held = loop.status.gains
    still = Rig(view("tungsten"), remember=True)
    still.run(0.3), still.loop.close()
    with served({layer: {"mode": "lock"}}, view("tungsten")) as loop:
        assert loop.status[:2] == (held, "locked")


def test_version_1_of_a_services_choices_opens(state_dir, request, caplog):
    (state_dir / "sim-imx708").mkdir()
    fixture = request.config.rootpath / "tests/fixtures/choices-v1.json"
    (state_dir / "sim-imx708/choices.json").write_bytes(fixture.read_bytes())
    with served({}) as loop:
        assert (loop.status.source, loop.status.gains, loop.settings.mask) == ("card", (1.5, 2.5), MASKS[1])
        assert loop.settings.warmth == 0.7
    assert not caplog.text


def test_a_masked_patch_measures_as_the_live_loop_follows_it():
    wide, hidden = (0.5, 0.5, 0.4, 0.4), ((0.5, 0.5, 0.25, 0.4), (0.5, 0.5, 0.4, 0.25))
    config = convert({"balance": {"grey": wide, "mask": hidden}}, Config)
    with (
        closing(SimulatedCamera(view("tungsten", card=True), SENSOR)) as camera,
        awb.Balance(camera, config) as balance,
    ):
        camera.start()
        assert balance.wait_until_settled(20)
        measured, unmasked = balance.measure().illuminant, balance.measure(mask=()).illuminant
        assert angle_deg(measured, balance.status.gains.illuminant) < 0.4 < angle_deg(measured, unmasked)


def test_no_status_or_command_waits_for_an_estimate(monkeypatch):
    entered, release, estimate = threading.Event(), threading.Event(), awb.Estimator.estimate

    def slowly(*arguments):
        entered.set()
        assert release.wait(60)
        return estimate(*arguments)

    with closing(SimulatedCamera(view(), SENSOR)) as camera, awb.Balance(camera) as balance:
        monkeypatch.setattr(awb.Estimator, "estimate", slowly)
        camera.start()
        assert entered.wait(60)
        assert balance.status.state == "starting"
        assert balance.set_gains(2, 2).state == "manual"
        release.set()
        assert balance.wait_until_settled(60)
