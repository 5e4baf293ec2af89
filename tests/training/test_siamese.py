from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from hybrid_tf.convnets.convnet import ConvNet
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.encoders.siamese import SiameseHalf
from hybrid_tf.model.heads import Heads, same_probability
from hybrid_tf.people.sampling import draw_albums
from hybrid_tf.presets.architecture import networks_for
from hybrid_tf.recipes.files import read_recipe
from hybrid_tf.studies import filters, modes, trials
from hybrid_tf.studies.bench import Bench
from hybrid_tf.training import convnet_stage
from hybrid_tf.training.convnet_stage import train_convnets
from hybrid_tf.training.features import standardisation
from hybrid_tf.training.fitting import Fit
from hybrid_tf.training.rbm_stage import train_rbms
from hybrid_tf.training.rbm_start import start_from_vote
from hybrid_tf.training.run import Run
from tests.recipes import TINY_CONVNET_RBM

RECIPE = read_recipe("convnet-rbm")


@pytest.mark.parametrize("region", ["face_small_colour", "eyes_small_grey", "nose_small_grey"])
def test_joined_halves_are_the_papers_network_and_measure_the_embeddings_distance(region):
    [network], rng = networks_for([region], "S0", share_mirrored=False), np.random.default_rng(0)
    half, albums = SiameseHalf(network, "he_normal"), rng.normal(size=(6, 2, *network.crop_shape))
    for weight in half.trainable_weights:
        weight.assign_add(rng.normal(scale=0.05, size=weight.shape))
    for normaliser in (*half.normalisers, half.standardiser):
        normaliser.momentum = 0.0
    half(albums, training=True)
    projections = rng.normal(size=(half.cells, 40, 20)) / 40**0.5
    half.join_into(convnet := ConvNet(network.structure, network.crop_shape), projections, 1.0)
    a, b = np.einsum("nkcw,cwd->kncd", np.reshape(half(albums), (6, 2, -1, 40)), projections)
    stacked = np.concatenate([albums[:, 0], albums[:, 1]], axis=3)
    features = np.asarray(convnet.last_hidden_layer(stacked)).reshape(6, half.cells, 2, -1, 20).sum(axis=3)
    np.testing.assert_allclose(features, np.abs(np.stack([a - b, a + b], axis=2)), atol=1e-3)
    drives = 6 * (0.57 - np.mean(np.abs(a - b) - np.abs(a + b) / 4, axis=(1, 2)))
    np.testing.assert_allclose(convnet(stacked)[:, 0], np.tanh(drives), atol=1e-3)
    assert 0.5 < features.mean() < 2


def test_an_album_shows_one_person_and_no_copy_of_its_first_photo():
    people, photos = np.tile(list("abbcccb"), 3), np.tile(np.arange(7), 3)
    albums = draw_albums(people, photos, (500, 4), np.random.default_rng(0))
    assert (people[albums] == people[albums[:, :1]]).all()
    assert (photos[albums[:, 1:]] != photos[albums[:, :1]]).all()
    assert set(albums.ravel()) == set(np.flatnonzero(people != "a"))


def test_the_convnets_get_the_people_whom_the_rbms_give_up(own_data, tmp_path):
    run = Run(tmp_path, PreparedData.find(own_data), replace(RECIPE, rbm_people=0.1))
    convnet, rbm = (set(run.split(name).people) for name in ("convnet", "rbm"))
    stored = [set(run.data.split(name).people) for name in ("convnet", "rbm")]
    assert not convnet & rbm and convnet | rbm == stored[0] | stored[1] and len(rbm) == 2 < len(stored[1])
    split, source = run.split("convnet"), run.data.split("rbm")
    [given] = convnet - stored[0]
    first = [np.flatnonzero(each.people == given)[:1] for each in (split, source)]
    np.testing.assert_array_equal(split.images[first[0]], source.images[first[1]])


@pytest.fixture(scope="module")
def bench(own_data, two_devices, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("siamese"), PreparedData.find(own_data), TINY_CONVNET_RBM)
    return Bench(run, two_devices)


@pytest.mark.xdist_group("siamese")
def test_siamese_convnets_learn_on_two_devices_and_their_rbm_tells_strangers_apart(bench):
    run = bench.run
    train_convnets(run, bench.strategy, model := run.blank_model())
    first, second = Fit(run.folder, "convnets/left_eye_large_grey", run.recipe.siamese).history()
    assert second.training_accuracy > max(first.training_accuracy, 0.75)
    train_rbms(run, bench.strategy, model)
    probabilities = same_probability(model.heads[0]({"features": bench.hidden.test}))
    assert roc_auc_score(bench.pairs["test"].same, probabilities) > 0.65


@pytest.mark.xdist_group("siamese")
def test_a_started_rbm_gives_the_logistic_regression_of_the_vote(bench):
    features, same = bench.hidden.rbm, bench.pairs["rbm"].same
    heads = Heads(bench.run.architecture)
    heads.rbms[0].kernel.assign(np.zeros(heads.rbms[0].kernel.shape))
    heads.standardise_by(*standardisation(features, 0.0008))
    start_from_vote(heads, bench.convnets, features, same)
    votes = (features * np.repeat([-1, -1, 0.25, 0.25], 20)).sum(axis=(1, 2, 3))[:, None]
    votes = (votes - votes.mean()) / votes.std()
    expected = LogisticRegression().fit(votes, same).predict_proba(votes)[:, 1]
    np.testing.assert_allclose(same_probability(heads({"features": features})), expected, atol=0.01)
    assert np.ptp(expected) > 0.3


@pytest.mark.slow
def test_filters_and_modes_are_studied_on_convnets_that_learned_them(bench, monkeypatch):
    monkeypatch.setattr(trials, "_EPOCHS", 1)
    monkeypatch.setattr(convnet_stage, "_MAX_WORKERS", 1)
    bench = Bench(bench.run, tf.distribute.get_strategy(), repeats=1)
    # Every filter of a Siamese network sees one face alone.
    assert filters.study(bench).cells[0].percent < 50
    assert "from nothing on 10 stacked pairs" in modes.study(bench).method
