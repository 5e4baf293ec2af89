"""The top of the hybrid (section 3.3): RBMs that classify one flat vector of a pair's features."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras
from keras import ops

from hybrid_tf.convnets.modes import exchanged
from hybrid_tf.layers import ClassificationRBM
from hybrid_tf.model.part import Part
from hybrid_tf.presets.architecture import Architecture

# From a number of hidden units to a layer that maps features [B, K] to log p(y | x) [B, 2].
Classifier = Callable[[int], keras.Layer]


def same_probability(votes: Any) -> Any:
    """Averages log-probabilities [B, V, 2] into P(same) [B]."""
    return ops.mean(ops.exp(votes[:, :, 1]), axis=1)


@keras.saving.register_keras_serializable("hybrid_tf")
class Heads(Part, keras.Model):
    """RBMs on shared features. Each votes on a pair and on its exchange: log p(y | x) [B, 2 × heads, 2].

    The inputs are `features` [B, R, 8, F] and `identity` [B, I], as far as the architecture has them. For
    dropout they also hold a 0-or-1 `keep` of the features' shape. That mask comes with the data, so an
    update does not depend on how many devices share the batch.

    The studies give another `classifier`, or another `feature_shape`.
    """

    def __init__(
        self,
        architecture: Architecture,
        classifier: Classifier = ClassificationRBM,
        feature_shape: tuple[int, ...] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.architecture, self._shape = architecture, tuple(feature_shape or architecture.feature_shape)
        self.output_shape = (None, 2 * architecture.heads, 2)
        self.rbms = [classifier(architecture.hidden_units) for _ in range(architecture.heads)]
        self.build(None)

    def build(self, input_shape: Any) -> None:
        regions, _, width = self._shape
        if regions:
            # One value for all modes, so that standardising commutes with the exchange.
            self.mean = self.add_weight((regions, 1, width), "zeros", trainable=False, name="mean")
            self.scale = self.add_weight((regions, 1, width), "ones", trainable=False, name="scale")
        for rbm in self.rbms:
            rbm.build((None, math.prod(self._shape) + len(self.architecture.identity_signals)))

    def standardise_by(self, mean: Any, scale: Any) -> None:
        self.mean.assign(mean)
        self.scale.assign(scale)

    def call(self, inputs: Mapping[str, Any]) -> Any:
        orders = self._flat_vectors(inputs)
        return ops.stack([rbm(order) for rbm in self.rbms for order in orders], axis=1)

    def _flat_vectors(self, inputs: Mapping[str, Any]) -> list[Any]:
        """The RBMs' input [B, K], for the pair and for its exchange."""
        if not self._shape[0]:
            return [inputs["identity"]] * 2
        features = (ops.cast(inputs["features"], "float32") - self.mean) * self.scale
        if "keep" in inputs:
            keep = ops.cast(inputs["keep"], "float32")
            features *= keep / ops.mean(keep, axis=(1, 2, 3), keepdims=True)
        orders = [ops.reshape(each, (-1, math.prod(self._shape))) for each in (features, exchanged(features))]
        if self.architecture.identity:
            return [ops.concatenate([order, inputs["identity"]], axis=1) for order in orders]
        return orders

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        if self._shape[0]:
            yield from (("features/mean", self.mean), ("features/scale", self.scale))
        for index, rbm in enumerate(self.rbms):
            yield from ((f"rbm{index}/{weight.name}", weight) for weight in rbm.weights)
