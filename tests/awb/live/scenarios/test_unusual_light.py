from dataclasses import replace

import numpy as np
import pytest

import awb
from awb.simulation.scenarios import covered
from firmware_bridge.colour import angle_deg
from firmware_bridge.region import Region
from firmware_bridge.simulator.camera import SimulatedCamera
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.scenes import GREY_CARD
from tests.photographs import SENSOR, studio, view
from tests.rig import Rig


@pytest.mark.parametrize("scene", ["temple", "chart", "blank"])
@pytest.mark.parametrize("light", ["green laser", "grow light"])
def test_a_laser_or_a_grow_light_is_not_followed(light, scene):
    rig = Rig(view())
    before = rig.run(0.7).applied[-1]
    assert rig.run(1.5, view(light, scene)).drift_deg() < 0.2
    assert (rig.status.state, rig.status.estimate.confidence) == ("holding", 0)
    assert "colour" in rig.status.reason
    assert angle_deg(rig.run(1, view()).applied, before).max() < 0.3

    from_the_start = Rig(view(light, scene))
    from_the_start.run(0.5)
    assert (from_the_start.status.state, from_the_start.camera.controls_written) == ("holding", 0)


def test_a_lamp_is_followed_although_a_window_keeps_its_colour():
    day, lamp = view(), view("tungsten")
    mixed = replace(lamp, image=lamp.image.copy())
    window = Region(0.6, 0, 0.4, 0.4).slices(*day.image.shape[:2])
    mixed.image[window] = day.image[window]
    rig = Rig(day)
    rig.run(0.5)
    assert rig.run(1, mixed).errors_deg[-1] < 6


def test_a_hand_over_the_lens_changes_nothing():
    rig = Rig(view())
    rig.run(0.7)
    assert rig.run(2, covered(view(), 1, np.array([0.5, 0.3, 0.22]))).drift_deg() < 0.2
    assert "one plain colour" in rig.status.reason
    assert rig.run(1, view()).drift_deg() < 0.2


def test_a_lamp_is_followed_on_a_blank_field():
    rig = Rig(view("daylight", "blank"))
    assert rig.run(0.5).errors_deg[-1] < 4
    assert rig.run(0.5, view("tungsten", "blank")).errors_deg[-1] < 4


@pytest.mark.parametrize("mode", ["auto", "once"])
@pytest.mark.parametrize("geometry", [{}, {"hflip": True, "crop": Region(0, 0.5, 0.5, 0.5)}])
def test_a_film_scanner_balances_on_its_sprocket_hole(mode, geometry):
    """The region is where the user sees the hole, under any crop or flip."""

    def negative(light):
        scene = view(light, "flower", card=True)
        masked = scene.image * np.array([1, 0.5, 0.25], np.float32)
        hole = GREY_CARD.slices(*masked.shape[:2])
        masked[hole] = scene.image[hole]
        return replace(scene, image=masked)

    hole = (0.2, 0.5, 0.3, 0.3) if geometry else GREY_CARD
    rig = Rig(negative("cool LED"), {"balance": {"grey": hole, "mode": mode}}, mode=Mode(**geometry))
    assert rig.run(0.7).errors_deg[-1] < (0.3 if mode == "auto" else 0.8)
    trace = rig.run(1, negative("warm LED"))
    assert trace.errors_deg[-1] < 0.3 if mode == "auto" else trace.drift_deg() == 0


@pytest.mark.parametrize(
    "settings",
    [
        {"region": (0, 0, 0.5, 1)},
        {"mask": (0.5, 0, 0.5, 1)},
        {"region": (0, 0, 0.7, 1), "mask": [(0.5, 0, 0.5, 1)]},
    ],
)
def test_a_region_or_a_mask_leaves_another_light_out(settings):
    halves = replace(
        view("cloudy", "chart"),
        image=np.hstack([view(light, "chart").image for light in ("cloudy", "tungsten")]),
    )
    rig = Rig(halves, {"balance": settings}, mode=Mode((1024, 384)))
    assert rig.run(0.5).errors_deg[-1] < 3
    controller = awb.Controller(awb.Estimator(SENSOR), rig.loop.settings)
    assert angle_deg(controller.update(halves.image, 0).gains.illuminant, halves.light) < 3


