"""The engine, and the fast form of the ConvNets, against the plain Keras model."""

from dataclasses import replace

import numpy as np
import pytest

from hybrid_tf import Hybrid, Verifier
from hybrid_tf.convnets.modes import input_modes
from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH
from hybrid_tf.faces.networks import FACE_GRAPHS
from hybrid_tf.faces.selection import faces_in
from hybrid_tf.graph import read_graphs
from hybrid_tf.inference.engine import Engine, Scores
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.presets.calibration import Rescaling
from hybrid_tf.presets.graphs import graphs_key
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import PRESETS
from hybrid_tf.training.fast_features import fast_features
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
    return Hybrid.from_stored(hybrid.as_stored())


def fast_scores(hybrid):
    batches = Engine(hybrid.as_stored()).score_pairs(
        IMAGES, LANDMARKS, Pairs(np.arange(3), np.arange(3, 6), np.ones(3))
    )
    return Scores(*map(np.concatenate, zip(*batches, strict=True)))


@pytest.mark.parametrize("name", ["lfw_distilled", "lfw_fast", "dlib_resnet"])
def test_a_presets_graphs_match_its_keras_model(name, group_photo, portraits):
    """If this fails, run python -m benchmarks.graphs."""
    model, engine = Hybrid.from_preset(name), Verifier.load(name).engine
    assert read_graphs(PRESETS[name] / "graphs.zip")[1] == graphs_key(model.architecture)
    faces = [*faces_in(group_photo), *faces_in(portraits / "collins_altered.jpg")]
    images, landmarks = map(np.stack, zip(*(face.aligned for face in faces), strict=True))
    vectors, (a, b) = engine.vectors(images, landmarks), np.triu_indices(3, 1)
    signal, crops = model.identity, crop_regions(images, landmarks, model.architecture.identity_regions)
    np.testing.assert_allclose(vectors, signal.embed(crops, landmarks), atol=2e-3)
    np.testing.assert_allclose(engine.pooled(vectors), signal.pooled(vectors)[0], atol=1e-5)
    np.testing.assert_allclose(engine.search_keys(vectors), signal.search_keys(vectors), atol=1e-5)
    np.testing.assert_allclose(
        engine.likeness(vectors[a], vectors[b]), signal.compare(vectors[a], vectors[b])[:, 0], atol=1e-5
    )
    expected = model(
        {"face_a": images[a], "face_b": images[b], "landmarks_a": landmarks[a], "landmarks_b": landmarks[b]}
    )
    actual = np.concatenate([x.probability for x in engine.score_pairs(images, landmarks, Pairs(a, b, a))])
    np.testing.assert_allclose(actual, expected[:, 0], rtol=5e-3)


@pytest.mark.parametrize("path", [FACE_GRAPHS, PRESETS["dlib_resnet"] / "graphs.zip"])
def test_the_packages_graphs_hold_nobody_elses_weights(path):
    graphs = read_graphs(path)[0].values()
    assert path.stat().st_size < 60_000 and sum(len(graph.weights) for graph in graphs) > 50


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
