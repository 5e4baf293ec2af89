"""These run on the JAX back end too."""

from dataclasses import replace

import keras
import numpy as np
import pytest

from hybrid_tf import Hybrid
from hybrid_tf.convnets.modes import exchanged
from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.presets.calibration import Calibration, Rescaling
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.seen import UNKNOWN_PEOPLE
from tests.recipes import SMOKE, TINY_FAST, recipe_file

REGIONS = ("nose_small_colour", "left_eye_small_grey", "right_eye_small_grey")
ARCHITECTURE = replace(SMOKE, regions=REGIONS, heads=2).architecture
RECIPES = {
    "both branches": replace(TINY_FAST, structure="S3"),
    "no ConvNets": replace(TINY_FAST, regions=(), identity_regions=("nose_small_colour",)),
}


@pytest.fixture(scope="module")
def hybrid():
    return Hybrid(ModelInfo(ARCHITECTURE), "he_normal")


@pytest.fixture(scope="module")
def faces():
    rng = np.random.default_rng(0)
    return [
        {
            region.name: rng.integers(256, size=(2, *region.shape), dtype=np.uint8)
            for region in ARCHITECTURE.regions
        }
        for _ in "ab"
    ]


@pytest.fixture(scope="module")
def pairs():
    """Eight pairs of patterns. Those of a genuine pair differ only by noise."""
    rng, same = np.random.default_rng(0), np.arange(8)[:, None] % 2 == 0
    a, other = np.kron(rng.integers(200, size=(2, 8, 22, 20, 3)), np.ones((8, 8, 1), int))
    b = np.where(same[..., None, None], a, other) + rng.integers(50, size=a.shape)
    landmarks = dict.fromkeys(("landmarks_a", "landmarks_b"), np.full((8, 5, 2), 80, np.float32))
    return {"face_a": a.astype(np.uint8), "face_b": b.astype(np.uint8), **landmarks}, same.astype(np.float32)


def features(hybrid, a, b):
    return hybrid.convnets[0]({name: np.concatenate([a[name], b[name]]) for name in a})


def test_features_are_the_convnet_on_each_of_eight_modes(hybrid, faces):
    [branch] = hybrid.convnets
    a, b = (np.asarray(branch.normaliser(face["left_eye_small_grey"])) for face in faces)
    flipped_a, flipped_b = (
        np.asarray(branch.normaliser(face["right_eye_small_grey"][:, :, ::-1].copy())) for face in faces
    )
    modes = [(a, b), (a, flipped_b), (flipped_a, b), (flipped_a, flipped_b)]
    modes += [(b, a), (b, flipped_a), (flipped_b, a), (flipped_b, flipped_a)]
    expected = [branch.convnets[1].last_hidden_layer(np.concatenate(mode, axis=3)) for mode in modes]
    np.testing.assert_allclose(features(hybrid, *faces)[:, 1], np.stack(expected, axis=1), atol=1e-4)


def test_reordering_features_equals_exchanging_the_faces(hybrid, faces):
    forward, backward = features(hybrid, *faces), features(hybrid, *faces[::-1])
    assert not np.allclose(forward, backward, atol=0.01)
    np.testing.assert_allclose(exchanged(forward), backward, atol=1e-4)


def test_dropout_zeroes_features_and_rescales_the_rest(hybrid):
    features, [heads] = np.random.default_rng(0).normal(size=(2, 3, 8, 80)).astype(np.float32), hybrid.heads
    keep = np.broadcast_to(np.arange(80) % 2 == 0, features.shape).copy()
    identity = {"identity": np.full((2, len(hybrid.architecture.identity_signals)), 3, np.float32)}
    dropped = heads({"features": features, "keep": keep} | identity)
    np.testing.assert_allclose(dropped, heads({"features": 2 * features * keep} | identity), atol=1e-5)


def test_every_weight_has_its_own_name(hybrid):
    named = dict(hybrid.named_weights())
    assert sorted(map(id, named.values())) == sorted(map(id, hybrid.weights))


def test_every_part_is_built_again_from_its_config(hybrid):
    for part in (*hybrid.convnets, hybrid.convnets[0].convnets[0], hybrid.identity, *hybrid.heads):
        twin = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(part))
        assert twin.name == part.name
        assert [weight.shape for weight in twin.weights] == [weight.shape for weight in part.weights]


def test_the_summary_has_a_row_for_each_part(hybrid, capsys):
    hybrid.summary()
    summary = capsys.readouterr().out
    assert all(text in summary for text in ("convnets", "(None, 3, 8, 80)", "identity", "rbms"))
    assert "?" not in summary and "unbuilt" not in summary


def test_other_inputs_are_refused_by_name(hybrid):
    with pytest.raises(ValueError, match=r"face_a, face_b, landmarks_a, landmarks_b. Received: \['a'\]"):
        hybrid({"a": np.zeros((1, 176, 160, 3))})


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_it_learns_from_nothing_and_survives_both_kinds_of_saving(recipe, pairs, tmp_path):
    keras.utils.set_random_seed(0)
    (inputs, same), model = pairs, Hybrid.from_recipe(recipe_file(recipe, tmp_path))
    model.optimizer.learning_rate = 1e-3 if model.convnets else 0.05
    losses = model.fit(inputs, same, epochs=15, verbose=0).history["loss"]
    probabilities = model.predict(inputs, verbose=0)
    assert losses[-1] < losses[0] / 2 and np.array_equal(probabilities > 0.5, same > 0)

    model.save(tmp_path / "model.keras")
    model.save_to_preset(tmp_path / "folder")
    loaded, preset = (
        keras.models.load_model(tmp_path / "model.keras"),
        Hybrid.from_preset(tmp_path / "folder"),
    )
    np.testing.assert_allclose(loaded(inputs), probabilities, atol=1e-5)
    assert int(loaded.optimizer.iterations) == 15
    assert loaded.info.seen == preset.info.seen == (UNKNOWN_PEOPLE,)
    crops = {
        f"regions_{x}": crop_regions(
            inputs[f"face_{x}"], inputs["landmarks_a"], recipe.architecture.cropped_regions
        )
        for x in "ab"
    }
    as_crops = crops | {key: inputs[key] for key in ("landmarks_a", "landmarks_b")}
    np.testing.assert_allclose(preset(as_crops), probabilities, atol=5e-3)


def test_thresholds_stay_with_the_weights_that_they_were_placed_for(tmp_path):
    model = Hybrid.from_recipe(recipe_file(RECIPES["no ConvNets"], tmp_path))
    model.describe_as(
        replace(model.info, calibration=Calibration(2, (0,), (0.1,)), rescaling=Rescaling(2, 1))
    )
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    assert loaded.info.to_json() == model.info.to_json() and loaded.info.calibration

    loaded.heads[0].rbms[0].class_bias.assign([0.0, 0.5])
    loaded.save_to_preset(tmp_path / "changed")
    changed = ModelInfo.read(tmp_path / "changed")
    assert (changed.calibration, changed.seen) == (None, (UNKNOWN_PEOPLE,))
