"""The Keras layer that computes an Encoder."""

from collections.abc import Iterator
from typing import Any

import keras
from keras import ops

from hybrid_tf.layers import LocallySharedConv2D
from hybrid_tf.presets.encoder import Encoder

# In grey levels. It keeps the noise of a nearly black face from being blown up.
_LEAST_DEVIATION = 2.0


class EncoderNetwork(keras.Layer):
    """Maps RGB chips [B, H, W, 3], from 0 to 255, to embeddings [B, D] and summaries [B, `summary_size`].

    A summary has each channel's mean and maximum at every depth, which show a blur or a mask.
    Muon needs no batch normalisation, so a face's gradient does not depend on the rest of its batch.
    """

    def __init__(self, encoder: Encoder, initializer: str = "he_normal", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._shape: tuple[Any, ...] = (None, *encoder.chip.shape)
        options = {"kernel_initializer": initializer, "dtype": self.dtype_policy}
        # A block starts close to passing its input on.
        weak = initializer if initializer == "zeros" else keras.initializers.VarianceScaling(0.5)

        def convolution(name: str, maps: int, **others: Any) -> keras.Layer:
            others = {"activation": "relu", "data_format": "channels_last"} | options | others
            return self._built(keras.layers.Conv2D(maps, 3, padding="same", name=name, **others))

        self.stages = []
        for stage, (maps, blocks) in enumerate(zip(encoder.maps, encoder.blocks, strict=True)):
            layers = [convolution(f"stage{stage}", maps, strides=2)]
            for block in range(blocks):
                name = f"stage{stage}_block{block}"
                layers.append(convolution(f"{name}a", maps))
                layers.append(convolution(f"{name}b", maps, activation=None, kernel_initializer=weak))
            self.stages.append(layers)
        self.top = []
        for number, maps in enumerate(encoder.local_maps):
            cells = (self._shape[1] // 2,) * 2
            layer = LocallySharedConv2D(maps, 2, cells, "relu", name=f"local{number}", **options)
            self.top.append(self._built(layer))
        self.top.append(self._built(keras.layers.Flatten("channels_last", dtype=self.dtype_policy)))
        self.top.append(self._built(keras.layers.Dense(encoder.dimensions, name="dense", dtype="float32")))
        self.summary_size = 2 * sum(encoder.maps)
        self.built = True

    def _built(self, layer: keras.Layer) -> keras.Layer:
        """On the output of the layer that was built before it."""
        layer.build(self._shape)
        self._shape = layer.compute_output_shape(self._shape)
        return layer

    def call(self, chips: Any) -> tuple[Any, Any]:
        x = ops.cast(chips, "float32")
        x -= ops.mean(x, axis=(1, 2, 3), keepdims=True)
        x /= ops.sqrt(ops.mean(x * x, axis=(1, 2, 3), keepdims=True)) + _LEAST_DEVIATION
        summaries = []
        for strided, *blocks in self.stages:
            x = strided(x)
            for first, second in zip(blocks[::2], blocks[1::2], strict=True):
                x = ops.relu(x + second(first(x)))
            summaries += [ops.mean(x, axis=(1, 2)), ops.max(x, axis=(1, 2))]
        for layer in self.top:
            x = layer(x)
        return x, ops.concatenate(summaries, axis=1)

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        for layers in (*self.stages, self.top):
            yield from ((f"{layer.name}/{each.name}", each) for layer in layers for each in layer.weights)
