import numpy as np
import pytest

from awb.control.tracking.comparison import Comparison
from awb.control.tracking.evidence import Evidence, Reading
from awb.control.tracking.view import DEGREE, BlockImage, light_of
from awb.estimation.estimate import Estimate
from tests.views import DAY, evidence, lit, reading, surfaces, with_rows

SCENE = surfaces(0)


def share(new, old):
    return min(new.share_against(old, Comparison(new.blocks, old.blocks).glance().differing), 1)


@pytest.mark.parametrize("typical_deg", [0.5, 1.5, 3, 10])
def test_a_confidence_gives_the_variance_of_its_typical_error_and_back(typical_deg):
    confidence = 1 / (1 + (typical_deg / 3) ** 2)
    own = reading(DAY, confidence)
    errors = np.hypot(*np.random.default_rng(0).normal(0, own.variance**0.5, (2, 20_000))) / DEGREE
    assert (np.median(errors), own.confidence) == pytest.approx((typical_deg, confidence), rel=0.02)


@pytest.mark.parametrize("confidence", [0, 1])
def test_the_extremes_of_confidence_stay_finite(confidence):
    assert 0 < reading(DAY, confidence).variance < reading(DAY, confidence).reach < np.inf


def test_readings_that_agree_join_by_their_precisions_and_a_far_one_counts_for_less():
    first = Reading(0j, 0.002)
    assert first.joined(Reading(0.03, 0.004)) == pytest.approx((0.01, 1 / (500 + 250)))
    assert first.joined(Reading(0.6, 0.004)).colour.real < 0.6 / 10


def test_agreement_is_a_density():
    axis = np.linspace(-1.5, 1.5, 101)
    total = sum(Reading(0j, 0.004).agreement(Reading(complex(u, v), 0.006)) for u in axis for v in axis)
    assert total * 0.03**2 == pytest.approx(1, abs=0.01)


def test_a_mixture_has_the_mean_and_variance_of_its_samples():
    random, options = np.random.default_rng(0), [(3, Reading(0.1j, 0.01)), (1, Reading(0.5, 0.04))]
    samples = np.concatenate(
        [
            own.colour + random.normal(0, own.variance**0.5, (odds * 20_000, 2)) @ [1, 1j]
            for odds, own in options
        ]
    )
    assert Reading.mixture(options) == pytest.approx((samples.mean(), samples.var() / 2), abs=0.002)


def test_a_dim_picture_counts_for_less():
    estimate = Estimate(light_of(DAY), None, None, 0.8)
    bright, dim = (Evidence.of(BlockImage.of(lit(SCENE * level)), estimate) for level in (1, 0.08))
    assert dim.reading.variance > 2 * bright.reading.variance


@pytest.mark.parametrize(
    "distracted",
    [with_rows(SCENE, 0.25, surfaces(1) * [1, 2, 4]), with_rows(SCENE, 0.6, (0.6, 0.2, 0.06))],
    ids=["screen", "print"],
)
def test_of_two_equally_confident_views_the_undistracted_wins_whichever_came_first(distracted):
    clear, misled = evidence(SCENE), evidence(distracted, error_deg=5, seed=1)
    assert (share(clear, misled), share(misled, clear)) == (1, 0)


def test_with_nothing_else_to_go_by_the_surer_view_wins_and_the_newer_of_equals_counts_for_more():
    old = evidence(SCENE, confidence=0.7)
    shares = [
        share(evidence(with_rows(SCENE, 0.2, SCENE[:, ::-1]), DAY, 4, confidence, 1), old)
        for confidence in (0.3, 0.7, 0.95)
    ]
    assert shares[0] == 0 < 0.5 < shares[1] < shares[2] == 1
