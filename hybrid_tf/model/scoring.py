"""From aligned faces to P(same), as one graph that the Verifier and the SavedModel share."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from hybrid_tf.data.sampling import Pairs
from hybrid_tf.faces.regions import FACES_SPEC, Images, crop_regions
from hybrid_tf.model.fixed_features import FixedFeatures
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.hybrid import same_probability

PAIRS_AT_ONCE = 16


class Scores(NamedTuple):
    probability: tf.Tensor  # [B]: the mean over every hybrid, head and order of the faces
    head_votes: tf.Tensor  # [B, 2 × heads, 2]: log p(y | x), for the two orders of the faces in turn
    region_votes: tf.Tensor  # [B, R]: each ConvNet's own output, from -1 (different) to 1 (same)
    identity: tf.Tensor  # [B, 1]: the identity feature; [B, 0] for a model without one


class PairScorer:
    """`score` maps the first faces' images and landmarks, then the second faces', to Scores."""

    def __init__(self, model: TrainedModel) -> None:
        architecture = model.manifest.architecture
        self._regions, self._rescaling = architecture.regions, model.manifest.rescaling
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

    def score_pairs(self, images: Images, landmarks: np.ndarray, pairs: Pairs) -> Iterator[np.ndarray]:
        """The probabilities of numbered pairs of aligned faces, a batch at a time."""
        for start in range(0, len(pairs.a), PAIRS_AT_ONCE):
            a, b, _ = pairs.take(slice(start, start + PAIRS_AT_ONCE))
            yield self.score(
                *map(tf.constant, (images[a], landmarks[a], images[b], landmarks[b]))
            ).probability.numpy()

    def _score(
        self, images_a: tf.Tensor, landmarks_a: tf.Tensor, images_b: tf.Tensor, landmarks_b: tf.Tensor
    ) -> Scores:
        images, landmarks = tf.concat([images_a, images_b], 0), tf.concat([landmarks_a, landmarks_b], 0)
        crops = crop_regions(images, landmarks, self._regions)
        by_head, by_region = [], []
        for features, identity, heads in self._hybrids:
            inputs = {"features": features(crops)}
            if identity:
                inputs["identity"] = identity(crops, landmarks)
            by_head.append(heads(inputs))
            by_region.append(features.region_votes(inputs["features"]))
        votes, region_votes = tf.concat(by_head, axis=1), tf.reduce_mean(by_region, axis=0)
        probability = self._rescaling(same_probability(votes)) if self._rescaling else same_probability(votes)
        # Every hybrid has the same identity signal.
        return Scores(probability, votes, region_votes, inputs.get("identity", region_votes[:, :0]))
