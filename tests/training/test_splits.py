from dataclasses import replace

import numpy as np
import pytest

from awb.estimation.models.grey_world import GreyWorld
from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import InputError
from tests.labelled_shots import shots
from training.evaluation import predict
from training.protocols import by_fold, by_group, by_shot, cross_validate
from training.shots import count, sample_of, split


def names(parts):
    return {name for part in parts for name in part.names}


@pytest.mark.parametrize(("protocol", "rounds"), [(by_fold, 3), (by_group, 2), (by_shot, 18)])
def test_every_shot_is_tested_once_and_no_rendition_of_it_trains(protocol, rounds):
    data = [replace(shots(3), groups=np.array(["park", "town"] * 9))]
    also = [replace(data[0], set_name="renamed", folds=data[0].folds[::-1]), shots(1, seed=1, camera="b")]
    also[1] = replace(also[1], set_name="another")
    held_out = []

    def fit(training):
        assert names(training) >= names(also[1:])
        held_out.append(names(data) - names(training))
        return GreyWorld()

    (estimates,) = cross_validate(fit, data, protocol(data), also)
    assert len(held_out) == rounds
    assert sorted(name for held in held_out for name in held) == sorted(names(data))
    np.testing.assert_array_equal(estimates, predict(GreyWorld(), data[0]))


def test_another_camera_of_the_same_family_loses_the_tested_fold():
    data = replace(shots(), set_name="town_pisp")
    training, _ = split([data], 1, [replace(shots(camera="b"), set_name="town_vc4")])
    assert [set(part.folds) for part in training] == [{0, 2}, {0, 2}]


def test_an_uncalibrated_white_comes_from_the_training_labels_alone():
    lights = np.where(shots().folds[:, None] == 0, [0.6, 0.3, 0.1], [0.2, 0.5, 0.3])
    (training,), (test,) = split([replace(shots(), illuminants=lights)], 1)
    assert training.sensor.white == test.sensor.white
    (_,), (test,) = split([replace(shots(), illuminants=lights)], 0)
    assert angle_deg(test.sensor.white, [0.2, 0.5, 0.3]) < 1e-6


def test_splits_that_leave_nothing_to_learn_from_are_refused():
    data = [replace(shots(1), folds=np.array([0, 0, 0, 0, 0, 1]))]
    with pytest.raises(InputError, match="leaves only 1"):
        cross_validate(None, data, by_fold(data))
    with pytest.raises(InputError, match="one fold"):
        by_fold([shots(1)])
    with pytest.raises(InputError, match="one group"):
        by_group(data)


def test_a_sample_keeps_each_thumbnail_with_its_label():
    some = sample_of([shots(), shots(camera="b")], 20, seed=0)
    assert count(some) == 20
    row = shots().names.tolist().index(some[1].names[-1])
    np.testing.assert_array_equal(some[1].thumbnails[-1], shots().thumbnails[row])
    np.testing.assert_array_equal(some[1].illuminants[-1], shots().illuminants[row])
