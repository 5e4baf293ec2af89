import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from hybrid_tf import Hybrid, HybridTFError
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.inference.engine import Engine
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.storage import read_arrays
from hybrid_tf.training.fitting import Fit
from hybrid_tf.training.impostors import Impostors
from hybrid_tf.training.rbm_stage import VOTES_OBJECTIVE
from hybrid_tf.training.run import Run
from hybrid_tf.training.train import train
from tests.recipes import FAST, PAPER, STEPS, TINY_FAST
from tests.support import in_this_process

LANDMARKS = dict.fromkeys(("landmarks_a", "landmarks_b"), np.full((1, 5, 2), 80, np.float32))


def test_gradients_reach_every_convnet_in_stage_3():
    architecture, rng = FAST.architecture, np.random.default_rng(0)
    hybrid = Hybrid(ModelInfo(architecture), "he_normal")
    crops = {
        f"regions_{side}": {
            region.name: rng.integers(256, size=(1, *region.shape), dtype=np.uint8)
            for region in architecture.cropped_regions
        }
        for side in "ab"
    }
    with tf.GradientTape() as tape:
        loss = VOTES_OBJECTIVE.loss(tf.ones((1, 1)), hybrid.votes(crops | LANDMARKS))
    gradients = tape.gradient(loss, hybrid.trainable_weights)
    assert len(gradients) == len(architecture.networks) * 10 + 5 * 4
    assert all(np.any(gradient) and np.all(np.isfinite(gradient)) for gradient in gradients)


def test_the_convnets_gradient_is_scaled_and_the_rbms_is_not():
    architecture = TINY_FAST.architecture
    crops = {
        f"regions_{side}": {"nose_small_colour": np.random.default_rng(seed).uniform(0, 255, (1, 31, 31, 3))}
        for seed, side in enumerate("ab")
    }
    hybrid = Hybrid(ModelInfo(architecture), "he_normal")

    def gradient_sizes(scale):
        with tf.GradientTape() as tape:
            loss = VOTES_OBJECTIVE.loss(tf.ones((1, 1)), hybrid.votes(crops | LANDMARKS, scale))
        ends = [hybrid.convnets[0].convnets[0].weights[0], hybrid.heads[0].rbms[0].kernel]
        return np.array([np.linalg.norm(gradient) for gradient in tape.gradient(loss, ends)])

    np.testing.assert_allclose(gradient_sizes(0.06) / gradient_sizes(1), [0.06, 1], rtol=1e-3)


@pytest.fixture(scope="module")
def runs_on_one_and_two_devices(built_data, two_devices, tmp_path_factory):
    # Batch normalisation over fewer samples would blow rounding errors up.
    steps = replace(STEPS, pairs=14, batch_size=8)
    recipe = replace(TINY_FAST, convnet=steps, rbm=steps, joint=steps)
    runs = [Run(tmp_path_factory.mktemp("run"), PreparedData.find(built_data), recipe) for _ in range(2)]
    assert two_devices.num_replicas_in_sync == 2
    train(runs[0], tf.distribute.get_strategy())
    train(runs[1], two_devices)
    return runs


@pytest.mark.parametrize("name", ["convnets/nose_small_colour", "rbms/1", "hybrids/0"])
def test_two_devices_give_the_same_update_as_one(runs_on_one_and_two_devices, name):
    one, two = (Fit(run.folder, name, STEPS).history() for run in runs_on_one_and_two_devices)
    assert [score.loss for score in two] == pytest.approx([score.loss for score in one], abs=1e-3)
    # Otherwise stage 3 would be compared by its starting weights.
    assert one.best.epoch == 1
    expected, actual = (read_arrays(run.folder / f"{name}.npz") for run in runs_on_one_and_two_devices)
    for key in expected.keys() - {"scores"}:
        # Rounding may flip a tie in a max-pooling. A halved gradient differs by ten times this.
        np.testing.assert_allclose(actual[key], expected[key], atol=1e-3)


