import json

import numpy as np
import pytest

from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import temperature_of
from firmware_bridge.sensor.shading import Framing, shading_gains
from firmware_bridge.simulator.stock_awb import stock_estimate
from tests.mutations import mutations, outcomes

CURVE = [3000, 0.8, 0.3, 7000, 0.4, 0.7]
AWB = {"ct_curve": CURVE, "priors": [{"lux": 0, "prior": 1}], "modes": {"auto": {"lo": 2500, "hi": 8000}}}
RAMP = np.linspace(1, 2, 192).round(3).tolist()
ALSC = {"calibrations_Cr": [{"ct": 3000, "table": RAMP}]}


def tuned(*sections, **top):
    return Sensor.from_tuning({"version": 2.0, "algorithms": [dict([section]) for section in sections]} | top)


def red_shading(sensor):
    return shading_gains(sensor.tuning.alsc, (12, 16), 3000, Framing())[..., 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        '{"rpi.awb": {"ct_curve": [3000, 0.8, 0.3, 7000, 0.4, 0.7,],},}',
        '# für Lampen\r\n{\t"rpi.awb": { # mine\r\n\t"ct_curve": [3000, 0.8, 0.3, 7000, 0.4, 0.7]}}',
        '{"rpi.awb": {"ct_curve": [3e3, .8, "0.3", +7000., 04e-1, 00.7]}}',
        "version: 2\nalgorithms:\n- rpi.sharpen:\n- rpi.awb:\n    ct_curve: [3000, 0.8, 0.3, 7000, 0.4, 0.7]",
        '{"rpi.awb": {"ct_curve": [3000, 0.8, 0.3, 2900, 9, 9, 7000, 0.4, 0.7], "sensitivity_r": null}}',
        '{"rpi.awb": {"ct_curve": [3000, 0.8, 0.3, 7000, 0.4, 0.7], "ct_curve": [1]}, "rpi.agc": "odd"}',
    ],
)
def test_whatever_libcamera_reads_has_the_same_meaning(tmp_path, text, encoding):
    (tmp_path / "a.json").write_text(text, encoding)
    assert Sensor.from_tuning(tmp_path / "a.json").tuning.awb.ct_curve == tuple(CURVE)


@pytest.mark.parametrize(("switch", "is_on"), [(False, False), ("false", False), (True, True), (0, True)])
def test_only_the_word_false_turns_a_section_off(switch, is_on):
    sensor = tuned(("rpi.awb", AWB), ("rpi.alsc", ALSC | {"enabled": switch}))
    assert red_shading(sensor).max() == pytest.approx(2 if is_on else 1)
    assert sensor.tuning.alsc.adaptive == is_on


def test_the_enabled_awb_section_is_the_calibration():
    network = {"ct_curve": [3000, 0.9, 0.3, 7000, 0.5, 0.7], "modes": AWB["modes"]}
    off = {"enabled": False}
    for sections, red in [((AWB, network | off), 0.6), ((AWB | off, network), 0.7)]:
        sensor = tuned(*zip(("rpi.awb", "rpi.nn.awb"), sections, strict=True))
        assert sensor.illuminant_at(5000).gains.red == pytest.approx(1 / red, rel=1e-3)
        assert sensor.tuning.shading_k(3000) == 3000
    assert tuned(("rpi.nn.awb", network | {"enable_nn": 0})).white is None
    neither = tuned(("rpi.awb", AWB | off), ("rpi.alsc", {"default_ct": 5200}))
    assert (neither.white, neither.tuning.shading_k(3000)) == (None, 5200)
    with pytest.raises(InputError, match="two AWB sections"):
        tuned(("rpi.awb", AWB), ("rpi.nn.awb", network))


def test_version_2_has_no_sections_outside_its_list():
    assert red_shading(tuned(("rpi.awb", AWB), **{"rpi.alsc": ALSC})).max() == 1


