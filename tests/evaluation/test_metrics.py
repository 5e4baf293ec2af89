import numpy as np
import pytest
from scipy.stats import sem
from sklearn.metrics import roc_auc_score

from hybrid_tf.evaluation.metrics import area_under_roc, standard_error


def test_roc_area_equals_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    labels = rng.random(300) < 0.4
    scores = np.round(rng.random(300) + 0.3 * labels, 1)
    assert area_under_roc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))


def test_a_failed_pair_ranks_worst():
    assert area_under_roc(np.array([True, True, False, False]), np.array([0.9, np.nan, 0.1, np.nan])) == 0.25


def test_roc_area_needs_both_kinds():
    assert area_under_roc(np.array([True]), np.array([0.9])) is None


def test_standard_error_is_by_fold_else_binomial():
    correct = np.arange(100) >= 10
    assert standard_error(correct, np.zeros(100)) == pytest.approx(0.03)
    assert standard_error(correct, np.arange(100) // 25) == pytest.approx(sem([0.6, 1, 1, 1]))
