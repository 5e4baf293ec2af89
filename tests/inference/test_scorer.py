"""The fast scoring form against the plain Keras model."""

from dataclasses import replace

import numpy as np
import pytest

from hybrid_tf import Hybrid
from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH
from hybrid_tf.model.regions import crop_regions
from hybrid_tf.training.fast_features import fast_features
from hybrid_tf.inference.engine import Engine
from hybrid_tf.presets.calibration import Rescaling
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.model.modes import input_modes
from tests.recipes import PAPER, SMOKE

ARCHITECTURES = {
    "left and right share a network": SMOKE.architecture,
    "left and right apart": replace(PAPER, regions=SMOKE.regions[3:], hybrids=1).architecture,
    "tanh": replace(SMOKE, regions=SMOKE.regions[:1], structure="S5").architecture,
    "one convolution": replace(SMOKE, regions=SMOKE.regions[:1], structure="S3").architecture,
}
RNG = np.random.default_rng(0)
# Three first faces, and then three second.
IMAGES = RNG.integers(256, size=(6, CANVAS_HEIGHT, CANVAS_WIDTH, 3), dtype=np.uint8)
LANDMARKS = RNG.uniform(50, 120, (6, 5, 2)).astype(np.float32)
INPUTS = {
    "face_a": IMAGES[:3],
    "face_b": IMAGES[3:],
    "landmarks_a": LANDMARKS[:3],
    "landmarks_b": LANDMARKS[3:],
}


def random_hybrid(architecture, **info):
    """With biases too."""
    hybrid, rng = Hybrid(ModelInfo(architecture, **info), "he_normal"), np.random.default_rng(0)
    hybrid.set_weights([weight + rng.normal(0, 0.01, weight.shape) for weight in hybrid.get_weights()])
    if hybrid.identity:
        hybrid.identity.cohort.assign(np.abs(hybrid.identity.cohort))
    return hybrid


def fast_scores(hybrid):
    engine = Engine(hybrid)
    parts = IMAGES, LANDMARKS, engine.embed(IMAGES, LANDMARKS)
    return engine.score(
        *(engine.encoded(*(part[rows] for part in parts)) for rows in (slice(3), slice(3, 6)))
    )


@pytest.mark.parametrize("architecture", ARCHITECTURES.values(), ids=ARCHITECTURES)
def test_fast_features_equal_the_plain_ones(architecture):
    [plain], crops = (
        random_hybrid(architecture).convnets,
        crop_regions(IMAGES, LANDMARKS, architecture.regions),
    )
    np.testing.assert_allclose(fast_features(plain, crops), plain(crops), atol=1e-4)


def test_probability_averages_hybrids_heads_and_orders():
    architecture = replace(SMOKE, regions=SMOKE.regions[2:], hybrids=2, heads=2).architecture
    hybrid = random_hybrid(architecture)

    def rbm_inputs(convnets, heads, order):
        crops = crop_regions(IMAGES[order], LANDMARKS[order], architecture.regions)
        relational = (convnets(crops) - heads.mean) * heads.scale
        return np.hstack([np.reshape(relational, (3, -1)), hybrid.identity(crops, LANDMARKS[order])])

    votes = [
        np.exp(rbm(rbm_inputs(convnets, heads, order)))[:, 1]
        for convnets, heads in zip(hybrid.convnets, hybrid.heads, strict=True)
        for rbm in heads.rbms
        for order in ([0, 1, 2, 3, 4, 5], [3, 4, 5, 0, 1, 2])
    ]
    assert len(votes) == 8 and np.std(votes) > 0.01
    np.testing.assert_allclose(fast_scores(hybrid).probability, np.mean(votes, axis=0), atol=1e-5)
    np.testing.assert_allclose(hybrid(INPUTS)[:, 0], np.mean(votes, axis=0), atol=1e-5)


def test_a_rescaled_model_without_convnets_scores_alike_in_both_forms():
    architecture = replace(SMOKE, regions=(), identity_regions=SMOKE.regions[:1]).architecture
    hybrid = random_hybrid(architecture, rescaling=Rescaling(2, 1))
    scores = fast_scores(hybrid)
    raw = np.exp(scores.head_votes[:, :, 1]).mean(axis=1)
    np.testing.assert_allclose(
        scores.probability, 1 / (1 + np.exp(-1 - 2 * np.log(raw / (1 - raw)))), atol=1e-5
    )
    np.testing.assert_allclose(hybrid(INPUTS)[:, 0], scores.probability, atol=1e-5)
    assert scores.region_votes.shape == (3, 0)


def test_a_regions_vote_is_its_convnets_output_averaged_over_the_modes():
    architecture = replace(SMOKE, regions=SMOKE.regions[2:], identity=None).architecture
    hybrid, expected = random_hybrid(architecture), []
    [branch], crops = hybrid.convnets, crop_regions(IMAGES, LANDMARKS, architecture.regions)
    for network, convnet in zip(architecture.networks, branch.convnets, strict=True):
        names, mirrors = network.names_with_mirrors()
        outputs = convnet(input_modes([branch.normaliser(crops[name]) for name in names], mirrors))
        expected.extend(np.reshape(outputs, (-1, 8, 3)).mean(axis=1))
    scores = fast_scores(hybrid)
    np.testing.assert_allclose(scores.region_votes, np.transpose(expected), atol=1e-5)
    assert scores.identity.shape == (3, 0)
