"""A ConvNet as a Siamese network: half of its maps see one face, and an equal half sees the other.

Training then computes a face once for all the pairs that it makes in a batch.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.convnets.batch_norm import batch_normaliser, folded, start_cells_alike
from hybrid_tf.convnets.convnet import ConvNet, layers_of
from hybrid_tf.convnets.crop_normalisers import crop_normaliser
from hybrid_tf.presets.architecture import Architecture, Network
from hybrid_tf.presets.structures import Conv

# The output neuron, in units of the embedding's deviation. Faces far from the average may differ more.
_SLOPE, _THRESHOLD, _CREDIT_OF_SUMS = 6.0, 0.57, 0.25
# Of the first face's maps and the second's, in each quarter of the last convolution: ±difference, ±sum.
_SIGNS = np.array([[1, -1, 1, -1], [-1, 1, 1, -1]])


class SiameseHalf(keras.Model):
    """S0's convolutions with half of their maps, from albums of crops [B, K, H, W, C] to [B, K, D].

    D is `width` for each of the last convolution's `cells`.
    """

    def __init__(self, network: Network, initializer: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        halved = tuple(replace(x, n=x.n // 2) if isinstance(x, Conv) else x for x in network.structure)
        self.convolutions = layers_of(halved, network.crop_shape, initializer, tuned=True)[:4]
        shape: tuple[Any, ...] = (None, *network.crop_shape)
        for layer in self.convolutions:
            layer.activation = keras.activations.linear
            layer.build(shape)
            shape = layer.compute_output_shape(shape)
        for layer in self.convolutions[1:-1]:
            start_cells_alike(layer)
        self.normalisers = [batch_normaliser(self, 4, layer.filters) for layer in self.convolutions[1:-1]]
        self.cells, self.width = shape[1] * shape[2], shape[3]
        self.standardiser = batch_normaliser(self, 2, self.cells * self.width, center=False)
        self.built = True

    def call(self, albums: Any, training: bool = False) -> Any:
        first, *middle, last = self.convolutions
        x = ops.relu(first(ops.reshape(albums, (-1, *albums.shape[2:]))))
        for layer, normaliser in zip(middle, self.normalisers, strict=True):
            x = ops.relu(normaliser(layer(x), training=training))
        x = self.standardiser(ops.reshape(last(x), (-1, self.cells * self.width)), training=training)
        return ops.reshape(x, (-1, albums.shape[1], self.cells * self.width))

    def join_into(self, convnet: ConvNet, projections: np.ndarray, deviation: float) -> None:
        """Gives S0 the weights whose relational features are |a - b| and |a + b| of the two embeddings.

        Args:
            projections: [cells, width, width / 2], which each cell's embedding passes through first.
            deviation: That of the projected embeddings.
        """
        *lower, joining, hidden, output = (layer for layer in convnet.steps if layer.weights)
        first, *middle, last = self.convolutions
        halves = [first.get_weights(), *map(folded, middle, self.normalisers)]
        for layer, (kernel, bias) in zip(lower, halves, strict=True):
            layer.set_weights([np.kron(np.eye(2), kernel), np.tile(bias, 2)])

        kernel, bias = folded(last, self.standardiser)
        by_cell, kept = projections.reshape(*last.cells, self.width, -1), projections.shape[2]
        kernel, bias = (np.einsum("pq...w,pqwd->pq...d", each, by_cell) for each in (kernel, bias))
        joining.set_weights([np.kron(_SIGNS, kernel), np.kron(_SIGNS.sum(axis=0), bias)])

        # Two signs' ReLUs add up to the absolute value. One cell has features enough to keep them apart.
        signs = np.eye(4) if self.cells == 1 else np.kron(np.eye(2 * self.cells), np.ones((2, 1)))
        hidden.set_weights([np.kron(signs, np.eye(kept)), np.zeros(hidden.units)])
        quarters = np.tile([-1, -1, _CREDIT_OF_SUMS, _CREDIT_OF_SUMS], self.cells) @ signs / signs.sum(axis=0)
        slopes = _SLOPE * np.repeat(quarters, kept) / (self.cells * kept * deviation)
        output.set_weights([slopes[:, None], np.array([_SLOPE * _THRESHOLD])])


class SiameseHalves(keras.Layer):
    """Maps uint8 crops [B, H, W, C] by region name to all regions' embeddings, side by side.

    Attributes:
        parts: The width of each region's.
    """

    def __init__(self, architecture: Architecture, initializer: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._networks, self.normaliser = architecture.networks, crop_normaliser(architecture.contrast)
        self.halves = [SiameseHalf(x, initializer, name=x.name) for x in architecture.networks]
        self.parts = tuple(
            half.cells * half.width
            for half, network in zip(self.halves, self._networks, strict=True)
            for _ in network.regions
        )
        self.built = True

    def call(self, crops: Mapping[str, Any], training: bool = False) -> Any:
        embeddings = []
        for half, network in zip(self.halves, self._networks, strict=True):
            regions = ops.stack([self.normaliser(crops[region.name]) for region in network.regions], axis=1)
            embeddings += ops.unstack(half(regions, training=training), len(network.regions), axis=1)
        return ops.concatenate(embeddings, axis=1)
