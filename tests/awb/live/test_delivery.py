from types import SimpleNamespace

import pytest

from awb.live.delivery import Delivery
from firmware_bridge.colour import Gains


@pytest.mark.parametrize("is_held", [True, False])
def test_only_tracked_gains_count_as_applied_while_a_frame_is_a_hundredth_away(is_held):
    sent = []
    delivery = Delivery(SimpleNamespace(set_gains=sent.append))
    delivery.want(Gains(2.02, 1.5), is_held)
    delivery.observe(Gains(2.0, 1.5))
    assert delivery.arrived != is_held
    delivery.observe(sent[-1])
    assert delivery.arrived
