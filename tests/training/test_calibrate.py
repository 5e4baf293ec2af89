from dataclasses import replace

import numpy as np
import pytest

from hybrid_tf import HybridTFError, Verifier
from hybrid_tf.evaluation.drawn_pairs import drawn_pairs
from hybrid_tf.evaluation.scored_pairs import score_pairs
from hybrid_tf.people.sources import read_collection
from hybrid_tf.presets.calibration import Rescaling
from hybrid_tf.presets.folder import Preset
from hybrid_tf.training.recalibration import calibrate
from tests.support import preset_with


def test_calibrating_changes_only_probabilities_thresholds_and_the_seen(tiny_model, own_people, tmp_path):
    collection = read_collection(own_people)
    skewed = preset_with(tiny_model.as_stored(), rescaling=Rescaling(1, 5))
    calibrate(skewed, collection, 360).write(tmp_path / "model")
    model = Preset.read(tmp_path / "model")
    assert model.fingerprint == tiny_model.fingerprint and model.info.seen[:-1] == tiny_model.info.seen

    rows = score_pairs(Verifier(model), drawn_pairs(collection, set(), 360, 5), model.info.threshold_at(0.2))
    scored = [row for row in rows if not row.error]
    same, accepted, probabilities = map(
        np.array,
        zip(*((row.pair.same, row.result.same, row.result.probability) for row in scored), strict=True),
    )
    # The rate is that of the look-alikes, so fewer of these random strangers pass.
    assert 0.02 < accepted[~same].mean() < 0.18
    assert np.mean(probabilities[~same] > model.info.random_calibration.threshold(0.2)) <= 0.2
    assert model.info.threshold > 0.5 and model.info.threshold != tiny_model.info.threshold
    # What a balanced logistic fit leaves true.
    assert probabilities[same].mean() + probabilities[~same].mean() == pytest.approx(1, abs=0.03)
    assert Verifier(model).verify(*scored[0].pair.paths).probability == pytest.approx(
        probabilities[0], abs=1e-4
    )
    with pytest.raises(HybridTFError, match="whom the model has already seen"):
        calibrate(model, collection, 360)


def test_too_few_people_says_how_many_are_needed(tiny_model, own_people):
    collection = read_collection(own_people)
    with pytest.raises(HybridTFError, match=r"needs 10 people .* 30 matching pairs"):
        calibrate(tiny_model.as_stored(), replace(collection, photos=collection.photos[:12]), 360)


def test_too_few_pairs_blames_the_option_and_not_the_people(tiny_model, own_people):
    with pytest.raises(HybridTFError, match=r"--most-pairs 179: .* 180 or more"):
        calibrate(tiny_model.as_stored(), read_collection(own_people), 179)
