from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVR

from awb.estimation.estimator import load_predictor
from awb.estimation.models.model_file import ModelFile
from awb.estimation.models.paper_histograms import NO_GROWING, HistogramSettings
from firmware_bridge.colour import angle_deg, log_chroma
from firmware_bridge.errors import InputError
from tests.labelled_shots import shots
from training.datasets import load
from training.evaluation import predict
from training.metrics import chromaticity_distance, score
from training.paper import search as searching
from training.paper.converter import to_onnx
from training.paper.kernels import PAPER_KERNELS, PENALTIES, Kernel
from training.paper.leave_one_out import leave_one_out
from training.paper.method import Options, fit, fit_predictor
from training.paper.nystrom import choose_landmarks
from training.paper.samples import as_illuminants, make_samples, sizes
from training.paper.svr import BinarySvr
from training.protocols import by_fold, by_shot, cross_validate

STOCK = {
    Kernel("linear"): {"kernel": "linear"},
    Kernel("polynomial", 3): {"kernel": "poly", "degree": 3, "gamma": 1, "coef0": 1},
    Kernel("rbf", 0.01): {"kernel": "rbf", "gamma": 0.01},
    Kernel("sigmoid", -20): {"kernel": "sigmoid", "gamma": 1, "coef0": -20},
}
FIXED = Options(2, NO_GROWING, "rbf", 0.01, 1.0)


def samples(scenes=12, seed=0, dimensions=2, copies=0):
    return make_samples([shots(scenes, seed)], HistogramSettings(dimensions), copies, 0)


def gap_deg(first, second):
    return angle_deg(as_illuminants(first), as_illuminants(second))


@pytest.mark.parametrize("kernel", STOCK, ids=str)
def test_each_kernel_agrees_with_scikit_learns_and_with_its_export(kernel):
    training, test = samples(), samples(3, seed=1).histograms
    ours = BinarySvr(kernel, 0.1).fit(training.histograms, training.targets)
    stock = MultiOutputRegressor(SVR(C=0.1, epsilon=1e-4, **STOCK[kernel]))
    stock.fit(training.histograms.toarray(), training.targets)
    assert gap_deg(ours.predict(test), stock.predict(test.toarray())).max() < 0.001

    session = onnxruntime.InferenceSession(to_onnx(ours).SerializeToString())
    exported = [session.run(None, {"bins": bins})[0] for bins in np.split(test.indices, test.indptr[1:-1])]
    assert gap_deg(np.array(exported, float), ours.predict(test)).max() < 0.001


def test_the_search_scores_as_grid_search_does():
    data = samples()
    dense = data.histograms[:, np.unique(data.histograms.indices)].toarray()
    grid = GridSearchCV(
        MultiOutputRegressor(SVR(epsilon=1e-4)),
        {"estimator__gamma": [0.025, 0.05], "estimator__C": PENALTIES},
        scoring=lambda model, x, y: -np.sqrt(((model.predict(x) - y) ** 2).sum(axis=1).mean()),
        cv=PredefinedSplit(data.folds),
    ).fit(dense, data.targets)
    trials = searching.search(data, PAPER_KERNELS[:2], PENALTIES, 0)
    expected = np.sort(-grid.cv_results_["mean_test_score"])
    np.testing.assert_allclose([trial.rms_distance for trial in trials], expected, rtol=2e-3)
    assert len(PAPER_KERNELS) * len(PENALTIES) == 32


@pytest.mark.parametrize("kernel", list(STOCK)[:3], ids=str)
@pytest.mark.parametrize("penalty", [0.1, 1])
def test_with_every_sample_a_landmark_the_large_fit_is_the_exact_one(kernel, penalty):
    training, test = samples(dimensions=3), samples(3, 1, dimensions=3).histograms
    exact, large = (BinarySvr(kernel, penalty, limit).fit(*training[:2]).predict(test) for limit in (1000, 0))
    assert gap_deg(exact, large).mean() < 0.15


