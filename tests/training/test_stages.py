import shutil
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from hybrid_tf import HybridTFError, Verifier
from hybrid_tf.data.lfw import Lfw
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.model.scoring import PairScorer
from hybrid_tf.training.fitting import Fit
from hybrid_tf.training.rbm_stage import VOTES_OBJECTIVE
from hybrid_tf.training.recipes import FAST, PAPER, SMOKE, FeaturePool, Schedule
from hybrid_tf.training.run import Run
from hybrid_tf.training.train import train

# SGD, because Adam would hide a gradient that is off by the number of devices.
STEPS = Schedule(epochs=1, pairs=10, batch_size=4, optimizer="sgd", learning_rate=0.02, decay=1.0)
TINY_FAST = replace(
    FAST,
    regions=("nose_small_colour",),
    identity=replace(SMOKE.identity, dimensions=20),
    heads=2,
    validation_pairs=6,
    warm_start=None,
    convnet=STEPS,
    feature_pool=FeaturePool(pairs=12, deviation=0.5, deviation_with_identity=0.5),
    rbm=STEPS,
    joint=STEPS,
)
LANDMARKS = dict.fromkeys(("landmarks_a", "landmarks_b"), np.full((1, 5, 2), 80, np.float32))


def test_gradients_reach_every_convnet_in_stage_3():
    architecture, rng = FAST.architecture, np.random.default_rng(0)
    hybrid = Hybrid(architecture)
    crops = {
        side: {
            region.name: rng.integers(256, size=(1, *region.shape), dtype=np.uint8)
            for region in architecture.regions
        }
        for side in "ab"
    }
    with tf.GradientTape() as tape:
        loss = VOTES_OBJECTIVE.loss(tf.ones((1, 1)), hybrid(crops | LANDMARKS))
    gradients = tape.gradient(loss, hybrid.trainable_weights)
    assert len(gradients) == 48 * 10 + 5 * 4
    assert all(np.any(gradient) and np.all(np.isfinite(gradient)) for gradient in gradients)


def test_the_convnets_gradient_is_scaled_and_the_rbms_is_not():
    architecture = TINY_FAST.architecture
    crops = {
        side: {"nose_small_colour": np.random.default_rng(seed).uniform(0, 255, (1, 31, 31, 3))}
        for seed, side in enumerate("ab")
    }
    plain, scaled = Hybrid(architecture), Hybrid(architecture, convnet_gradient_scale=0.06)
    scaled.set_weights(plain.get_weights())

    def gradient_sizes(hybrid):
        with tf.GradientTape() as tape:
            loss = VOTES_OBJECTIVE.loss(tf.ones((1, 1)), hybrid(crops | LANDMARKS))
        ends = [hybrid.features.convnets[0].weights[0], hybrid.heads.rbms[0].kernel]
        return np.array([np.linalg.norm(gradient) for gradient in tape.gradient(loss, ends)])

    np.testing.assert_allclose(gradient_sizes(scaled) / gradient_sizes(plain), [0.06, 1], rtol=1e-3)


@pytest.fixture(scope="module")
def runs_on_one_and_two_devices(built_data, two_devices, tmp_path_factory):
    runs = [Run(tmp_path_factory.mktemp("run"), PreparedData.find(built_data), TINY_FAST) for _ in range(2)]
    assert two_devices.num_replicas_in_sync == 2
    train(runs[0], tf.distribute.get_strategy())
    train(runs[1], two_devices)
    return runs


@pytest.mark.parametrize("name", ["convnets/nose_small_colour", "rbms/1", "hybrids/0"])
def test_two_devices_give_the_same_update_as_one(runs_on_one_and_two_devices, name):
    one, two = (Fit(run.folder, name, STEPS).so_far() for run in runs_on_one_and_two_devices)
    assert [score.loss for score in two.scores] == pytest.approx(
        [score.loss for score in one.scores], abs=1e-4
    )
    # Otherwise stage 3 would be compared by its starting weights.
    assert one.best.epoch == 1
    for expected, actual in zip(one.weights, two.weights, strict=True):
        np.testing.assert_allclose(actual, expected, atol=2e-5, rtol=1e-4)


def test_calibration_holds_the_models_scores_of_the_calibration_people(
    runs_on_one_and_two_devices, small_lfw
):
    lfw = Lfw.in_folder(small_lfw)
    splits = lfw.splits(seed=0)
    run = runs_on_one_and_two_devices[0]
    model, faces = TrainedModel.load(run.model_folder), run.data.split("calibration")
    a, b = np.triu_indices(faces.size, 1)
    scores = PairScorer(model).score(faces.images[a], faces.landmarks[a], faces.images[b], faces.landmarks[b])
    assert model.manifest.calibration.people == 3
    trained_on, calibrated_on = (sorted(filter(seen.has_person, lfw.photos)) for seen in model.manifest.seen)
    assert trained_on == sorted(splits["convnet"] + splits["rbm"] + splits["validation"])
    assert calibrated_on == splits["calibration"]
    assert sorted(model.manifest.calibration.probabilities) == pytest.approx(
        np.sort(scores.probability), abs=1e-5
    )


def test_a_run_refuses_other_settings_and_other_folders(runs_on_one_and_two_devices, tmp_path):
    run = runs_on_one_and_two_devices[0]
    with pytest.raises(HybridTFError, match=r"different settings \(recipe, seed\)"):
        replace(run, recipe=FAST, seed=1).claim_folder()
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(HybridTFError, match="not a training run"):
        replace(run, folder=tmp_path).claim_folder()


def test_the_paper_recipe_trains_all_stages_from_region_pairs_alone(built_data, portraits, tmp_path):
    shutil.copytree(built_data / "hybrid_lfw/region_pairs", tmp_path / "data/hybrid_lfw/region_pairs")
    short = {
        stage: replace(getattr(PAPER, stage), epochs=2, pairs=8) for stage in ("convnet", "rbm", "joint")
    }
    recipe = replace(PAPER, regions=("eyes_small_colour",), hybrids=2, validation_pairs=6, **short)
    run = Run(tmp_path / "run", PreparedData.find(tmp_path / "data"), recipe)
    manifest = train(run, tf.distribute.get_strategy())

    assert manifest.data["config"] == "region_pairs" and manifest.seen[0].people
    with pytest.raises(HybridTFError, match="no calibration"):
        manifest.threshold_at(0.1)
    for name in ("convnets/eyes_small_colour", "rbms/0", "rbms/1", "hybrids/0", "hybrids/1"):
        scores = Fit(run.folder, name, STEPS).so_far().scores
        assert scores[-1].epoch == 2 and scores[-1].loss != scores[0].loss
    assert (
        0
        < Verifier.load(run.model_folder)
        .verify(portraits / "collins.png", portraits / "hopper.jpg")
        .probability
        < 1
    )
