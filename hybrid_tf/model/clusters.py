"""Clusters of embeddings. Their centres stand for a cohort of faces, and are nobody's own embedding."""

from typing import Any

import numpy as np
from keras import ops

_MIN_FACES_PER_CLUSTER = 4
NEAREST_CLUSTERS = 3


def nearness(embeddings: Any, centres: Any) -> Any:
    """[B, C]: minus the squared distances, but for a constant in each row."""
    return 2 * ops.matmul(embeddings, ops.transpose(centres)) - ops.sum(ops.square(centres), axis=1)


def clusters_of(points: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows of `points` in each of up to `most` clusters, by k-means."""
    from sklearn.cluster import KMeans  # Slow to import.

    count = int(np.clip(len(np.unique(points, axis=0)) // _MIN_FACES_PER_CLUSTER, 1, most))
    nearest = KMeans(count, init="random", n_init=1, random_state=0).fit_predict(points)
    # A cluster of one or two would keep a person's own embedding in the model.
    kept = np.flatnonzero(np.bincount(nearest) >= min(_MIN_FACES_PER_CLUSTER, len(points)))
    return [np.flatnonzero(nearest == each) for each in kept]


def cluster_means(values: np.ndarray, clusters: list[np.ndarray], rows: int) -> np.ndarray:
    """Where the clusters are fewer than `rows`, they repeat."""
    return np.resize([values[each].mean(axis=0) for each in clusters], (rows, *values.shape[1:]))
