"""Finding a chart: at the right place and the right way up, or not at all."""

import numpy as np
import pytest
from PIL import Image

from awb.calibration import reference
from awb.calibration.finding import find_chart
from awb.calibration.greys import chart_greys
from firmware_bridge.colour import SRGB8_TO_LINEAR, angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from tests.calibration_bench import chart_image, chart_view, shots

COLOURS = reference.patches().clip(0) * (0.5, 0.9, 0.3)

# The outer corners of the dark skin and the black patch. Model-labelled: found once, and checked on enlargements.
REAL = {
    "10x-Engineers_ColorChecker_2592x1536_12bits_RGGB_ISO_17000": (0.241, 0.148, 0.763, 0.705),
    "10x-Engineers_Lab_ISO_100": (0.448, 0.381, 0.574, 0.516),
    "QiuJueqin_8D5U5577": (0.687, 0.524, 0.837, 0.819),
    "QiuJueqin_IMG_0777": (0.75, 0.68, 0.915, 0.853),
    "dmytroMaksymchuk_color_card": (0.48, 0.744, 0.527, 0.641),
    "luimoli_exposure30": (0.255, 0.324, 0.849, 0.783),
    "mathandy_below_fishbox": (0.459, 0.747, 0.602, 0.947),
}


def placed_at_random(seed):
    random = np.random.default_rng(seed)
    turn, size = random.uniform(0, 2 * np.pi), random.uniform(0.1, 0.28)
    shape = np.array([(-1, -0.67), (1, -0.67), (1, 0.67), (-1, 0.67)]) * ((-1) ** seed, 1) + random.normal(
        0, 0.05, (4, 2)
    )
    corners = 0.5 + shape @ [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]] * size * (1, 4 / 3)
    return (
        corners,
        size / 3,
        chart_image(COLOURS, corners, (480, 640)) * random.normal(1, 0.03, (480, 640, 3)),
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_turned_or_mirrored_chart_is_found_with_or_without_its_corners(seed):
    corners, pitch, picture = placed_at_random(seed)
    roughly = np.random.default_rng(seed).permutation(0.5 + (corners - 0.5) * 1.1)
    for given in (None, roughly):
        assert abs(find_chart(picture, given).corners - corners).max() < 0.3 * pitch


def test_what_is_no_whole_chart_is_refused():
    corners = np.array([(0.25, 0.25), (0.75, 0.25), (0.75, 0.7), (0.25, 0.7)])
    shuffled = chart_image(np.random.default_rng(0).permutation(COLOURS), corners, (240, 320))
    cut = chart_image(COLOURS, corners + np.array([0.33, 0]), (240, 320))
    with pytest.raises(InputError, match="no ColorChecker"):
        find_chart(cut)
    one_patch_off = (chart_image(COLOURS, corners), corners + np.array([0.5 / 6, 0]))
    for picture, given in ((shuffled, corners), one_patch_off, (0 * cut, corners), (cut, np.zeros((4, 2)))):
        with pytest.raises(InputError, match="no whole ColorChecker"):
            find_chart(picture, given)


def linear(path):
    return SRGB8_TO_LINEAR[np.asarray(Image.open(path).convert("RGB"))].astype(np.float32)


@pytest.mark.parametrize("name", REAL)
def test_real_charts_are_found_within_a_quarter_of_a_patch(data, name):
    picture = linear(data / f"charts/{name}.jpg")
    size = picture.shape[1::-1]
    found, true = find_chart(picture).corners[::2] * size, np.reshape(REAL[name], (2, 2)) * size
    assert np.linalg.norm(found - true, axis=1).max() < 0.25 * np.linalg.norm(true[1] - true[0]) / np.hypot(
        6, 4
    )


def test_a_real_picture_without_a_chart(data):
    with pytest.raises(InputError, match="no ColorChecker"):
        find_chart(linear(data / "charts/dmytroMaksymchuk_no_chart.jpg"))


@pytest.mark.parametrize(("name", "light"), [("imx219_noir", "tungsten"), ("ov5647_noir", 2300.0)])
def test_a_noir_cameras_chart_is_found_under_a_hot_lamp(name, light):
    view = chart_view(sensor := Sensor.named(name), light)
    greys, _ = chart_greys(shots(sensor, view, 1)[0], sensor)
    assert angle_deg(greys.cells[0, 0], view.image[475, 550]) < 1


@pytest.mark.parametrize("step", [(1 / 6, 0), (-1 / 6, 0), (0, 1 / 4), (0, -1 / 4)])
def test_a_noir_cameras_chart_is_not_taken_one_patch_off(step):
    corners = np.array([(0.25, 0.25), (0.75, 0.25), (0.75, 0.7), (0.25, 0.7)])
    picture = chart_view(Sensor.named("ov5647_noir"), 2300.0, corners=corners).image
    with pytest.raises(InputError, match="no whole ColorChecker"):
        find_chart(picture, corners + step * np.ptp(corners, axis=0), is_noir=True)
