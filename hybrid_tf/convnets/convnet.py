"""One deep ConvNet (section 3.2), built from its description."""

from collections.abc import Iterator
from typing import Any

import keras
from keras import ops
from pydantic import TypeAdapter

from hybrid_tf.convnets.pooled_conv import PooledConv, can_pool_first
from hybrid_tf.layers import LocallySharedConv2D
from hybrid_tf.presets.structures import Conv, Pool, Structure


@keras.saving.register_keras_serializable("hybrid_tf")
def abstanh(x: Any) -> Any:
    return ops.abs(ops.tanh(x))


@keras.saving.register_keras_serializable("hybrid_tf")
class ConvNet(keras.Model):
    """A network from two stacked crops [B, H, W, 2C] to a score [B, 1]. Its layers are named L1, L2, …

    Args:
        crop_shape: [H, W, C] of one face's crop.
        initializer: A Keras name; "random_uniform" is the paper's, from -0.05 to 0.05.
        tuned: Whether convolutions take over the pooling after them. Weights and results stay the same.
    """

    def __init__(
        self,
        structure: Structure,
        crop_shape: tuple[int, int, int],
        initializer: str = "he_normal",
        tuned: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        # A config holds the structure as plain dictionaries.
        self.structure: Structure = _STRUCTURE.validate_python(structure)
        self.crop_shape, self._initializer, self._tuned = tuple(crop_shape), initializer, tuned
        self.steps = layers_of(self.structure, crop_shape, initializer, tuned)
        self.build((None, *crop_shape[:2], 2 * crop_shape[2]))

    def build(self, input_shape: tuple[Any, ...]) -> None:
        """Layer by layer. A Sequential would also trace them, which takes seconds for 60 networks."""
        for layer in self.steps:
            if not layer.built:
                layer.build(input_shape)
            input_shape = layer.compute_output_shape(input_shape)

    def call(self, inputs: Any) -> Any:
        return self.steps[-1](self.last_hidden_layer(inputs))

    def last_hidden_layer(self, inputs: Any) -> Any:
        """The relational features of equation 6."""
        inputs = ops.cast(inputs, self.compute_dtype)
        for layer in self.steps[:-1]:
            inputs = layer(inputs)
        return inputs

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return input_shape[0], 1

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        return ((f"{layer.name}/{weight.name}", weight) for layer in self.steps for weight in layer.weights)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "structure": _STRUCTURE.dump_python(tuple(self.structure), mode="json"),
            "crop_shape": tuple(self.crop_shape),
            "initializer": self._initializer,
            "tuned": self._tuned,
        }


_STRUCTURE: TypeAdapter[Structure] = TypeAdapter(Structure)


def copy_weights(sources: list[keras.Layer], targets: list[keras.Layer]) -> None:
    """From each layer or model to its twin, which may live under another distribution strategy."""
    for source, target in zip(sources, targets, strict=True):
        target.set_weights(source.get_weights())


def layers_of(
    structure: Structure, crop_shape: tuple[int, int, int], initializer: str, tuned: bool
) -> list[keras.Layer]:
    height, width, _ = crop_shape
    layers: list[keras.Layer] = []
    for number, layer in enumerate(structure, start=1):
        name = f"L{number}"
        if isinstance(layer, Pool):
            height, width = height // layer.s, width // layer.s
            if not isinstance(layers[-1], PooledConv):
                layers.append(keras.layers.MaxPooling2D(layer.s, data_format="channels_last", name=name))
            continue
        if number == len(structure) and initializer != "zeros":
            initializer = "random_uniform"  # Larger weights can saturate the output's tanh for good.
        common = {
            "activation": abstanh if layer.activation == "abstanh" else layer.activation,
            "kernel_initializer": initializer,
            "name": name,
        }
        if isinstance(layer, Conv):
            height, width = height - layer.s + 1, width - layer.s + 1
            pooled = tuned and can_pool_first(layer, structure[number], height, width)
            kind = PooledConv if pooled else LocallySharedConv2D
            layers.append(kind(layer.n, layer.s, (layer.p, layer.q), **common))
            continue
        if not isinstance(layers[-1], keras.layers.Dense):
            layers.append(keras.layers.Flatten(data_format="channels_last"))
        layers.append(keras.layers.Dense(layer.n, **common))
    return layers
