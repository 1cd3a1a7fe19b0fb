import numpy as np
import pytest

import awb
from awb.control.tracking import oddities
from awb.control.tracking.view import BlockImage, colour_of
from awb.estimation.estimate import Estimate, Problem
from tests.photographs import SENSOR
from tests.views import DAY, lit, surfaces, with_rows

NOIR = awb.Sensor.named("imx708_noir")
INFRARED = 0.05 - 0.1j
GREYS, BLANK = surfaces(0).mean(axis=2, keepdims=True), np.full((48, 64, 3), 0.5)


def view(scene, colour=DAY, **noise):
    return BlockImage.of(lit(scene, colour, **noise))


@pytest.mark.parametrize(
    ("seen", "lux", "problem"),
    [
        (view(surfaces(0)), None, ""),
        (view(surfaces(0)), 0.01, Problem.TOO_DARK),
        (view(surfaces(0) / 50), None, Problem.TOO_DARK),
        (view(surfaces(0) / 8, electrons=500), None, Problem.TOO_DARK),
    ],
)
def test_darkness_is_judged_by_lux_level_and_grain(seen, lux, problem):
    assert oddities.darkness(seen, lux) == problem


@pytest.mark.parametrize(
    ("scene", "lux", "is_infrared"),
    [
        (GREYS, None, True),
        (GREYS, 400, True),
        (GREYS, 10_000, False),
        (BLANK, 20, True),
        (BLANK, 400, False),
        (BLANK, None, False),
        (with_rows(surfaces(0), 0.95, GREYS), None, False),
    ],
)
@pytest.mark.parametrize("sensor", [SENSOR, NOIR], ids=["filtered", "noir"])
def test_infrared_makes_every_surface_of_a_dim_or_textured_scene_one_colour(scene, lux, is_infrared, sensor):
    found = oddities.infrared_colour(view(scene, INFRARED), sensor, lux)
    assert found == (pytest.approx(INFRARED, abs=0.005) if is_infrared else None)


def test_a_grey_scene_in_ordinary_light_is_not_infrared():
    assert oddities.infrared_colour(view(GREYS, colour_of(SENSOR.illuminant_at(4000))), SENSOR, 50) is None


@pytest.mark.parametrize(("colour", "is_strange"), [(DAY, False), (-2.5 - 2.5j, True), (1 + 1j, True)])
def test_a_light_is_strange_when_an_unsure_estimate_leaves_nothing_grey(colour, is_strange):
    unsure = Estimate.of(SENSOR.white, SENSOR, 0.2)
    assert oddities.is_strange(view(surfaces(0), colour), unsure, SENSOR) == is_strange
