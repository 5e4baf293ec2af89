"""From aligned faces to P(same), as one graph that the Verifier and the SavedModel share."""

import tensorflow as tf

from hybrid_tf.faces.regions import FACES_SPEC, crop_regions
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.hybrid import ensemble_probability


def pair_scorer(model: TrainedModel) -> tf.types.experimental.PolymorphicFunction:
    """Returns f(images_a, landmarks_a, images_b, landmarks_b) → probability [B]."""
    regions = model.manifest.architecture.regions

    @tf.function(input_signature=FACES_SPEC * 2, autograph=False)
    def score(
        images_a: tf.Tensor, landmarks_a: tf.Tensor, images_b: tf.Tensor, landmarks_b: tf.Tensor
    ) -> tf.Tensor:
        a, b = crop_regions(images_a, landmarks_a, regions), crop_regions(images_b, landmarks_b, regions)
        return ensemble_probability(model.hybrids, a, b)

    return score
