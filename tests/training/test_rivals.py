import numpy as np
import pytest

from awb.estimation.estimator import Estimator
from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from tests.labelled_shots import shots
from training.comparison import RECORDED_STOCK, Comparison, baselines
from training.datasets import load
from training.evaluation import predict
from training.metrics import score
from training.rivals import network
from training.rivals.statistical import GreyEdge, ShadesOfGrey, WhitePatch
from training.rivals.stock import StockAwb
from training.rivals.trained import trained_rivals

IMAGE = shots().thumbnails[0]


def light(rival, image):
    return Estimator(Sensor.uncalibrated(), rival).estimate(image).illuminant


def test_the_statistical_rivals_follow_their_formulae():
    gradient = np.hypot(np.diff(IMAGE, axis=0)[:, :-1], np.diff(IMAGE, axis=1)[:-1])
    for rival, values, norm in (
        (WhitePatch(), IMAGE, np.inf),
        (ShadesOfGrey(), IMAGE, 6),
        (GreyEdge(), gradient, 6),
    ):
        assert angle_deg(light(rival, IMAGE), np.linalg.norm(values.reshape(-1, 3), norm, axis=0)) < 1e-3


def test_the_border_of_a_mask_is_no_edge():
    image = np.full((8, 8, 3), [0.6, 0.2, 0.1], np.float32)
    image[:3, :3] = 0
    assert Estimator(Sensor.uncalibrated(), GreyEdge()).estimate(image).confidence == 0
    image[6:] += np.float32([0.1, 0.2, 0.3])
    assert angle_deg(light(GreyEdge(), image), [1, 2, 3]) < 1e-3


@pytest.mark.parametrize("name", trained_rivals(0))
def test_each_trained_rival_learns(name, monkeypatch):
    monkeypatch.setattr(network, "_PRESENTATIONS", 0)
    test = shots(10, seed=1)
    constant = score([np.tile(test.illuminants.mean(axis=0), (len(test), 1))], [test]).mean
    assert score([predict(trained_rivals(0)[name]([shots(40)]), test)], [test]).mean < 0.6 * constant


def test_the_stock_awb_needs_a_tuning():
    with pytest.raises(InputError, match="needs a Pi tuning"):
        Estimator(Sensor.uncalibrated(), StockAwb())


def test_the_gap_to_the_real_stock_awb_is_stated_before_the_comparison(data):
    sets = load([data / "photos/raspberry_pi_pisp"])
    comparison = Comparison("", sets, baselines(sets))
    assert comparison.stock_gap.mean < 1.3
    assert f"{comparison.stock_gap.mean:.2f}° from the recorded one" in comparison.remarks[-1]
    assert comparison.summaries["grey world"].mean == pytest.approx(2.29, abs=0.02)
    assert RECORDED_STOCK in comparison.as_json()["baselines"]
