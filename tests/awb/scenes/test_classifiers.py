import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import pairwise_distances

from awb.scenes import borda, weighted_vote


def clusters(rng, labels, spread):
    return np.abs(np.eye(12)[labels] + spread * rng.standard_normal((len(labels), 12)))


def split(descriptors, cut):
    return (
        {name: rows[part] for name, rows in descriptors.items()} for part in (slice(cut), slice(cut, None))
    )


def test_borda_matches_a_count_by_hand():
    rng = np.random.default_rng(0)
    labels = rng.choice([1, 4, 5, 9], 400)
    known, queries = split({name: clusters(rng, labels, 0.6) for name in ("rgb", "hsv", "layout")}, 100)
    verdicts = borda.classify(known, labels[:100], queries)
    for index in range(300):
        points = dict.fromkeys([1, 4, 5, 9], 0)
        for name, rows in known.items():
            if name == "layout":
                distances = borda.layout_distances(queries[name][[index]], rows)[0]
            else:
                distances = pairwise_distances(queries[name][[index]], rows, metric="cosine")[0]
            nearest = labels[distances.argsort()].tolist()
            ranking = sorted(points, key=lambda label: (-nearest[:5].count(label), nearest.index(label)))
            assert verdicts.alone[name][index] == ranking[0]
            for place, label in enumerate(ranking):
                points[label] += 3 - place
        assert points[verdicts.fused[index]] == max(points.values())


def test_a_borda_tie_goes_to_the_nearer_class():
    known = {"rgb": np.eye(2), "hsv": np.eye(2)}
    queries = {"rgb": np.array([[1, 0.9], [1, 0.1]]), "hsv": np.array([[0.1, 1], [0.9, 1]])}
    assert borda.classify(known, np.arange(2), queries).fused.tolist() == [1, 0]


def test_layout_distance_has_mpeg7s_weights():
    distances = borda.layout_distances(np.zeros((1, 12)), np.vstack([np.eye(12), np.ones(12)]))[0]
    np.testing.assert_allclose(distances[:12] ** 2, [2, 2, 2, 1, 1, 1, 2, 1, 1, 4, 2, 2])
    assert distances[12] == pytest.approx(9**0.5 + 4**0.5 + 8**0.5)


def test_one_descriptor_votes_as_scikit_learns_kernel_ridge_does():
    rng = np.random.default_rng(1)
    labels = rng.integers(4, size=300)
    known, queries = split({"only": clusters(rng, labels, 0.8)}, 100)
    gamma = 1 / pairwise_distances(known["only"], metric="sqeuclidean").mean()
    reference = KernelRidge(alpha=0.1, kernel="rbf", gamma=gamma).fit(known["only"], np.eye(4)[labels[:100]])
    verdicts = weighted_vote.classify(known, labels[:100], queries)
    np.testing.assert_array_equal(verdicts.fused, reference.predict(queries["only"]).argmax(axis=1))


@pytest.mark.parametrize("landmarks", [1000, 60])
def test_useless_descriptors_get_no_say(monkeypatch, landmarks):
    monkeypatch.setattr(weighted_vote, "MAX_LANDMARKS", landmarks)
    rng = np.random.default_rng(2)
    labels = rng.integers(5, size=400)
    useless = {"noise": rng.random((400, 200)), "more": rng.random((400, 12)), "flat": np.ones((400, 12))}
    known, queries = split({"good": clusters(rng, labels, 0.2), **useless}, 200)
    verdicts = weighted_vote.classify(known, labels[:200], queries)
    assert verdicts.weights["good"] > 0.85
    assert np.mean(verdicts.fused == labels[200:]) > 0.97
