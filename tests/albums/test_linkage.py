import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, pair_confusion_matrix

from benchmarks.grouping import precision_and_recall
from hybrid_tf.albums import neighbours
from hybrid_tf.albums.linkage import link
from hybrid_tf.albums.scorer import Scorer


def keys_of(points):
    return np.c_[points, -np.square(points).sum(axis=1) / 2]


class ByDistance(Scorer):
    allowance = 0

    def __init__(self, points, neighbours=30, stand_ins=60):
        self.vectors, self.stand_ins, self.neighbours = points, stand_ins, neighbours

    def pairs(self, a, b):
        return -np.linalg.norm(self.vectors[a] - self.vectors[b], axis=1)

    def nearest(self, vectors):
        return neighbours.nearest_pairs(keys_of(vectors), vectors, self.neighbours)

    def cut(self, count, people=0):
        return -1.5

    def density(self, labels):
        return np.zeros(len(labels))


@pytest.mark.parametrize("size", [1, 2, 33, 700])
def test_the_nearest_pairs_are_those_of_comparing_all(size, monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK", 10_000)
    points = np.random.default_rng(size).normal(size=(size, 6)).astype(np.float32)
    nearest = np.argsort(cdist(points, points), axis=1)[:, 1:4]
    expected = {tuple(sorted((row, other))) for row in range(size) for other in nearest[row]}
    assert set(map(tuple, neighbours.nearest_pairs(keys_of(points), points, 3))) == expected


@pytest.mark.parametrize("seed", range(3))
def test_the_sets_are_those_of_scipys_average_linkage(seed):
    points = np.random.default_rng(seed).normal(size=(60, 2)).astype(np.float32) * 2
    expected = fcluster(linkage(points, "average"), 1.5, "distance")
    assert adjusted_rand_score(link(ByDistance(points), range(60), lambda joins: None), expected) == 1


@pytest.mark.parametrize("frames", [5, 12, 60])
def test_bursts_that_are_longer_than_a_faces_list_of_neighbours_are_joined(frames):
    rng, people = np.random.default_rng(0), np.arange(3).repeat(4 * frames)
    bursts = 10 * np.eye(3, 8).repeat(4, axis=0) + rng.normal(0, 0.15, (12, 8))
    points = np.float32(bursts.repeat(frames, axis=0) + rng.normal(0, 0.01, (len(people), 8)))
    labels = link(ByDistance(points, neighbours=4, stand_ins=6), range(len(points)), lambda joins: None)
    assert adjusted_rand_score(labels, people) == 1


def test_two_faces_of_one_photo_stay_apart():
    labels = link(ByDistance(np.float32([[0, 0], [0, 0.1], [0, 0.3]])), "aab", lambda joins: None)
    assert labels[0] != labels[1] == labels[2]


def test_the_benchmarks_precision_and_recall_are_scikit_learns():
    people, groups = np.random.default_rng(0).integers(5, size=(2, 40))
    (_, wrong), (missed, right) = pair_confusion_matrix(people, np.where(groups, groups, -1 - np.arange(40)))
    ours = precision_and_recall(people.tolist(), [each or None for each in groups.tolist()])
    assert ours == pytest.approx((right / (right + wrong), right / (right + missed)))
