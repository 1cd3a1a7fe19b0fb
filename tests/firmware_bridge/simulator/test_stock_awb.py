import numpy as np
import pytest

from firmware_bridge.colour import angle_deg
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import temperature_of
from firmware_bridge.simulator.stock_awb import StockAwb, stock_estimate


def grey_under(light):
    return np.full((48, 64, 3), light)


@pytest.mark.parametrize("platform", ["vc4", "pisp"])
@pytest.mark.parametrize("kelvin", [3000, 4500, 6000])
def test_a_grey_scene_gives_its_light(platform, kelvin):
    sensor = Sensor.named("imx477", platform)
    light = sensor.illuminant_at(kelvin)
    assert angle_deg(stock_estimate(grey_under(light), sensor.tuning), light) < 0.7


def test_it_stays_near_its_curve_unless_the_tuning_is_grey_world():
    green = np.array([0.2, 0.6, 0.2])
    assert angle_deg(stock_estimate(grey_under(green), Sensor.named("imx219").tuning), green) > 10
    assert angle_deg(stock_estimate(grey_under(green), Sensor.named("imx219_noir").tuning), green) < 0.01


def test_a_black_frame_gives_no_estimate():
    assert stock_estimate(np.zeros((48, 64, 3)), Sensor.named("imx708").tuning) is None


def test_the_filter_takes_59_frames_after_its_next_estimate():
    sensor = Sensor.named("imx708")
    stock, warm, cool = StockAwb(sensor.tuning), sensor.illuminant_at(3000), sensor.illuminant_at(6000)
    before = [stock.update(lambda: grey_under(warm), 400).red for _ in range(21)]
    after = np.array([stock.update(lambda: grey_under(cool), 400).red for _ in range(300)])
    assert before[0] == pytest.approx(before[-1])  # no smoothing at the start
    assert np.argmax((after - before[-1]) / (after[-1] - before[-1]) >= 0.95) + 1 == 9 + 59


def test_gains_on_the_curve_give_their_temperature():
    sensor = Sensor.named("imx708", "pisp")
    assert temperature_of(sensor.illuminant_at(3700).gains, sensor.tuning) == pytest.approx(3700, abs=10)


@pytest.mark.parametrize("platform", ["vc4", "pisp"])
def test_it_follows_real_cameras_own_estimates(data, platform):
    """The packs hold only the temperature that each camera chose, so R/B is what can be compared."""
    gaps = []
    for path in sorted((data / "photos" / f"raspberry_pi_{platform}").glob("*.npz")):
        pack = np.load(path)
        tuning = Sensor.named(str(pack["camera"]), platform).tuning
        shots = zip(pack["images"] / pack["white_level"], pack["lux"], pack["stock_illuminant"], strict=True)
        for image, lux, theirs in shots:
            if ours := stock_estimate(image, tuning, lux):
                gaps.append(abs(np.log(ours.r / ours.b * theirs[2] / theirs[0])))
    assert len(gaps) > 540
    assert np.median(gaps) < 0.09  # against about 1.1 between tungsten and daylight
