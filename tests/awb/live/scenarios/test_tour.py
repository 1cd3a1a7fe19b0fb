"""What `awb simulate` measures."""

import numpy as np
import pytest

from awb.config import Config
from awb.simulation.plot import side_by_side
from awb.simulation.scenarios import SCENARIOS
from awb.simulation.trace import Trace
from awb.simulation.twins import OURS, SINGLE, STOCK, run_twins
from firmware_bridge.colour import angle_deg
from firmware_bridge.simulator.imager import Mode
from tests.photographs import SENSOR, studio


def test_a_tour_takes_both_cameras_through_every_light():
    stages = SCENARIOS["tour"]._replace(duration_s=0.5).stages(studio(), "chart")
    outcomes = run_twins(stages, SENSOR, Config(), Mode())
    assert [each.name for each in outcomes] == [
        f"chart, {light}" for light in ("daylight", "tungsten", "cool LED", "cloudy")
    ]
    ours, single, stock = (
        Trace.joined([each.traces[way] for each in outcomes]) for way in (OURS, SINGLE, STOCK)
    )
    assert (ours.truth == stock.truth).all()
    assert max(each.traces[OURS].errors_deg[-1] for each in outcomes) < 3
    assert single.errors_deg.max() < 3 < stock.errors_deg.max()
    assert side_by_side([each.pictures["after"] for each in outcomes] * 2).shape == (2 * 384, 4 * 512, 3)


def test_flicker_is_movement_that_the_light_did_not_make():
    lights = np.array([[0.3, 0.5, 0.2], [0.2, 0.5, 0.3]])
    truth = lights[[0, 0, 1, 1, 1, 1]]
    late, restless = (
        Trace(np.arange(6), truth, lights[way], []) for way in ([0, 0, 0, 0, 1, 1], [0, 0, 1, 0, 1, 1])
    )
    assert (late.flicker_deg(), restless.flicker_deg()) == pytest.approx((0, 2 * angle_deg(*lights) / 6))