def test_five_microscopes_calibrated_on_a_blank_field_agree(tmp_path, monkeypatch):
    greys = []
    for n, sensitivity in enumerate([(1, 1), (1.05, 1.05), (0.95, 1.05), (1.05, 0.95), (0.95, 0.95)]):
        monkeypatch.setenv("AWB_STATE_DIR", str(tmp_path / str(n)))
        imager = Imager(SENSOR, sensitivity=sensitivity, seed=n)
        camera = SimulatedCamera(view("cool LED", "blank"), SENSOR, imager=imager)
        with awb.Balance(camera) as balance:
            camera.start()
            balance.balance_on((0, 0, 1, 1), 20)
            balance.save_profile("blank")
        camera.close()
        trace = Rig(view("cool LED", "flower"), {"profile": "blank"}, imager=imager).run(0.1)
        greys.append(trace.truth[0] / trace.applied[0])
    assert angle_deg(np.array(greys)[:, None], greys).max() < 0.3


def test_an_adapted_lens_is_diagnosed_and_its_own_tuning_honoured():
    radius = np.add.outer(np.linspace(-1, 1, 12) ** 2, np.linspace(-1, 1, 16) ** 2).ravel() / 2
    table = [{"ct": 4000, "table": (1.3 - 0.3 * radius).tolist()}]
    curve = {"ct_curve": list(SENSOR.tuning.awb.ct_curve)}
    lens = awb.Sensor.from_tuning(
        {"rpi.awb": curve, "rpi.alsc": {"calibrations_Cr": table, "calibrations_Cb": table}}
    )
    wrong, right = (Rig(view(scene="blank"), sensor=sensor, imager=Imager(lens)) for sensor in (SENSOR, lens))
    wrong.run(0.3), right.run(0.3)
    assert "lens does not match the tuning" in wrong.status.advice
    assert (right.status.advice, right.status.tuning) == ("", "the application's tuning")
    assert angle_deg(right.loop.thumbnail, right.camera.true_light).mean() < 1


def test_a_module_moved_from_a_pi_4_to_a_pi_5_keeps_its_colour_and_the_mismatch_is_named():
    pi4, pi5 = (awb.Sensor.named("imx477", platform) for platform in ("vc4", "pisp"))
    gains = studio(pi4).light(4000.0).gains
    Rig(view(4000.0, sensor=pi4), sensor=pi4).loop.save_profile("bench", awb.Settings(gains=gains))
    rig = Rig(view(4000.0, sensor=pi5), {"profile": "bench"}, sensor=pi5)
    assert rig.run(0.1).errors_deg[-1] < 0.2 < angle_deg(gains.illuminant, rig.camera.true_light)
    assert "Pi 4" in rig.status.advice
    assert "Pi 5" in rig.status.advice


def test_limits_come_from_the_camera_and_clamping_is_reported():
    hq = awb.Sensor.named("imx477")
    rig = Rig(view(sensor=hq), sensor=hq)
    assert rig.run(0.5).errors_deg[-1] < 4
    assert rig.status.gains.red > 3.2
    status = rig.loop.set_gains(40, 2)
    assert status.gains == (rig.camera.gain_limits[1], 2)
    assert "clamped" in status.reason


def test_one_cameras_light_can_be_given_to_another():
    hq = awb.Sensor.named("imx477")
    first = Rig(view("fluorescent", card=True), {"balance": {"grey": GREY_CARD}})
    second = Rig(view("fluorescent", "flower", sensor=hq), sensor=hq)
    first.run(0.5)
    second.loop.set_temperature(first.status.temperature_k, first.status.tint)
    assert second.run(0.3).errors_deg[-1] < 1
