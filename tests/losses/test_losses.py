import itertools
import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.spatial.distance import cosine
from scipy.special import logsumexp

from hybrid_tf.losses import ContrastiveLoss, Muon, TeacherLoss
from hybrid_tf.losses.muon import orthogonalised


def test_the_contrastive_loss_is_that_of_a_loop_over_all_pairs():
    people, embeddings = np.array([[4], [7], [4], [1]]), np.random.default_rng(0).normal(size=(4, 3, 5))

    def score(first, second):
        return -16 * np.sqrt(np.mean((embeddings[first] - embeddings[second]) ** 2) / 2 + 1e-3)

    pairs = list(itertools.permutations(np.ndindex(4, 3), 2))
    rival = logsumexp([score(a, b) for a, b in pairs if people[a[0]] != people[b[0]]]) - np.log(12)
    expected = [
        np.mean([np.logaddexp(0, rival - score(a, b)) for a, b in pairs if a[0] == b[0] == album])
        for album in range(4)
    ]
    loss = ContrastiveLoss(16.0).call(tf.constant(people), tf.constant(embeddings, tf.float32))
    np.testing.assert_allclose(loss, expected, rtol=1e-3)


def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values():
    matrices = np.random.default_rng(0).normal(size=(3, 30, 6)) * np.geomspace(1, 0.05, 6)
    left, _, right = np.linalg.svd(matrices, full_matrices=False)
    values = left.mT @ np.asarray(orthogonalised(matrices.astype(np.float32))) @ right.mT
    np.testing.assert_allclose(values * (1 - np.eye(6)), 0, atol=0.01)
    np.testing.assert_allclose(np.diagonal(values, axis1=1, axis2=2), 1, atol=0.35)


def test_single_faces_give_the_contrastive_loss_of_their_albums_at_any_scale():
    albums = np.random.default_rng(0).normal(size=(4, 3, 5)).astype(np.float32)
    albums /= np.sqrt(albums.reshape(12, 5).var(axis=0).mean())
    people, loss = np.arange(4)[:, None], ContrastiveLoss()
    alone = loss(people.repeat(3, axis=0), 7 * albums.reshape(12, 5))
    assert float(alone) == pytest.approx(float(loss(people, albums)), rel=1e-4)


def test_the_teachers_loss_is_the_cosine_distance_of_the_whole_or_of_each_part():
    targets, embeddings = np.random.default_rng(0).normal(size=(2, 400, 5)).astype(np.float32)
    expected = np.mean(list(map(cosine, targets, embeddings)))
    assert float(TeacherLoss()(targets, embeddings)) == pytest.approx(expected, abs=1e-5)
    targets /= targets.std(axis=0)
    parts = np.hstack([targets[:, :2], -targets[:, :3]])
    assert float(TeacherLoss((2, 3))(targets * [9, 1, 3, 1, 1], parts)) == pytest.approx(1, abs=1e-3)
    assert float(TeacherLoss((2, 3))(targets, np.hstack([targets[:, :2], targets[:, :3]]))) < 1e-3


@pytest.mark.parametrize("thing", [ContrastiveLoss(3.0, (2, 4)), TeacherLoss((2, 4)), Muon(0.5, 0.25)])
def test_each_comes_back_from_json(thing):
    stored = json.dumps(keras.saving.serialize_keras_object(thing))
    again = keras.saving.deserialize_keras_object(json.loads(stored))
    assert type(again) is type(thing) and again.get_config() == thing.get_config()
