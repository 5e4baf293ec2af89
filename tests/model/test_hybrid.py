"""These run on the JAX back end too."""

from dataclasses import replace

import numpy as np
import pytest

from hybrid_tf.model.convnet import last_hidden_layer
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.model.modes import exchanged
from hybrid_tf.training.recipes import SMOKE

REGIONS = ("nose_small_colour", "left_eye_small_grey", "right_eye_small_grey")
ARCHITECTURE = replace(SMOKE, regions=REGIONS, heads=2).architecture


@pytest.fixture(scope="module")
def hybrid():
    return Hybrid(ARCHITECTURE)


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


def test_features_are_the_convnet_on_each_of_eight_modes(hybrid, faces):
    normalise = hybrid.features.normaliser
    a, b = (np.asarray(normalise(face["left_eye_small_grey"])) for face in faces)
    flipped_a, flipped_b = (
        np.asarray(normalise(face["right_eye_small_grey"][:, :, ::-1].copy())) for face in faces
    )
    modes = [(a, b), (a, flipped_b), (flipped_a, b), (flipped_a, flipped_b)]
    modes += [(b, a), (b, flipped_a), (flipped_b, a), (flipped_b, flipped_a)]
    expected = [
        last_hidden_layer(hybrid.features.convnets[1], np.concatenate(mode, axis=3)) for mode in modes
    ]
    np.testing.assert_allclose(hybrid.features(*faces)[:, 1], np.stack(expected, axis=1), atol=1e-4)


def test_reordering_features_equals_exchanging_the_faces(hybrid, faces):
    a, b = faces
    assert not np.allclose(hybrid.features(a, b), hybrid.features(b, a), atol=0.01)
    np.testing.assert_allclose(exchanged(hybrid.features(a, b)), hybrid.features(b, a), atol=1e-5)


def test_dropout_zeroes_features_and_rescales_the_rest(hybrid):
    features = np.random.default_rng(0).normal(size=(2, 3, 8, 80)).astype(np.float32)
    keep = np.broadcast_to(np.arange(80) % 2 == 0, features.shape).copy()
    identity = {"identity": np.full((2, 1), 30, np.float32)}
    dropped = hybrid.heads({"features": features, "keep": keep} | identity)
    np.testing.assert_allclose(dropped, hybrid.heads({"features": 2 * features * keep} | identity), atol=1e-5)


def test_every_weight_has_its_own_name(hybrid):
    named = dict(hybrid.named_weights())
    assert sorted(map(id, named.values())) == sorted(map(id, hybrid.weights))
