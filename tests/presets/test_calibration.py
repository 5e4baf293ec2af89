from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from hybrid_tf import HybridTFError
from hybrid_tf.inference.thresholds import FOLDER, GALLERY, threshold_for_best_of, threshold_for_search
from hybrid_tf.presets.calibration import Calibration, Rescaling
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import BUNDLED_MODEL

STRANGERS = np.random.default_rng(0).beta(0.3, 3, 3000)
CALIBRATION = Calibration.of(100, STRANGERS)


@pytest.mark.parametrize(("far", "accepted"), [(0.01, 30), (0.0102, 30), (0.29, 870), (0.5, 1500)])
def test_the_threshold_accepts_that_share_of_strangers(far, accepted):
    assert accepted / 1.012 <= np.sum(CALIBRATION.threshold(far) < STRANGERS) <= accepted


def test_a_weighted_sample_places_the_thresholds_of_the_pairs_that_it_stands_for():
    weights = np.random.default_rng(0).integers(1, 9, len(STRANGERS))
    assert Calibration.of(9, STRANGERS, weights) == Calibration.of(9, np.repeat(STRANGERS, weights))


def test_a_rate_with_under_30_false_accepts_is_refused_with_the_lowest_that_works():
    with pytest.raises(HybridTFError, match=r"fewer than 30 .* choose 0.01 or more"):
        CALIBRATION.threshold(0.0099)
    with pytest.raises(HybridTFError, match="leave the rate out"):
        Calibration.of(3, np.array([0.1, 0.2, 0.3])).threshold(0.5)


@pytest.mark.parametrize("far", [0, -0.1, 1, 5, float("nan")])
def test_what_is_no_share_is_refused(far):
    with pytest.raises(HybridTFError, match="between 0 and 1"):
        CALIBRATION.threshold(far)


def test_rescaling_is_scikit_learns_balanced_logistic_regression():
    rng = np.random.default_rng(0)
    same = np.arange(20_000) % 5 == 0
    log_odds = rng.normal(np.where(same, 3, 1), 1.5)
    probabilities = 1 / (1 + np.exp(-log_odds))
    expected = LogisticRegression(C=1e6, class_weight="balanced").fit(log_odds[:, None], same)
    rescaled = Rescaling.fit(probabilities, same)(probabilities)
    np.testing.assert_allclose(rescaled, expected.predict_proba(log_odds[:, None])[:, 1], atol=0.003)


def test_rescaling_stays_finite_where_no_pair_is_wrong():
    probabilities = np.repeat([0.0, 1.0], 48)
    assert Rescaling.fit(probabilities, probabilities > 0)(np.array([0.0, 1.0])) == pytest.approx(
        [0.02, 0.98]
    )


def test_a_gallerys_threshold_rises_with_its_size_and_stays_below_the_ceiling():
    impostors = Calibration.of(500, np.random.default_rng(0).beta(1, 5, 6_000))
    info = replace(
        ModelInfo.read(BUNDLED_MODEL), threshold=0.5, calibration=impostors, random_calibration=None
    )

    def search(info, faces, far=None):
        return threshold_for_search(info, faces, FOLDER, far, lambda: 0.996)

    thresholds, caveats = zip(*(search(info, faces) for faces in (1, 5, 10, 1000)), strict=True)
    placed = info.threshold_at(0.005)
    assert thresholds == pytest.approx([0.5, info.threshold_at(0.01), placed, 0.9 * 0.996 + 0.1 * placed])
    assert caveats[:3] == (None,) * 3 and "extrapolated" in caveats[3]
    with pytest.raises(HybridTFError, match=r"among 11 faces; choose 0\.055 or more"):
        search(info, 11, 0.05)
    assert search(replace(info, calibration=None), 9).value == pytest.approx(0.9 * 0.996)


@pytest.mark.parametrize("people", [1, 4, 40, 400])
def test_a_gallerys_rate_holds_for_a_stranger_who_resembles_four_of_its_people(people):
    rng = np.random.default_rng(0)
    random, alike = rng.beta(1, 8, 1_500_000), rng.beta(2, 6, 1_500_000)
    info = ModelInfo.read(BUNDLED_MODEL).calibrated(Calibration.of(9, alike), Calibration.of(9, random))
    threshold = threshold_for_search(info, people, GALLERY, 0.01, lambda: 1).value
    rates = min(people, 4) * np.mean(alike > threshold), people * np.mean(random > threshold)
    assert 0.009 < max(rates) <= 0.01


def test_the_default_threshold_is_never_below_even_odds_and_is_cautious_after_few_pairs():
    def default(probabilities):
        calibration = Calibration.of(9, probabilities)
        return ModelInfo.read(BUNDLED_MODEL).calibrated(calibration, calibration).threshold

    assert default(np.linspace(0, 1, 10_000)) == pytest.approx(0.96, abs=0.002)
    assert (default(STRANGERS / 10), default(STRANGERS[:50] / 10)) == (0.5, 0.9)


def test_thresholds_that_are_moved_to_another_scale_accept_the_same_pairs():
    old, new = Rescaling(0.5, -2), Rescaling(1.5, 0.3)
    moved = Calibration.of(9, old(STRANGERS)).moved(old, new)
    assert moved.threshold(0.05) == pytest.approx(new(CALIBRATION.threshold(0.05)), abs=1e-4)


@pytest.mark.parametrize("far", [0.3, 0.2, 0.05])
@pytest.mark.parametrize("comparisons", [2, 5])
def test_the_best_of_several_impostors_passes_as_often_as_one(far, comparisons):
    info = replace(ModelInfo.read(BUNDLED_MODEL), calibration=CALIBRATION)
    impostors = np.random.default_rng(0).choice(STRANGERS, (100_000, comparisons))
    alone = np.mean(impostors > info.threshold_at(far))
    best = np.mean(
        impostors.max(axis=1) > threshold_for_best_of(info, comparisons, info.threshold_at(far), 0.996)
    )
    assert 0.8 * alone < best < 1.05 * alone


def test_without_calibration_the_best_of_several_needs_that_many_times_the_odds():
    info = replace(ModelInfo.read(BUNDLED_MODEL), calibration=None)
    assert [threshold_for_best_of(info, count, 0.5, 1) for count in (1, 3, 9)] == [0.5, 0.75, 0.9]


def test_the_stricter_of_two_calibrations_keeps_the_rate_on_both():
    rng = np.random.default_rng(0)
    plain, poor = rng.beta(1, 6, 9_000), rng.beta(0.1, 1, 2_000)
    both = Calibration.of(9, plain).at_least_as_strict_as(Calibration.of(9, poor), 9_000)
    for far in (0.5, 0.1, 0.01, 0.005):
        rates = [np.mean(each > both.threshold(far) + 1e-6) for each in (plain, poor)]
        assert 0.98 * far - 1e-3 <= max(rates) <= far


def test_rescaling_moves_every_threshold_with_the_probabilities():
    info, new = ModelInfo.read(BUNDLED_MODEL), Rescaling(0.8, -1.0)
    for far in (None, 0.01, 0.0001):
        expected = new(info.rescaling.inverse(info.threshold_at(far)))
        assert info.rescaled(new).threshold_at(far) == pytest.approx(expected, abs=1e-6)
