"""How far apart strangers lie, in each part of an embedder's space."""

from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.model.clusters import NEAREST_CLUSTERS, cluster_means, clusters_of, nearness

_CLUSTERS, _NEIGHBOURS = 512, 20
# At 1, the most tightly packed people would be rejected far more often than others.
_WEIGHT = 0.75
# About 60 people, and the distance that a unit of cosine with them adds to a pair of such faces.
_CROWDING_CLUSTERS, _CROWDING_WEIGHT = 7, 1.2


@keras.saving.register_keras_serializable("hybrid_tf")
class LocalSpread(keras.Layer):
    """Maps embeddings [B, D] to how much further apart than usual [B, 1] the strangers around each lie.

    An embedder packs the kinds of face that it saw little of more tightly, and there this is negative. Like
    FairCal (Salvador et al., 2022), it needs no label of any kind of person.
    """

    def __init__(self, dimensions: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"trainable": False})
        self.centres = self.add_weight((_CLUSTERS, dimensions), "zeros", trainable=False, name="centres")
        self.spreads = self.add_weight((_CLUSTERS,), "zeros", trainable=False, name="spreads")
        self.built = True

    def call(self, embeddings: Any) -> Any:
        _, nearest = ops.top_k(nearness(embeddings, self.centres), NEAREST_CLUSTERS)
        return ops.mean(ops.take(self.spreads, nearest, axis=0), axis=1, keepdims=True)

    def fit(self, cohort: np.ndarray) -> None:
        """Takes one embedding for each person. A spread is the mean distance among a face's neighbours."""
        distances = np.sqrt(np.maximum(2 - 2 * cohort @ cohort.T, 0))
        neighbours = np.argsort(distances, axis=1)[:, 1 : 1 + _NEIGHBOURS]
        pairs = max(neighbours.shape[1] * (neighbours.shape[1] - 1), 1)
        spreads = np.array([distances[np.ix_(each, each)].sum() / pairs for each in neighbours])
        clusters = clusters_of(cohort, _CLUSTERS)
        self.centres.assign(cluster_means(cohort, clusters, _CLUSTERS))
        self.spreads.assign(cluster_means(_WEIGHT * (spreads - spreads.mean()), clusters, _CLUSTERS))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"dimensions": self.centres.shape[1]}


@keras.saving.register_keras_serializable("hybrid_tf")
class StudentSpread(LocalSpread):
    """The same for an encoder, from how near each face itself lies to the cohort.

    A student puts a face that it cannot read among those that resemble it. So that face lies nearer to the
    cohort than its neighbours do, and their spread would not show it. `spreads` holds the usual nearness.
    """

    def call(self, embeddings: Any) -> Any:
        return _CROWDING_WEIGHT * (self.spreads[0] - self._crowding(embeddings))

    def _crowding(self, embeddings: Any) -> Any:
        cosines, _ = ops.top_k(ops.matmul(embeddings, ops.transpose(self.centres)), _CROWDING_CLUSTERS)
        return ops.mean(cosines, axis=1, keepdims=True)

    def fit(self, cohort: np.ndarray) -> None:
        clusters = clusters_of(cohort, _CLUSTERS)
        centres = cluster_means(cohort, clusters, len(clusters))
        self.centres.assign(np.pad(centres, ((0, _CLUSTERS - len(clusters)), (0, 0))))
        self.spreads.assign(ops.broadcast_to(ops.mean(self._crowding(cohort)), self.spreads.shape))
