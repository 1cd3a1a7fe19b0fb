"""Colour matrices and whites from a chart, judged on other surfaces and by colour-science."""

from dataclasses import replace

import numpy as np
import pytest

from awb.calibration import reference
from awb.calibration.chart import calibrate_chart
from awb.calibration.difference import delta_e
from awb.calibration.matrix import fit_matrix, noise_gain
from awb.control.settings import PRESETS
from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.sensor.isp import temperature_of
from firmware_bridge.simulator import spectra
from firmware_bridge.simulator.imager import Imager, Mode
from tests.calibration_bench import (
    chart_image,
    chart_view,
    colour_error,
    lit_chart,
    shots,
    stock,
    tuned,
    view_of,
    with_wider_filter,
)

MODE, ALL = Mode((768, 576)), np.ones(24, bool)
MIXING = np.array([[1.8, -0.6, -0.2], [-0.3, 1.7, -0.4], [0.05, -0.65, 1.6]])


def calibrated(sensor, draft, world, light=None, **unit):
    return calibrate_chart(draft, view_of(shots(sensor, world, 2, MODE, **unit), sensor, 1280), light)


@pytest.mark.filterwarnings("ignore")
def test_the_references_and_the_colour_difference_are_colour_sciences():
    import colour

    for edition in reference.EDITIONS:
        np.testing.assert_allclose(
            reference.patches(edition), reference.from_colour_science(edition), atol=1e-4
        )
    pairs = np.random.default_rng(0).random((2, 2000, 3)) ** 2
    labs = colour.XYZ_to_Lab(colour.sRGB_to_XYZ(pairs, apply_cctf_decoding=False))
    np.testing.assert_allclose(delta_e(*pairs), colour.delta_E(*labs), atol=0.03)


def test_a_known_matrix_is_found_through_flare_and_uneven_light():
    true = reference.patches()
    seen = (true @ np.linalg.inv(MIXING).T) * np.tile(np.linspace(0.35, 0.45, 6), 4)[:, None] + 0.005
    fit = fit_matrix(seen, true, ALL, np.eye(3))
    np.testing.assert_allclose(fit.matrix, MIXING, atol=0.04)
    assert fit.after.mean() < 0.4 < 5 < fit.before.mean()


def test_each_patch_is_judged_by_a_fit_that_never_saw_it():
    true = reference.patches()
    seen = true @ np.linalg.inv(MIXING).T
    seen[14] *= (0.8, 1.1, 1.1)
    assert fit_matrix(seen, true, ALL, MIXING).after[14] == pytest.approx(
        delta_e(MIXING @ seen[14], true[14]), abs=0.05
    )


def test_a_nearly_colourless_sensor_gets_no_noisy_matrix():
    true = reference.patches()
    matrix = fit_matrix(0.15 * true + 0.85 * true.mean(axis=1, keepdims=True), true, ALL, np.eye(3)).matrix
    assert noise_gain(matrix) < 2.7
    np.testing.assert_allclose(matrix.sum(axis=1), 1)


def test_a_changed_filter_is_mended_under_each_lamp():
    sensor, draft = stock("imx219")
    curves = with_wider_filter(spectra.built_in_sensor(), 680)
    for lamp in ("daylight", "tungsten"):
        draft = calibrated(sensor, draft, lit_chart(curves, lamp), PRESETS[lamp]).draft
    surfaces = spectra.built_in_surfaces().select(*spectra.built_in_surfaces().names[24:123])
    for lamp in ("daylight", "tungsten"):
        before, after = (colour_error(own, curves, lamp, surfaces) for own in (sensor, tuned(draft)))
        assert after < 2 / 3 * before
    for entry in tuned(draft).tuning.ccm.ccms:
        np.testing.assert_allclose(np.reshape(entry.ccm, (3, 3)).sum(axis=1), 1, atol=1e-3)


@pytest.mark.parametrize("platform", ["vc4", "pisp"])
def test_a_units_own_white_holds_under_other_lights(platform):
    (sensor, draft), sensitivity = stock("imx477", platform), (1.05, 0.96)
    outcome = calibrated(sensor, draft, chart_view(sensor), PRESETS["daylight"], sensitivity=sensitivity)
    for kelvin in (3000, 6500):
        seen = Imager(sensor, sensitivity=sensitivity).sees(sensor.illuminant_at(kelvin))
        assert (
            angle_deg(tuned(outcome.draft).illuminant_at(kelvin), seen)
            < 0.3
            < angle_deg(sensor.illuminant_at(kelvin), seen)
        )


def test_a_lamps_matrix_leaves_daylights_alone():
    sensor, draft = stock("imx708")
    mended = tuned(calibrated(sensor, draft, chart_view(sensor, "warm LED")).draft)
    assert abs(mended.to_srgb(3000) - sensor.to_srgb(3000)).max() > 0.1
    np.testing.assert_allclose(mended.to_srgb(5500), sensor.to_srgb(5500), atol=1e-3)


def test_an_earlier_lamps_matrix_follows_a_new_white():
    sensor, draft = stock("imx708")
    unit = {"sensitivity": (1.08, 0.93)}
    first = calibrated(sensor, draft, chart_view(sensor, "fluorescent"), **unit)
    second = calibrated(sensor, first.draft, chart_view(sensor), PRESETS["daylight"], **unit)
    before, after = (
        own.to_srgb(temperature_of(Gains(*first.step.gains), own.tuning))
        for own in (tuned(first.draft), tuned(second.draft))
    )
    np.testing.assert_allclose(after, before, atol=0.02)


def test_a_matrix_that_is_no_better_is_not_written():
    sensor, draft = stock()
    white = np.array(sensor.illuminant_at(5500))
    perfect = reference.patches() @ np.linalg.inv(sensor.to_srgb(5500)).T * white / white.max() * 0.7
    perfect[:18] *= np.random.default_rng(0).normal(1, 0.02, (18, 3))
    outcome = calibrated(sensor, draft, replace(chart_view(sensor), image=chart_image(perfect)))
    np.testing.assert_allclose(tuned(outcome.draft).to_srgb(5500), sensor.to_srgb(5500), atol=1e-3)
    assert not outcome.step.changed


@pytest.mark.parametrize(
    ("changes", "light", "cause"),
    [
        ({"exposure": 4}, None, "clipped"),
        ({"exposure": 0.04}, None, "too dark"),
        ({}, PRESETS["tungsten"], "looks like"),
    ],
)
def test_a_chart_that_would_mislead_is_refused(changes, light, cause):
    sensor, draft = stock()
    with pytest.raises(InputError, match=cause):
        calibrated(sensor, draft, replace(chart_view(sensor), **changes), light)


def test_a_covered_patch_is_left_out():
    sensor, draft = stock()
    clear = chart_view(sensor, "tungsten")
    covered = replace(clear, image=clear.image.copy())
    covered.image[380:470, 420:500] = clear.image[0, 0]
    matrices = [tuned(calibrated(sensor, draft, world).draft).to_srgb(2900) for world in (clear, covered)]
    np.testing.assert_allclose(*matrices, atol=0.15)
