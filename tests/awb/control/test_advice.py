from dataclasses import replace

import pytest

from awb.control.advice import advice
from awb.control.tracking.view import BlockImage
from awb.estimation.thumbnail import make_thumbnail
from firmware_bridge.sensor import Sensor
from tests.photographs import view


@pytest.mark.parametrize(
    ("name", "cure"), [("imx219", "the imx219_noir tuning"), ("lens", "--infrared"), ("imx296", "--infrared")]
)
def test_a_pink_picture_is_sent_only_to_a_tuning_that_exists(name, cure):
    sensor = replace(Sensor.named("imx219"), name=name)
    pink = view("tungsten", sensor=Sensor.named("imx219_noir")).image
    assert f"use {cure} or" in advice(BlockImage.of(make_thumbnail(pink, sensor)), sensor)
