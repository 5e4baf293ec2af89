"""The relational branch (section 3.2): every ConvNet, on each of its regions, in every input mode."""

from collections.abc import Iterator, Mapping
from typing import Any

import keras
from keras import ops

from hybrid_tf.convnets.convnet import ConvNet
from hybrid_tf.convnets.crop_normalisers import crop_normaliser
from hybrid_tf.convnets.modes import input_modes
from hybrid_tf.model.part import Part
from hybrid_tf.presets.architecture import Architecture


@keras.saving.register_keras_serializable("hybrid_tf")
class RelationalFeatures(Part, keras.Layer):
    """Maps uint8 crops by region name to the relational features [B, R, 8, F].

    Each region's crops are [2B, H, W, C]: all first faces, and then all second.
    """

    def __init__(self, architecture: Architecture, initializer: str = "he_normal", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not architecture.networks:
            raise ValueError("Expected an architecture with ConvNets. Received: networks=()")
        self.architecture, self._initializer = architecture, initializer
        self.output_shape = (None, *architecture.feature_shape)
        self.normaliser = crop_normaliser(architecture.contrast)
        self.build(None)

    def build(self, input_shape: Any) -> None:
        self.convnets = [
            ConvNet(network.structure, network.crop_shape, self._initializer, name=network.name)
            for network in self.architecture.networks
        ]
        for convnet in self.convnets:
            convnet.steps[-1].trainable = False  # The output neuron plays no part in the hybrid.

    def call(self, crops: Mapping[str, Any]) -> Any:
        crops = {region.name: self.normaliser(crops[region.name]) for region in self.architecture.regions}
        by_mode = []
        for network, convnet in zip(self.architecture.networks, self.convnets, strict=True):
            names, mirrors = network.names_with_mirrors()
            by_mode.append(convnet.last_hidden_layer(input_modes([crops[name] for name in names], mirrors)))
        regions, modes, width = self.architecture.feature_shape
        features = ops.reshape(ops.concatenate(by_mode, axis=0), (regions, modes, -1, width))
        return ops.transpose(features, (2, 0, 1, 3))

    def output_neurons(self) -> list[keras.Layer]:
        """Each region's."""
        return [
            convnet.steps[-1]
            for network, convnet in zip(self.architecture.networks, self.convnets, strict=True)
            for _ in network.regions
        ]

    def region_outputs(self, features: Any) -> Any:
        """The output neurons' answers [B, R, 8] to these features, from -1 (different) to 1 (same)."""
        neurons = self.output_neurons()
        kernels = ops.transpose(ops.stack([neuron.kernel.value for neuron in neurons]), (0, 2, 1))
        drive = ops.sum(ops.cast(features, "float32") * kernels, axis=3)
        return ops.tanh(drive + ops.stack([neuron.bias.value for neuron in neurons]))

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        for convnet in self.convnets:
            yield from ((f"{convnet.name}/{name}", weight) for name, weight in convnet.named_weights())

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"initializer": self._initializer}
