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
            (
                FixedFeatures(architecture, model.convnet_weights(index)),
                model.identity(index),
                model.heads(index),
            )
            for index in range(architecture.hybrids)
        ]
        self.score = tf.function(self._score, FACES_SPEC * 2, autograph=False)

    @property
    def variables(self) -> list[tf.Variable]:
        variables = []
        for features, identity, heads in self._hybrids:
            variables += features.variables
            variables += [weight.value for weight in heads.weights + (identity.weights if identity else [])]
        return variables

    def _score(self, *faces: tf.Tensor) -> tf.Tensor:
        return same_probability(self.votes(*faces))

    def votes(
        self, images_a: tf.Tensor, landmarks_a: tf.Tensor, images_b: tf.Tensor, landmarks_b: tf.Tensor
    ) -> tf.Tensor:
        """Every head's log p(y | x) [B, 2 × heads, 2], for the two orders of the faces in turn."""
        images, landmarks = tf.concat([images_a, images_b], 0), tf.concat([landmarks_a, landmarks_b], 0)
        crops = crop_regions(images, landmarks, self._regions)
        votes = []
        for features, identity, heads in self._hybrids:
            inputs = {"features": features(crops)}
            if identity:
                inputs["identity"] = identity.compare(*tf.split(identity.embed(crops), 2))
            votes.append(heads(inputs))
        return tf.concat(votes, axis=1)