def test_calibration_holds_the_models_scores_of_the_calibration_people(
    runs_on_one_and_two_devices, small_lfw
):
    lfw = Lfw.in_folder(small_lfw)
    splits = lfw.splits(seed=0)
    run = runs_on_one_and_two_devices[0]
    model, faces = Hybrid.from_preset(run.model_folder), run.data.split("calibration")
    a, b = np.triu_indices(faces.size, 1)
    probabilities = model(faces.model_inputs(a, "a") | faces.model_inputs(b, "b"))[:, 0]
    assert model.info.calibration.people == 3
    trained_on, calibrated_on = (sorted(filter(seen.has_person, lfw.photos)) for seen in model.info.seen)
    assert trained_on == sorted(splits["convnet"] + splits["rbm"] + splits["validation"])
    assert calibrated_on == splits["calibration"]
    # One pair of poor faces is scored too, and may raise any threshold to its own.
    stored = np.sort(model.info.random_calibration.probabilities)
    assert stored == pytest.approx(np.maximum(np.sort(probabilities), stored[0]), abs=1e-4)
    plain = Impostors(Engine(model.as_stored()), faces, run.random()).calibration("", Pairs(a, b, a == b))
    assert plain.probabilities == pytest.approx(np.sort(probabilities)[::-1], abs=1e-4)
    assert (
        np.ptp(probabilities) > 0.001
        and stored[-1] < max(probabilities) + 3 * np.ptp(probabilities) + 0.05 < 1
    )


def test_a_run_refuses_other_settings_and_other_folders(runs_on_one_and_two_devices, tmp_path):
    run = runs_on_one_and_two_devices[0]
    with pytest.raises(HybridTFError, match=r"different settings \(recipe, seed\)"):
        replace(run, recipe=FAST, seed=1).claim_folder()
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(HybridTFError, match="not a training run"):
        replace(run, folder=tmp_path).claim_folder()


def test_the_paper_recipe_trains_all_stages_from_region_pairs_alone(built_data, tmp_path):
    shutil.copytree(built_data / "hybrid_lfw/region_pairs", tmp_path / "data/hybrid_lfw/region_pairs")
    short = {
        stage: replace(getattr(PAPER, stage), epochs=2, pairs=8) for stage in ("convnet", "rbm", "joint")
    }
    recipe = replace(PAPER, regions=("eyes_small_colour",), hybrids=2, validation_pairs=6, **short)
    run = Run(tmp_path / "run", PreparedData.find(tmp_path / "data"), recipe)
    info = train(run, tf.distribute.get_strategy())

    assert info.data["config"] == "region_pairs" and info.seen[0].people
    with pytest.raises(HybridTFError, match="no calibration"):
        info.threshold_at(0.1)
    for name in ("convnets/eyes_small_colour", "rbms/0", "rbms/1", "hybrids/0", "hybrids/1"):
        scores = Fit(run.folder, name, STEPS).history()
        assert scores[-1].epoch == 2 and scores[-1].loss != scores[0].loss
    # The saved model is the two fine-tuned hybrids, so it has their mean loss on the validation pairs.
    model, faces, pairs = (
        Hybrid.from_preset(run.model_folder),
        run.data.split("validation"),
        run.validation_pairs(),
    )
    votes = model.votes(faces.model_inputs(pairs.a, "a") | faces.model_inputs(pairs.b, "b")).numpy()
    losses = -votes[np.arange(6), :, pairs.same.astype(int)].reshape(6, 2, 2).mean(axis=(0, 2))
    expected = [Fit(run.folder, f"hybrids/{index}", STEPS).history().best.loss for index in range(2)]
    assert list(losses) == pytest.approx(expected, abs=1e-4) and abs(expected[0] - expected[1]) > 5e-4


@pytest.mark.slow
def test_a_model_without_convnets_trains_and_tells_people_apart(own_data, own_people, tmp_path):
    (tmp_path / "plain.toml").write_text('base = "smoke"\nregions = []\nheads = 1\nrbm.learning_rate = 0.05')
    in_this_process("train", own_data, "--output", tmp_path / "run", "--recipe", tmp_path / "plain.toml")
    result = json.loads(
        in_this_process("evaluate", own_people, "--model", tmp_path / "run/model", "--json").stdout
    )
    assert result["people_left_out"] == 16 and result["auc"] > 0.7
