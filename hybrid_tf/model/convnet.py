"""One deep ConvNet (section 3.2), built from its description."""

import functools
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.layers import LocalContrastNormalization, LocallySharedConv2D
from hybrid_tf.model.architecture import Contrast
from hybrid_tf.model.pooled_conv import PooledConv, can_pool_first
from hybrid_tf.model.structures import Activation, Conv, Pool, Structure


@keras.saving.register_keras_serializable("hybrid_tf")
def abstanh(x: Any) -> Any:
    return ops.abs(ops.tanh(x))


def crop_normaliser(contrast: Contrast | None) -> keras.Layer:
    """What every crop passes through, alone, before it is stacked with the other face's."""
    if contrast:
        return LocalContrastNormalization(contrast.sigma, contrast.floor)
    return keras.layers.Rescaling(1 / 255, offset=-0.5)


def build_convnet(
    structure: Structure, crop_shape: tuple[int, int, int], initializer: str = "he_normal", tuned: bool = True
) -> keras.Sequential:
    """A network from two stacked crops [B, H, W, 2C] to a score [B, 1]. Layers are named L1, L2, …

    Args:
        initializer: A Keras name; "random_uniform" is the paper's, from -0.05 to 0.05.
        tuned: Whether convolutions take over the pooling after them. Weights and results stay the same.
    """
    height, width, channels = crop_shape
    layers = [keras.Input((height, width, 2 * channels))]
    flat = False
    for number, layer in enumerate(structure, start=1):
        name = f"L{number}"
        if isinstance(layer, Pool):
            height, width = height // layer.s, width // layer.s
            if not isinstance(layers[-1], PooledConv):
                layers.append(keras.layers.MaxPooling2D(layer.s, data_format="channels_last", name=name))
            continue
        if number == len(structure):
            initializer = "random_uniform"  # Larger weights can saturate the output's tanh for good.
        common = {
            "activation": _activation(layer.activation),
            "kernel_initializer": initializer,
            "name": name,
        }
        if isinstance(layer, Conv):
            height, width = height - layer.s + 1, width - layer.s + 1
            pooled = tuned and can_pool_first(layer, structure[number], height, width)
            kind = PooledConv if pooled else LocallySharedConv2D
            layers.append(kind(layer.n, layer.s, (layer.p, layer.q), **common))
            continue
        if not flat:
            layers.append(keras.layers.Flatten(data_format="channels_last"))
            flat = True
        layers.append(keras.layers.Dense(layer.n, **common))
    return keras.Sequential(layers)


@functools.cache
def convnet_template(structure: Structure, crop_shape: tuple[int, int, int]) -> keras.Sequential:
    """Stands for every network of its shape: use its layers and shapes, not its values."""
    return build_convnet(structure, crop_shape, "zeros")


def named_convnet_weights(name: str, convnet: keras.Sequential) -> Iterator[tuple[str, keras.Variable]]:
    for layer in convnet.layers:
        yield from ((f"{name}/{layer.name}/{weight.name}", weight) for weight in layer.weights)


def _activation(name: Activation) -> Any:
    return abstanh if name == "abstanh" else name


def last_hidden_layer(convnet: keras.Sequential, inputs: Any) -> Any:
    """The relational features of equation 6."""
    for layer in convnet.layers[:-1]:
        inputs = layer(inputs)
    return inputs


def start_from_grey(grey: list[np.ndarray], convnet: keras.Sequential) -> None:
    """Gives a network the weights of one for grey crops. A colour network starts by averaging channels."""
    channels = convnet.input_shape[-1] // 2
    convnet.set_weights([np.repeat(grey[0], channels, axis=-2) / channels, *grey[1:]])
