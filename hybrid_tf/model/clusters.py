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
    count = int(np.clip(len(points) // _MIN_FACES_PER_CLUSTER, 1, most))
    centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    for _ in range(8):
        nearest = np.argmax(ops.convert_to_numpy(nearness(points, centres)), axis=1)
        # A cluster of one or two would keep a person's own embedding in the model.
        kept = np.flatnonzero(np.bincount(nearest) >= min(_MIN_FACES_PER_CLUSTER, len(points)))
        clusters = [np.flatnonzero(nearest == each) for each in kept]
        centres = cluster_means(points, clusters, len(clusters))
    return clusters


def cluster_means(values: np.ndarray, clusters: list[np.ndarray], rows: int) -> np.ndarray:
    """Where the clusters are fewer than `rows`, they repeat."""
    return np.resize([values[each].mean(axis=0) for each in clusters], (rows, *values.shape[1:]))
