import numpy as np
import pytest

from awb.control.tracking.view import colour_of, light_of
from awb.estimation.estimate import Estimate
from awb.offline.series import Shot, smooth

RAMP = np.linspace(-0.8 - 0.4j, -0.3 - 1.1j, 200)


def smoothed(colours, confidences=None, **details):
    confidences = np.full(len(colours), 0.7) if confidences is None else confidences
    shots = [
        Shot(
            Estimate(light_of(colour), None, None, confidence),
            **{key: values[i] for key, values in details.items()},
        )
        for i, (colour, confidence) in enumerate(zip(colours, confidences, strict=True))
    ]
    return np.array([colour_of(light) for light in smooth(shots, 10)])


def test_a_noisy_sunset_loses_its_flicker_and_gains_no_lag():
    noisy = RAMP + np.random.default_rng(0).normal(0, 0.02, (200, 2)) @ [1, 1j]
    noisy[90:94] += 0.3  # a bird
    curve = smoothed(noisy)
    assert abs(np.diff(curve, 2)).max() < 0.001
    assert abs(curve - RAMP).max() < 0.025
    np.testing.assert_allclose(smoothed(noisy[::-1])[::-1], curve, atol=1e-9)


def test_dark_shots_take_their_neighbours_light():
    confidences = np.where((np.arange(200) < 150) & (np.arange(200) != 50), 0.7, 0)
    curve = smoothed(np.where(confidences > 0, RAMP, 0), confidences)
    assert abs(curve[:150] - RAMP[:150]).max() < 0.003
    assert np.ptp(curve[149:].real) < 1e-9


@pytest.mark.parametrize(
    "details",
    [{"lamp_switched": np.arange(40) == 25}, {"time_s": np.arange(40) * 60 + 50000 * (np.arange(40) >= 25)}],
)
def test_a_switched_lamp_or_a_long_pause_stays_a_step(details):
    step = np.where(np.arange(40) < 25, RAMP[0], RAMP[-1])
    np.testing.assert_allclose(smoothed(step, **details), step, atol=1e-9)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_very_short_series(count):
    assert abs(smoothed(RAMP[:count]) - RAMP[:count]).max() < 0.005
