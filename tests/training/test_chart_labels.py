"""Images labelled by the ColorChecker in them."""

import numpy as np
import pytest

from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.simulator.imager import Mode
from tests.calibration_bench import chart_view, save_dng, shots, stock
from training.datasets import load


def test_a_chart_labels_its_image_and_is_masked(tmp_path):
    sensor = stock("imx477", "vc4")[0]
    worlds = [chart_view(sensor, light) for light in ("daylight", "tungsten")]
    for number, world in enumerate(worlds):
        save_dng(
            tmp_path / f"{number}.dng", shots(sensor, world, 1, Mode((512, 384), "SBGGR12"))[0], "imx477"
        )
    with pytest.raises(InputError, match="--grey chart"):
        load([tmp_path])
    (by_option,) = load([tmp_path], by_charts=True)
    (tmp_path / "labels.csv").write_text("image,grey\n0.dng,chart\n1.dng,Chart\n")
    (by_table,) = load([tmp_path])

    np.testing.assert_array_equal(by_option.illuminants, by_table.illuminants)
    assert angle_deg(by_table.illuminants, [world.light for world in worlds]).max() < 0.3
    for thumbnail in by_table.thumbnails:
        assert not thumbnail[11:36, 15:49].any()
        assert thumbnail[:6].all()
    with pytest.raises(InputError, match="leave out --grey"):
        load([tmp_path], by_charts=True)
