"""Camera controls in profiles and settings."""

import numpy as np
import pytest

import awb
from awb.cli import main
from awb.config import Config, DayNight
from awb.live.balance import Balance
from awb.live.day_night import Handover
from awb.validation import convert
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import InputError
from firmware_bridge.files.exif import read_exposure
from firmware_bridge.opening import open_camera
from tests.libcamera_stand_in import fixtures
from tests.libcamera_stand_in.fixtures import wait_until
from tests.photographs import view
from tests.rig import Rig
from tests.timelapses import write_our_dng

pi = fixtures.pi

NIGHT = {"profiles": {"night": {"controls": {"ExposureTime": 250_000, "ExposureValue": 1}}}}


def test_controls_merge_one_by_one_and_end_with_their_layer():
    rig = Rig(view(lux=1), NIGHT | {"day_night": {"night": "night", "dwell_s": 0.2}})
    rig.run(0.5)
    rig.loop.configure(controls={"ExposureValue": -1})
    rig.loop.configure(controls={"Sharpness": 2})
    assert rig.camera.controls == {"ExposureTime": 250_000, "ExposureValue": -1, "Sharpness": 2}
    assert rig.status.profile == "night"
    rig.run(1, view(lux=400))
    assert rig.camera.controls == {"ExposureValue": -1, "Sharpness": 2}
    rig.loop.reset()
    assert rig.camera.controls == {}


def test_a_profile_with_controls_that_the_camera_cannot_take_is_refused_at_the_start(tmp_path):
    write_our_dng(tmp_path / "a.dng", view())
    with pytest.raises(InputError, match="already exposed"):
        Balance(
            open_camera(CameraSettings(str(tmp_path))),
            convert(NIGHT | {"day_night": {"night": "night"}}, Config),
        )


def handovers(true_lux, night_reading):
    """The true lux at each. `night_reading` gives the lux and brightness under the night's exposure."""
    handover, late, found = Handover(DayNight(night="night"), False), [False] * 4, []
    for n, lux in enumerate(true_lux):
        late.append(before := handover.night)
        seen, brightness = night_reading(lux) if late.pop(0) else (lux, 0.2)
        handover.update(5.0 * n, seen, False, brightness)
        found += [lux] * (handover.night != before)
    return found


@pytest.mark.parametrize(
    "night_reading",
    [
        lambda lux: (lux, 0.2),
        lambda lux: (10 * lux, 0.2),
        lambda lux: (min(lux, 1), min(lux, 1)),
    ],
    ids=["true", "tenfold", "white-out"],
)
def test_the_nights_exposure_neither_flaps_nor_lasts_all_day(night_reading):
    dusk = np.geomspace(100, 0.01, 900)
    assert len(handovers([*dusk, *dusk[::-1]], night_reading)) == 2


def test_a_pi_camera_goes_back_to_its_own_controls(pi):
    settings = CameraSettings(size=(320, 180), controls={"ExposureTime": 5000})
    camera = open_camera(settings)
    with Balance(camera, convert(NIGHT | {"camera": settings}, Config)) as balance:
        camera.start()
        balance.use_profile("night")
        wait_until(lambda: camera.take_picture(60).exposure.duration_s == 0.25)
        assert camera.picam2.capture_metadata()["FrameDuration"] == 250_000
        for controls in (
            {"ExposureTim": 1},
            {"ExposureTime": (1, 2)},
            {"ColourGains": (1, 2)},
            {"FrameRate": 0},
        ):
            with pytest.raises(InputError, match="control"):
                balance.configure(controls=controls)
        balance.unlock()
        wait_until(lambda: camera.take_picture(60).exposure.duration_s == 0.005)
    camera.close()


def test_an_application_gets_its_own_exposure_back(pi):
    with pi.Picamera2() as picam2:
        with awb.attach(picam2, controls={"ExposureValue": 1}) as balance:
            picam2.start()
            picam2.set_controls({"ExposureTime": 7000})
            wait_until(lambda: picam2.capture_metadata()["ExposureTime"] == 7000)
            balance.configure(controls={"ExposureTime": 9000.0})
            wait_until(lambda: picam2.capture_metadata()["ExposureTime"] == 9000)
        wait_until(lambda: picam2.capture_metadata()["ExposureTime"] == 7000)


def test_a_still_waits_for_the_nights_exposure_unless_an_option_overrules_it(pi, tmp_path):
    (config := tmp_path / "a.toml").write_text(
        "[profiles.night.controls]\nExposureTime = 40000\n"
        "[day_night]\nnight = 'night'\nnight_below_lux = 1e6\nday_above_lux = 1e7\n"
    )
    for more, duration_s in (([], 0.04), (["--control", "ExposureTime=3000"], 0.003)):
        main(
            [
                "still",
                str(tmp_path / "a.jpg"),
                "--size",
                "320x180",
                "--config",
                str(config),
                "--timeout",
                "60",
                *more,
            ]
        )
        assert read_exposure(tmp_path / "a.jpg").duration_s == duration_s
