import numpy as np
import pytest
from scipy.stats import sem
from sklearn.svm import SVC

from hybrid_tf.studies import baselines
from hybrid_tf.studies.bench import Features
from hybrid_tf.studies.filters import filter_pairs, relations
from hybrid_tf.studies.findings import Cell, Claim


def test_the_error_adds_that_of_the_pairs_and_of_the_repeats():
    trials = np.random.default_rng(0).random((3, 50)) < 0.8
    expected = 100 * np.hypot(sem(trials.mean(axis=0)), sem(trials.mean(axis=1)))
    assert Cell.of("", "", trials).standard_error == pytest.approx(expected, abs=1e-3)
    assert Claim.of("", trials, trials).standard_error == 0


@pytest.mark.parametrize(
    ("difference", "negligible", "verdict"),
    [
        (0.5, False, "held"),
        (0.3, False, "too close to tell"),
        (-0.5, False, "not held"),
        (-0.5, True, "held"),
        (0.8, True, "too close to tell"),
        (-1.5, True, "not held"),
    ],
)
def test_a_verdict_needs_two_standard_errors(difference, negligible, verdict):
    assert Claim("", difference, 0.2, negligible).verdict == verdict


def test_filter_pairs_are_sorted_by_what_they_compute():
    first, other = np.random.default_rng(0).normal(size=(2, 4, 4, 3))
    kernel = np.stack([np.dstack([first, second]) for second in (0.1 * other, first, -first, other)], axis=3)
    crops = np.random.default_rng(1).normal(size=(20, 9, 8, 3))
    assert relations(filter_pairs(kernel[None, None]), crops) == [
        "one face alone",
        "addition",
        "subtraction",
        "another relation",
    ]


def test_weights_that_no_crop_responds_to_leave_a_relation_as_it_is():
    # Every row of these crops is flat, so a filter whose rows sum to zero sees nothing.
    rng = np.random.default_rng(0)
    crops, first = np.tile(rng.normal(size=(20, 9, 1, 1)), (1, 1, 8, 1)), rng.normal(size=(4, 4, 1))
    unseen = 10 * rng.normal(size=(4, 4, 1))
    unseen -= unseen.mean(axis=1, keepdims=True)
    assert relations(np.array([[first, unseen - first]]), crops) == ["subtraction"]


@pytest.mark.parametrize(("name", "kernel"), [("linear SVM", "linear"), ("RBF SVM", "rbf")])
def test_svms_on_inner_products_are_svms_on_the_features(monkeypatch, name, kernel):
    monkeypatch.setattr(baselines, "_PENALTIES", (1e-9, 1.0))
    monkeypatch.setattr(baselines, "_GAMMAS", (0.3,))
    same = np.arange(90) % 2 == 0
    values = (np.random.default_rng(0).normal(size=(90, 1, 8, 2)) + same[:, None, None, None] / 2).astype(
        np.float32
    )
    features, rows = Features(*np.split(values, 3)), np.arange(3, 30)
    actual = baselines.decisions(
        name, baselines.Products.of(features).trained_on(rows), same[rows], same[:30]
    )

    centred = values - features.rbm.mean(axis=(0, 2), keepdims=True)
    scaled = centred / (4 * centred[:30].std())
    svm = SVC(kernel=kernel, gamma=0.3).fit(scaled[rows].reshape(-1, 16), same[rows])
    orders = [svm.decision_function(np.roll(scaled[60:], shift, axis=2).reshape(-1, 16)) for shift in (0, 4)]
    np.testing.assert_allclose(actual, np.mean(orders, axis=0), atol=0.01)
