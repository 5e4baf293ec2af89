"""A ConvNet as stage 1 trains it: perhaps with batch normalisation, and started from another network."""

from typing import Any

import keras
import numpy as np

from hybrid_tf.convnets.batch_norm import batch_normaliser, folded, start_cells_alike
from hybrid_tf.convnets.convnet import ConvNet, copy_weights
from hybrid_tf.encoders.precision import has_fast_bfloat16
from hybrid_tf.layers import LocallySharedConv2D
from hybrid_tf.presets.architecture import Network
from hybrid_tf.recipes.recipe import Recipe

# What a network takes from one that was trained on another place.
_GENERAL_LAYERS = 3
# These do most of the arithmetic, so only they take bfloat16's rounding.
_LARGE_LAYERS = 2


class Trainee(keras.Model):
    """Maps stacked crops to the output neuron's drive [B, 1], which its tanh turns into the score.

    Batch normalisation comes before each activation but the first, whose input is normalised already and
    whose maps are the largest. It has no scale, so folding it in never turns a maximum into a minimum.
    """

    def __init__(self, network: Network, recipe: Recipe, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._network, self._keeps_colour = network, bool(recipe.contrast and recipe.contrast.keep_colour)
        self.convnet = ConvNet(network.structure, network.crop_shape, recipe.initializer)
        weighted = _weighted(self.convnet)
        self._activations = {layer.name: layer.activation for layer in weighted[:-1]}
        self.normalisers = {}
        for layer in weighted:
            layer.activation = keras.activations.linear
        for layer in weighted[1:-1] if recipe.batch_normalisation else []:
            rank = 4 if _has_cells(layer) else 2
            self.normalisers[layer.name] = batch_normaliser(self, rank, layer.bias.shape[-1])
            if _has_cells(layer):
                start_cells_alike(layer)
        if recipe.bfloat16 and has_fast_bfloat16():
            for layer in filter(_has_cells, weighted[:_LARGE_LAYERS]):
                layer.dtype_policy = "mixed_bfloat16"
        self.autocast, self.built = False, True

    def call(self, x: Any, training: bool = False) -> Any:
        for layer in self.convnet.steps:
            x = layer(x)
            if layer.name in self.normalisers:
                x = self.normalisers[layer.name](x, training=training)
            if layer.name in self._activations:
                x = self._activations[layer.name](x)
        return x

    def start_from(self, grey: "Trainee") -> None:
        """Takes the weights of a network for grey crops: all for the same place, else the general ones."""
        is_same_place = grey._network.place == self._network.place
        (first, *upper), (grey_first, *grey_upper) = _weighted(self.convnet), _weighted(grey.convnet)
        channels = self._network.crop_shape[2]
        shares = np.eye(channels)[0] if self._keeps_colour else np.full(channels, 1 / channels)
        first.kernel.assign(np.kron(grey_first.kernel.numpy(), shares[:, None]))
        first.bias.assign(grey_first.bias.numpy())
        for source, target in zip(grey_upper, upper, strict=True):
            is_general = _has_cells(target) and upper.index(target) + 1 < _GENERAL_LAYERS
            if is_same_place:
                copy_weights([source], [target])
            elif is_general:
                for old, new in zip(source.weights, target.weights, strict=True):
                    new.assign(np.broadcast_to(old.numpy().mean(axis=(0, 1)), new.shape))
            if target.name in self.normalisers and (is_same_place or is_general):
                copy_weights([grey.normalisers[target.name]], [self.normalisers[target.name]])

    def fold_into(self, convnet: ConvNet) -> None:
        """Gives a plain ConvNet the weights with which it computes what this one does after training."""
        copy_weights([self.convnet], [convnet])
        for layer in _weighted(convnet):
            if normaliser := self.normalisers.get(layer.name):
                layer.set_weights(folded(layer, normaliser))


def _weighted(convnet: ConvNet) -> list[keras.Layer]:
    return [layer for layer in convnet.steps if layer.weights]


def _has_cells(layer: keras.Layer) -> bool:
    return isinstance(layer, LocallySharedConv2D)
