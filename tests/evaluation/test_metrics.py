import numpy as np
import pytest
from scipy.stats import norm, sem
from sklearn.metrics import roc_auc_score, roc_curve

from hybrid_tf.evaluation.metrics import Roc, standard_error


@pytest.mark.parametrize("decimals", [1, 9])
def test_the_curve_and_its_figures_equal_scikit_learn_with_and_without_ties(decimals):
    rng = np.random.default_rng(0)
    labels = rng.random(6000) < 0.4
    scores = np.round(rng.normal(size=6000) + 2 * labels, decimals)
    roc, (false, true, _) = Roc(labels, scores), roc_curve(labels, scores, drop_intermediate=False)
    np.testing.assert_allclose([roc.false_accepts, roc.true_accepts], [false, true], atol=1e-12)
    assert roc.area == pytest.approx(roc_auc_score(labels, scores))
    assert np.interp(roc.equal_error_rate, false, true) == pytest.approx(1 - roc.equal_error_rate, abs=1e-3)
    for far in (0.1, 0.01):
        rate, low, high = roc.true_accepts_at(far)
        assert rate == pytest.approx(true[false <= far].max()) and low <= rate <= high
    assert roc.true_accepts_at(0.001) is None and roc.points(50)[-1] == (1, 1)


def test_the_interval_holds_the_true_rate_about_19_times_in_20():
    rng, labels = np.random.default_rng(0), np.arange(800) < 400
    intervals = [Roc(labels, rng.normal(size=800) + 2 * labels).true_accepts_at(0.1)[1:] for _ in range(40)]
    truth = norm.sf(norm.isf(0.1) - 2)
    assert sum(low < truth < high for low, high in intervals) >= 35
    assert max(high - low for low, high in intervals) < 0.25


def test_a_failed_pair_ranks_worst():
    assert Roc(np.array([True, True, False, False]), np.array([0.9, np.nan, 0.1, np.nan])).area == 0.25


def test_a_curve_needs_both_kinds():
    assert Roc.of(np.array([True]), np.array([0.9])) is None


def test_standard_error_is_by_fold_else_binomial():
    correct = np.arange(100) >= 10
    assert standard_error(correct, np.zeros(100)) == pytest.approx(0.03)
    assert standard_error(correct, np.arange(100) // 25) == pytest.approx(sem([0.6, 1, 1, 1]))
