import json

import pytest

from awb.cli.output import estimate_in_words
from awb.estimation.estimate import Estimate, OtherLight
from awb.service.web.client import _estimate_from
from firmware_bridge.colour import Illuminant

ONE = Estimate(Illuminant(0.4, 0.45, 0.15), 3000.0, 0.0, 0.8)
WINDOW = OtherLight(Illuminant(0.2, 0.45, 0.35), 6449.0, 0.2)


@pytest.mark.parametrize(
    ("confidence", "typical"), [(1, 0), (0.9, 1), (0.5, 3), (0.1, 9), (1e-9, 90), (0, 90)]
)
def test_confidence_stands_for_an_error(confidence, typical):
    estimate = ONE._replace(confidence=confidence)
    assert estimate.typical_error_deg == pytest.approx(typical)
    assert estimate.error_bound_deg == pytest.approx(min(3.1 * typical, 90))


@pytest.mark.parametrize("other", [None, WINDOW, WINDOW._replace(temperature_k=None)])
def test_an_estimate_survives_json(other):
    estimate = ONE._replace(other_light=other)
    again = _estimate_from(json.loads(json.dumps(estimate.to_json())))
    assert again == estimate
    assert estimate_in_words(again) == estimate_in_words(estimate)


def test_a_second_light_is_put_into_words():
    assert ONE.other_light_note == ""
    assert "another" not in estimate_in_words(ONE)
    words = estimate_in_words(ONE._replace(other_light=WINDOW))
    assert all(part in words for part in ("another light", "6400 K", "20%", "a region or a mask"))
    assert " K" not in ONE._replace(other_light=WINDOW._replace(temperature_k=None)).other_light_note