def test_the_large_search_never_sees_the_labels_that_it_is_scored_on(monkeypatch):
    data = samples(40)
    noise = data._replace(targets=np.random.default_rng(0).normal(0.3, 0.05, data.targets.shape))
    kernels = [Kernel("rbf", 0.01), Kernel("polynomial", 2), Kernel("sigmoid", -500)]
    exact = searching.search(data, kernels, PENALTIES, 0)[0]
    monkeypatch.setattr(searching, "MAX_EXACT", 0)
    assert searching.search(data, kernels, PENALTIES, 0)[0].rms_distance == pytest.approx(exact[0], rel=0.05)
    assert searching.search(noise, kernels, PENALTIES, 0)[0].rms_distance > 0.95 * 0.05 * np.sqrt(2)


def test_subsampled_copies_are_subsets_with_the_same_light_and_fold():
    data, count = samples(copies=3), len(shots())
    origins = np.arange(4 * count) % count
    np.testing.assert_array_equal(
        data.histograms.multiply(data.histograms[origins]).sum(axis=1), sizes(data.histograms)
    )
    assert 0.7 < sizes(data.histograms)[count:].mean() / sizes(data.histograms)[:count].mean() < 0.8
    for field in (data.targets, data.folds, data.shots):
        np.testing.assert_array_equal(field, field[origins])
    assert choose_landmarks(data.shots, count, 0).tolist() == list(range(count))


def test_labels_without_tint_do_not_teach_that_there_is_none():
    plain = shots()
    data = make_samples([replace(plain, label_curve=plain.illuminants[:6])], HistogramSettings(2), 0, 0)
    own, tinted = np.split(log_chroma(as_illuminants(data.targets)), 2)
    assert 0.02 < (tinted - own).std() < 0.04
    np.testing.assert_array_equal(*np.split(data.shots, 2))


def test_the_leave_one_out_shortcut_equals_one_whole_fit_for_each_shot():
    data, also = [shots(3)], [shots(2, seed=1)]
    slow = cross_validate(lambda training: fit_predictor(training, FIXED), data, by_shot(data), also)
    assert angle_deg(leave_one_out(data, also, FIXED)[0], slow[0]).max() < 0.001


def test_leave_one_out_holds_out_a_shots_copies_too():
    labels = np.random.default_rng(0).dirichlet([20, 20, 20], 18)
    (estimates,) = leave_one_out([replace(shots(3), illuminants=labels)], [], replace(FIXED, copies=5))
    guess = chromaticity_distance(labels.mean(axis=0), labels).mean()
    assert chromaticity_distance(estimates, labels).mean() > 0.9 * guess


def test_a_seed_gives_the_same_file_which_records_the_papers_settings_too():
    first, again, other = (fit([shots()], Options(3, copies=1, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    selection = ModelFile.open(first).metadata.provenance["selection"]
    assert selection["growings_tried"][0]["min_cells"] == 5
    assert selection["best_of_paper_grid"]["rms_distance"] >= selection["rms_distance"]
    test = shots(6, seed=1)
    constant = np.tile(test.illuminants.mean(axis=0), (len(test), 1))
    assert score([predict(load_predictor(first), test)], [test]).mean < 0.7 * score([constant], [test]).mean


def test_one_fold_of_one_light_still_gives_a_model():
    data = shots(6).subset(np.arange(6) * 6)
    data = replace(data, folds=np.zeros(6, int))
    assert score([predict(fit_predictor([data], Options(2)), data)], [data]).max < 0.1


def test_too_many_histograms_are_refused():
    with pytest.raises(InputError, match="250,000 histograms"):
        fit([shots()], Options(2, copies=10_000))
    with pytest.raises(InputError, match="at most 3,000"):
        leave_one_out([shots()], [], Options(2, copies=100))


def test_paper_3d_on_gehler_shi(data):
    sets = load([data / "photos/gehler_shi"])
    summary = score(
        cross_validate(lambda training: fit_predictor(training, Options(3)), sets, by_fold(sets)), sets
    )
    assert summary.images == 568
    assert summary.mean <= 2.85
