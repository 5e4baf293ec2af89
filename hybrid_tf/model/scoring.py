"""From aligned faces to P(same), as one graph that the Verifier and the SavedModel share."""

import tensorflow as tf

from hybrid_tf.faces.regions import FACES_SPEC, crop_regions
from hybrid_tf.model.fixed_features import FixedFeatures
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.hybrid import same_probability


class PairScorer:
    """P(same) [B] of aligned faces: the mean over every hybrid, head and order of the faces."""

    def __init__(self, model: TrainedModel) -> None:
        architecture = model.manifest.architecture
        self._regions = architecture.regions
        self._hybrids = [
            (FixedFeatures(architecture, model.convnet_weights(index)), model.heads(index))
            for index in range(architecture.hybrids)
        ]
        self.score = tf.function(self._score, FACES_SPEC * 2, autograph=False)

    @property
    def variables(self) -> list[tf.Variable]:
        return [
            variable
            for features, heads in self._hybrids
            for variable in (*features.variables, *(weight.value for weight in heads.weights))
        ]

    def _score(
        self, images_a: tf.Tensor, landmarks_a: tf.Tensor, images_b: tf.Tensor, landmarks_b: tf.Tensor
    ) -> tf.Tensor:
        images, landmarks = tf.concat([images_a, images_b], 0), tf.concat([landmarks_a, landmarks_b], 0)
        crops = crop_regions(images, landmarks, self._regions)
        votes = [heads({"features": features(crops)}) for features, heads in self._hybrids]
        return same_probability(tf.concat(votes, axis=1))