def test_under_the_grey_world_the_isp_keeps_to_one_shading_table():
    assert Sensor.named("imx219_noir").tuning.shading_k(2800) == 4500


def test_corner_strength_takes_the_place_of_the_luminance_table():
    sensor = tuned(("rpi.awb", AWB), ("rpi.alsc", {"corner_strength": 4, "luminance_lut": RAMP}))
    corner = (3 * (7.5**2 + 5.5**2) / 96 + 3) ** 2 / 9  # worked by hand, for the outermost cell of 16×12
    assert red_shading(sensor)[[0, 6], [0, 8]] == pytest.approx([corner, 1.01], abs=0.001)


def test_each_channel_may_have_its_own_black_level():
    sensor = tuned(("rpi.awb", AWB), ("rpi.black_level", {"black_level": 3840, "black_level_b": 4000}))
    assert sensor.black_levels == (3840, 3840, 3840, 4000)


def test_a_monochrome_matrix_leaves_the_calibration_whole():
    sensor = tuned(("rpi.awb", AWB), ("rpi.ccm", {"ccms": [{"ct": 0, "ccm": [0.3, 0.6, 0.1] * 3}]}))
    assert sensor.illuminant_at(5000).gains == pytest.approx((1 / 0.6, 1 / 0.5), rel=1e-3)
    np.testing.assert_allclose(sensor.to_srgb(), [[0.3, 0.6, 0.1]] * 3)


def test_a_curve_that_doubles_back_is_inverted_without_that_point():
    curve = [3000, 0.8, 0.3, 4000, 0.6, 0.5, 5000, 0.65, 0.45, 7000, 0.4, 0.7]
    tuning = tuned(("rpi.awb", AWB | {"ct_curve": curve})).tuning
    assert temperature_of(Gains(1 / 0.5, 1 / 0.6), tuning) == pytest.approx(5500)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("# nothing", "blank"),
        ('{"rpi.awb": ', "not JSON.*line 2"),
        ("a: &x [1]\nb: *x", "alias"),
        pytest.param("[" * 5000, "not JSON", id="deep"),
        ("[]", "not a JSON object"),
        ('{"version": 3, "algorithms": []}', "version 3"),
        ('{"algorithms": [{"rpi.alsc": {}}]}', "colour camera"),
        ('{"rpi.awb": {"ct_curve": [3000, 1]}}', "ct_curve"),
        ('{"rpi.awb": {"ct_curve": [3000, 1, 0, 4000, 1, 1]}}', "ct_curve"),
        ('{"rpi.awb": {"ct_curve": [3000, 1, 1, 4000, 1, "one"]}}', "ct_curve"),
        ('{"rpi.awb": {}, "rpi.alsc": {"luminance_lut": [1, 1]}}', "shading table"),
    ],
)
def test_a_broken_tuning_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.json.*{cause}"):
        Sensor.from_tuning(tmp_path / "bad.json")


def test_a_damaged_tuning_is_usable_or_refused(tmp_path):
    ccm = {"ccms": [{"ct": 4000, "ccm": [1.5, -0.3, -0.2, -0.3, 1.6, -0.3, 0.0, -0.6, 1.6]}]}
    sections = {"rpi.awb": AWB, "rpi.ccm": ccm, "rpi.alsc": {"corner_strength": 2.5}}
    pieces = [*(bytes([letter]) for letter in b'0123456789-.e,:[]{}"# '), b"nan", b"e99", b"inf"]

    def use(path):
        sensor = Sensor.from_tuning(path)
        stock_estimate(np.full((12, 16, 3), 0.3), sensor.tuning)
        return [*(sensor.white or ()), *sensor.to_srgb().ravel(), *red_shading(sensor).ravel()]

    results = outcomes(tmp_path / "a.json", mutations(json.dumps(sections).encode(), 400, pieces=pieces), use)
    assert len(results) > 20
    assert np.isfinite(np.concatenate(results)).all()
