"""The hybrid network (Figure 2): ConvNets that extract relational features, and RBMs that classify them."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras
from keras import ops

from hybrid_tf.layers import ClassificationRBM
from hybrid_tf.model.architecture import Architecture
from hybrid_tf.model.convnet import build_convnet, crop_normaliser, last_hidden_layer, named_convnet_weights
from hybrid_tf.model.identity import IdentitySignal
from hybrid_tf.model.modes import MODES, exchanged, input_modes
from hybrid_tf.model.structures import Full

Crops = Mapping[str, Any]
# From a number of hidden units to a layer that maps features [B, K] to log p(y | x) [B, 2].
Classifier = Callable[[int], keras.Layer]


def feature_shape(architecture: Architecture) -> tuple[int, int, int]:
    """[R, 8, F]: regions, input modes, and features of each."""
    last_hidden = architecture.networks[0].structure[-2]
    assert isinstance(last_hidden, Full)
    return len(architecture.regions), len(MODES), last_hidden.n


def same_probability(log_probabilities: Any) -> Any:
    """Averages votes [B, V, 2] into P(same) [B]."""
    return ops.mean(ops.exp(log_probabilities[:, :, 1]), axis=1)


class RelationalFeatures(keras.Layer):
    """Maps two faces' uint8 crops, by region name, to features [B, R, 8, F]."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self._architecture = architecture
        self.normaliser = crop_normaliser(architecture.contrast)
        self.convnets = [
            build_convnet(network.structure, network.crop_shape) for network in architecture.networks
        ]
        for convnet in self.convnets:
            convnet.layers[-1].trainable = False  # The output neuron plays no part in the hybrid.
        self.built = True

    def call(self, a: Crops, b: Crops) -> Any:
        names = [region.name for region in self._architecture.regions]
        a, b = ({name: self.normaliser(face[name]) for name in names} for face in (a, b))
        by_mode = []
        for network, convnet in zip(self._architecture.networks, self.convnets, strict=True):
            inputs = ops.concatenate([input_modes(a, b, region) for region in network.regions], axis=0)
            by_mode.append(last_hidden_layer(convnet, inputs))
        regions, modes, width = feature_shape(self._architecture)
        features = ops.reshape(ops.concatenate(by_mode, axis=0), (regions, modes, -1, width))
        return ops.transpose(features, (2, 0, 1, 3))


class Heads(keras.Model):
    """RBMs on shared features. Each votes on a pair and on its exchange: log p(y | x) [B, 2 × count, 2].

    Inputs are `features` [B, R, 8, F], `identity` [B, 1] where the architecture has it, and, for dropout,
    a 0-or-1 `keep` of the features' shape. The mask comes with the data, so an update does not depend on
    how many devices share the batch.
    """

    def __init__(
        self,
        architecture: Architecture,
        count: int,
        classifier: Classifier = ClassificationRBM,
        shape: tuple[int, ...] | None = None,
    ) -> None:
        """The studies give another `classifier`, or features of another `shape`."""
        super().__init__()
        regions, modes, width = shape or feature_shape(architecture)
        self._size = math.prod((regions, modes, width))
        # One value for all modes, so that standardising commutes with the exchange.
        self.mean = self.add_weight((regions, 1, width), "zeros", trainable=False, name="mean")
        self.scale = self.add_weight((regions, 1, width), "ones", trainable=False, name="scale")
        self.rbms = [classifier(architecture.hidden_units) for _ in range(count)]
        for rbm in self.rbms:
            rbm.build((None, self._size + bool(architecture.identity)))
        self.built = True

    def standardise_by(self, mean: Any, scale: Any) -> None:
        self.mean.assign(mean)
        self.scale.assign(scale)

    def call(self, inputs: Mapping[str, Any]) -> Any:
        features = (ops.cast(inputs["features"], "float32") - self.mean) * self.scale
        if "keep" in inputs:
            keep = ops.cast(inputs["keep"], "float32")
            features *= keep / ops.mean(keep, axis=(1, 2, 3), keepdims=True)
        orders = [ops.reshape(order, (-1, self._size)) for order in (features, exchanged(features))]
        if "identity" in inputs:
            orders = [ops.concatenate([order, inputs["identity"]], axis=1) for order in orders]
        return ops.stack([rbm(order) for rbm in self.rbms for order in orders], axis=1)

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        yield "features/mean", self.mean
        yield "features/scale", self.scale
        for index, rbm in enumerate(self.rbms):
            yield from ((f"rbm{index}/{weight.name}", weight) for weight in rbm.weights)


class Hybrid(keras.Model):
    """Maps crops `a` and `b`, `landmarks_a` and `landmarks_b` (and `keep`, as for Heads) to the heads' votes.

    `convnet_gradient_scale` multiplies the gradient that flows into the ConvNets and changes no output.
    Under SGD it gives them their own learning rate.
    """

    def __init__(
        self,
        architecture: Architecture,
        convnet_gradient_scale: float = 1.0,
        classifier: Classifier = ClassificationRBM,
    ) -> None:
        super().__init__()
        self._architecture = architecture
        self._gradient_scale = convnet_gradient_scale
        self.features = RelationalFeatures(architecture)
        self.identity = IdentitySignal(architecture) if architecture.identity else None
        self.heads = Heads(architecture, architecture.heads, classifier)
        self.built = True

    def call(self, inputs: Mapping[str, Any]) -> Any:
        features = self.features(inputs["a"], inputs["b"])
        frozen = ops.stop_gradient(features)
        given = {"features": frozen + self._gradient_scale * (features - frozen)}
        if self.identity:
            crops = {name: ops.concatenate([inputs["a"][name], inputs["b"][name]]) for name in inputs["a"]}
            landmarks = ops.concatenate([inputs["landmarks_a"], inputs["landmarks_b"]])
            given["identity"] = self.identity(crops, landmarks)
        if "keep" in inputs:
            given["keep"] = inputs["keep"]
        return self.heads(given)

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        """Every weight under the name that a model folder stores it by."""
        for network, convnet in zip(self._architecture.networks, self.features.convnets, strict=True):
            yield from named_convnet_weights(network.name, convnet)
        if self.identity:
            yield from self.identity.named_weights()
        yield from self.heads.named_weights()
