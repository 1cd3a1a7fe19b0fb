import json

import numpy as np
import pytest

from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.region import Region
from firmware_bridge.sensor import Sensor, lookup
from firmware_bridge.sensor.shading import Framing, shading_gains
from firmware_bridge.sensor.tuning import Alsc, ShadingTable
from tests.raw_reference import CANON_5D

OFFICIAL = ["ov5647", "imx219", "imx477", "imx296", "imx500", "imx708", "imx708_wide"]
AWB = {"ct_curve": [3000, 0.8, 0.3, 7000, 0.4, 0.7], "sensitivity_r": 1.05, "sensitivity_b": 1.05}


@pytest.mark.parametrize("platform", lookup.PLATFORMS)
@pytest.mark.parametrize("name", OFFICIAL)
def test_kelvin_and_tint_round_trip(name, platform):
    sensor, random = Sensor.named(name, platform), np.random.default_rng(0)
    for kelvin, tint in random.uniform((2300, -0.015), (12000, 0.015), (30, 2)):
        light = sensor.illuminant_at(kelvin, tint)
        back = sensor.temperature_and_tint(light)
        assert back == (pytest.approx(kelvin, rel=0.002), pytest.approx(tint, abs=1e-4))
    assert sensor.illuminant_at(5000, 0.01).g > sensor.illuminant_at(5000).g


@pytest.mark.filterwarnings("ignore")
def test_kelvin_and_tint_agree_with_colour_science():
    import colour

    sensor = Sensor.from_colour_matrix(CANON_5D)
    for lamp in ("A", "D65", "FL2", "LED-B3"):
        xyz = colour.xy_to_XYZ(colour.CCS_ILLUMINANTS["CIE 1931 2 Degree Standard Observer"][lamp])
        kelvin, duv = colour.uv_to_CCT(colour.UCS_to_uv(colour.XYZ_to_UCS(xyz)), method="Ohno 2013")
        ours = sensor.temperature_and_tint(sensor.white.from_rgb(CANON_5D @ xyz))
        assert ours == (pytest.approx(kelvin, rel=0.004), pytest.approx(duv, abs=2e-4))


def test_both_schemas_give_the_curve_divided_by_the_sensitivities(tmp_path):
    path = tmp_path / "mine.json"
    path.write_text(
        json.dumps({"version": 2.0, "target": "pisp", "algorithms": [{"rpi.awb": AWB}]}), "utf-8-sig"
    )
    old, new = Sensor.from_tuning({"rpi.awb": AWB}), Sensor.from_tuning(path)
    for sensor in (old, new):
        assert sensor.illuminant_at(5000).gains == pytest.approx((1.05 / 0.6, 1.05 / 0.5), rel=1e-3)
    assert (old.platform, new.platform, new.name, new.source) == ("vc4", "pisp", "mine", str(path))


@pytest.mark.parametrize("platform", lookup.PLATFORMS)
@pytest.mark.parametrize(
    "name", ["ov5647_noir", "imx219_noir", "imx477_noir", "imx708_noir", "imx708_wide_noir"]
)
def test_noir_sensors_have_shading_but_no_calibration(name, platform):
    sensor = Sensor.named(name, platform)
    assert sensor.white is None
    assert sensor.tuning.alsc.calibrations_Cr
    with pytest.raises(InputError, match="no kelvin calibration"):
        sensor.illuminant_at(5000)


def test_built_in_profiles_agree_with_libcameras_tunings(data):
    for platform in lookup.PLATFORMS:
        for name in lookup.built_in_names():
            full, compact = (
                Sensor.from_tuning(data / "tuning" / platform / f"{name}.json"),
                Sensor.named(name, platform),
            )
            assert (full.platform, full.black_level) == (platform, compact.black_level)
            assert full.white == pytest.approx(compact.white, abs=1e-4)
            tables = [shading_gains(s.tuning.alsc, (48, 64), 4000, Framing()) for s in (full, compact)]
            assert angle_deg(*tables).mean() < 0.25


def test_shading_interpolates_normalises_crops_and_flips():
    ramp = np.tile(np.linspace(2, 3, 16), (12, 1))
    tables = ShadingTable(3000, tuple(ramp.ravel())), ShadingTable(5000, (2.0,) * 192)
    alsc = Alsc(calibrations_Cr=tables, luminance_lut=(3.0,) * 192, luminance_strength=0.5)

    def red(kelvin, **framing):
        gains = shading_gains(alsc, (12, 16), kelvin, Framing(**framing))
        np.testing.assert_allclose(gains[..., 1:], 2, rtol=1e-6)
        return gains[0, :, 0] / 2

    np.testing.assert_allclose(red(2000), ramp[0] / 2, rtol=1e-6)
    np.testing.assert_allclose(red(4000), (ramp[0] + 2) / 4, rtol=1e-6)
    np.testing.assert_allclose(red(3000, hflip=True), ramp[0, ::-1] / 2, rtol=1e-6)
    right = Region(0.5, 0, 0.5, 1)
    assert red(3000, sensor_area=right)[0] == pytest.approx(1)  # a mode is normalised afresh
    # libcamera mirrors the table before it takes the mode's part
    assert red(3000, sensor_area=right, hflip=True)[0] == pytest.approx(1.24, abs=0.01)
    assert red(3000, crop=right)[0] == pytest.approx(1.26, abs=0.01)  # a digital zoom is not


def test_other_bad_calibrations_are_refused():
    with pytest.raises(InputError, match="imx708"):
        Sensor.named("imx780")
    for matrix in (np.zeros((3, 3)), np.eye(2), -np.eye(3), np.full((3, 3), np.nan)):
        with pytest.raises(InputError, match="colour matrix"):
            Sensor.from_colour_matrix(matrix)
    for gains in ((0, 0), (-1, 2), (np.nan, 1), (1, np.inf), (1,), "ab"):
        with pytest.raises(InputError, match="above zero"):
            Gains.checked(gains)
