"""Blank fields: each table is judged on a fresh, clean field, through the file that was written."""

from dataclasses import replace

import numpy as np
import pytest

from awb.calibration import refusals
from awb.calibration.field import calibrate_field
from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import Region
from firmware_bridge.simulator.imager import Mode
from tests.calibration_bench import Lens, dust, field, flatness, fresh_field, shots, stock, tuned, view_of

MODE = Mode((512, 384))
Y, X = np.mgrid[-1:1:384j, -1:1:512j]


def calibrated(sensor, draft, world, mode=MODE, **options):
    view = view_of(shots(sensor, world, 8, mode), sensor)
    refusals.check_exposure(view)
    return calibrate_field(draft, view, **options)


@pytest.mark.parametrize(("name", "seed"), [("imx219", 20), ("imx477", 21), ("imx708_wide", 22)])
def test_a_dusty_field_makes_a_clean_one_flat(name, seed):
    (sensor, draft), lens = stock(name), Lens.random(seed)
    outcome = calibrated(sensor, draft, field(sensor, lens, shadows=dust(seed)))
    colour_deg, brightness = flatness(fresh_field(sensor, lens, tuned(outcome.draft), mode=MODE))
    assert flatness(fresh_field(sensor, lens, sensor, mode=MODE))[0] > 1
    assert colour_deg < 0.3
    assert brightness < 2
    assert outcome.step.before["colour_deg"] > 1 > outcome.step.after["colour_deg"]


def test_a_pi_4s_coarse_table_is_right_for_each_of_its_zones():
    (sensor, draft), lens = stock("imx219", "vc4"), Lens.random(23)
    mended = tuned(calibrated(sensor, draft, field(sensor, lens, shadows=dust(23))).draft)
    assert len(mended.tuning.alsc.luminance_lut) == 16 * 12
    colour_deg, brightness = flatness(fresh_field(sensor, lens, mended, mode=MODE, shape=(12, 16)))
    assert colour_deg < 0.3
    assert brightness < 2


@pytest.mark.parametrize(
    ("taken", "used"),
    [
        (replace(MODE, hflip=True), MODE),
        (MODE, replace(MODE, vflip=True)),
        (replace(MODE, sensor_area=Region(0.2, 0.25, 0.6, 0.5), vflip=True),) * 2,
        (replace(MODE, crop=Region(0.1, 0.3, 0.6, 0.6)),) * 2,
    ],
)
def test_flips_and_crops(taken, used):
    (sensor, draft), lens = stock("imx477", "vc4"), Lens((0.2, 0.05, 0.1), (0.15, -0.1))
    mended = tuned(calibrated(sensor, draft, field(sensor, lens), taken).draft)
    assert flatness(fresh_field(sensor, lens, mended, mode=used, shape=(12, 16)))[0] < 0.2


@pytest.mark.parametrize("radius", [0.45, 0.7, 0.9])
def test_a_round_image_is_flat_up_to_its_rim(radius):
    (sensor, draft), lens = stock("imx219", "vc4"), Lens(circle=radius)
    mended = tuned(calibrated(sensor, draft, field(sensor, lens, shadows=dust(3))).draft)
    inside = replace(lens, circle=radius - 0.08).transmission((48, 64))[..., 1] > 0.3
    colour_deg, brightness = flatness(fresh_field(sensor, lens, mended, mode=MODE)[inside])
    assert colour_deg < 0.35
    assert brightness < 2
    assert max(mended.tuning.alsc.luminance_lut) < 4  # the black is not lifted to grey


def test_another_lamp_adds_its_temperature_and_another_lens_starts_afresh():
    sensor, draft = stock("imx477", "vc4")
    lenses = {3000: Lens((0.25, 0.1, 0.1)), 6000: Lens((0.12, 0.1, 0.2))}
    for kelvin, lens in lenses.items():
        draft = calibrated(sensor, draft, field(sensor, lens, kelvin)).draft
    assert len(draft.record.lamps["shading"]) == len(draft.record.steps) == 2
    for kelvin, lens in lenses.items():
        assert flatness(fresh_field(sensor, lens, tuned(draft), kelvin, MODE, (12, 16)))[0] < 0.25
    draft = calibrated(sensor, draft, field(sensor, Lens((0.35, 0.35, 0.35), (0, 0)), 4000)).draft
    assert len(draft.record.lamps["shading"]) == 1


def test_kelvin_stays_true_when_new_tables_tint_the_middle():
    (sensor, draft), lens = stock("imx219", "vc4"), Lens((0.05, 0.3, 0.05), (0, 0))
    outcome = calibrated(sensor, draft, field(sensor, lens, 4000))
    kelvin, tint = tuned(outcome.draft).temperature_and_tint(Gains(*outcome.step.gains).illuminant)
    assert "white" in outcome.step.changed
    assert (kelvin, tint) == (pytest.approx(4000, abs=60), pytest.approx(0, abs=0.001))


def test_strength_leaves_some_of_the_fall_in_brightness():
    (sensor, draft), lens = stock("imx477", "vc4"), Lens()
    mended = tuned(calibrated(sensor, draft, field(sensor, lens), strength=0.0).draft)
    colour_deg, brightness = flatness(fresh_field(sensor, lens, mended, mode=MODE, shape=(12, 16)))
    assert colour_deg < 0.3 < 20 < brightness


@pytest.mark.parametrize(
    ("shadows", "cause"),
    [
        (2 + 0 * X, "clipped"),
        (0.03 + 0 * X, "too dark"),
        (1 + 0.15 * np.sin(60 * X) * np.sin(45 * Y), "textured"),
        (np.random.default_rng(0).uniform(0.6, 1.3, (192, 256)).repeat(2, 0).repeat(2, 1), "textured"),
        (1 + 0.06 * np.sin(14 * Y), "uneven"),
        (0.7 + 0.35 * X, "uneven, with one side"),
        (np.where(X > 0.4, 0.6, 1), "uneven"),
        (np.where(X > 0.7, 0.02, 1), "uneven, with dark parts"),
        (np.where(np.hypot(X, Y) < 0.3, 1, 0.09), "too little"),
    ],
)
def test_a_field_that_would_make_a_wrong_table_is_refused(shadows, cause):
    sensor, draft = stock("imx477", "vc4")
    with pytest.raises(InputError, match=cause):
        calibrated(sensor, draft, field(sensor, Lens(), shadows=shadows[..., None]))


def test_a_real_uneven_field_is_refused_and_its_even_part_is_not(data):
    planes, mosaic = np.load(data / "charts/imx219_uneven_field.npz")["planes"], np.zeros((616, 820), "<u2")
    mosaic[::2, ::2], mosaic[::2, 1::2], mosaic[1::2, ::2], mosaic[1::2, 1::2] = planes
    frame, (sensor, draft) = (
        RawFrame(mosaic.view("u1"), "SBGGR10", (820, 616), (49 * 64,) * 4),
        stock("imx219"),
    )
    with pytest.raises(InputError, match="uneven"):
        calibrate_field(draft, view_of([frame], sensor))
    step = calibrate_field(draft, view_of([replace(frame, crop=Region(0.17, 0, 0.83, 0.88))], sensor)).step
    assert step.after["colour_deg"] < 0.1 * step.before["colour_deg"]
