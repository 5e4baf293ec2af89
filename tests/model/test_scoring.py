"""The tuned scoring path against the plain Keras models."""

from dataclasses import replace

import numpy as np
import pytest

from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH
from hybrid_tf.faces.regions import crop_regions
from hybrid_tf.model.fixed_features import FixedFeatures
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.hybrid import Hybrid, same_probability
from hybrid_tf.model.manifest import Manifest
from hybrid_tf.model.modes import input_modes
from hybrid_tf.model.scoring import PairScorer
from hybrid_tf.training.recipes import PAPER, SMOKE

ARCHITECTURES = {
    "left and right share a network": SMOKE.architecture,
    "left and right apart": replace(PAPER, regions=SMOKE.regions[3:]).architecture,
    "tanh": replace(SMOKE, regions=SMOKE.regions[:1], structure="S5").architecture,
    "one convolution": replace(SMOKE, regions=SMOKE.regions[:1], structure="S3").architecture,
}


def random_hybrid(architecture, seed=0):
    """With biases too, and with weights that float16 holds exactly."""
    hybrid, rng = Hybrid(architecture), np.random.default_rng(seed)
    weights = [weight + rng.normal(0, 0.01, weight.shape) for weight in hybrid.get_weights()]
    hybrid.set_weights([weight.astype(np.float16).astype(np.float32) for weight in weights])
    if hybrid.identity:
        hybrid.identity.crowding.assign(np.abs(hybrid.identity.crowding))
    return hybrid


@pytest.fixture(scope="module")
def faces():
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(2, 3, CANVAS_HEIGHT, CANVAS_WIDTH, 3), dtype=np.uint8)
    return list(zip(images, rng.uniform(50, 120, (2, 3, 5, 2)).astype(np.float32), strict=True))


@pytest.mark.parametrize("architecture", ARCHITECTURES.values(), ids=ARCHITECTURES)
def test_fixed_features_equal_the_plain_ones(architecture, faces):
    plain = random_hybrid(architecture).features
    tuned = FixedFeatures(architecture, [convnet.get_weights() for convnet in plain.convnets])
    a, b = (crop_regions(*face, architecture.regions) for face in faces)
    both = {name: np.concatenate([a[name], b[name]]) for name in a}
    np.testing.assert_allclose(tuned(both), plain(a, b), atol=1e-4)


def test_probability_averages_hybrids_heads_and_orders(faces):
    architecture = replace(SMOKE, regions=SMOKE.regions[2:], hybrids=2, heads=2).architecture
    hybrids = [random_hybrid(architecture, seed) for seed in range(2)]
    crops = [crop_regions(*face, architecture.regions) for face in faces]

    def rbm_inputs(hybrid, a, b):
        relational = (hybrid.features(crops[a], crops[b]) - hybrid.heads.mean) * hybrid.heads.scale
        embeddings = (hybrid.identity.embed(crops[side], faces[side][1]) for side in (a, b))
        return np.hstack([np.reshape(relational, (3, -1)), hybrid.identity.compare(*embeddings)])

    votes = [
        np.exp(rbm(rbm_inputs(each, *order)))[:, 1]
        for each in hybrids
        for rbm in each.heads.rbms
        for order in ((0, 1), (1, 0))
    ]
    scorer = PairScorer(TrainedModel.of(Manifest(architecture, 0.5, {}, {}, {}, ()), hybrids))
    assert np.std(votes) > 0.01
    np.testing.assert_allclose(
        scorer.score(*faces[0], *faces[1]).probability, np.mean(votes, axis=0), atol=1e-5
    )
    inputs = {"a": crops[0], "b": crops[1], "landmarks_a": faces[0][1], "landmarks_b": faces[1][1]}
    trained = [same_probability(hybrid(inputs)) for hybrid in hybrids]
    np.testing.assert_allclose(np.mean(trained, axis=0), np.mean(votes, axis=0), atol=1e-5)


def test_a_regions_vote_is_its_convnets_output_averaged_over_the_modes(faces):
    architecture = replace(SMOKE, regions=SMOKE.regions[2:], identity=None).architecture
    hybrid = random_hybrid(architecture)
    crops = [crop_regions(*face, architecture.regions) for face in faces]
    a, b = ({name: hybrid.features.normaliser(crop) for name, crop in each.items()} for each in crops)
    expected = [
        np.reshape(convnet(input_modes(a, b, region)), (8, 3)).mean(axis=0)
        for network, convnet in zip(architecture.networks, hybrid.features.convnets, strict=True)
        for region in network.regions
    ]
    scorer = PairScorer(TrainedModel.of(Manifest(architecture, 0.5, {}, {}, {}, ()), [hybrid]))
    scores = scorer.score(*faces[0], *faces[1])
    np.testing.assert_allclose(scores.region_votes, np.transpose(expected), atol=1e-5)
    assert scores.identity.shape == (3, 0)
