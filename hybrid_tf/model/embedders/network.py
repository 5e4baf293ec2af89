"""The Keras layer that computes an Embedder."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from hybrid_tf.presets.embedder import Embedder, Node, weight_name

_SUMMARISED_MAPS = 4


class EmbedderNetwork(keras.Layer):
    """Maps RGB chips [B, H, W, 3], from 0 to 255, to embeddings [B, D] and summaries [B, `summary_size`].

    A summary has each channel's mean and maximum at a few depths. The embedding is trained to ignore a
    blur or a mask, and these still show it. The weights are never trained.
    """

    def __init__(self, embedder: Embedder, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"trainable": False})
        self._embedder = embedder
        self._by_node = [
            [
                self.add_weight(shape, "zeros", trainable=False, name=weight_name(number, index))
                for index, shape in enumerate(node.weights)
            ]
            for number, node in enumerate(embedder.nodes)
        ]
        nodes = dict(enumerate(embedder.nodes))
        activations = [number for number in nodes if nodes[number].operation in ("relu", "prelu")] or [0]
        depths = (np.arange(_SUMMARISED_MAPS) + 0.5) * len(activations) // _SUMMARISED_MAPS
        self._summarised = sorted({activations[int(depth)] for depth in depths})
        self.summary_size = 2 * sum(nodes[number].shape[2] for number in self._summarised)
        self.built = True

    def with_weights(self, weights: Mapping[str, np.ndarray]) -> Self:
        for name, weight in self.named_weights():
            weight.assign(weights[name])
        return self

    def call(self, chips: Any) -> tuple[Any, Any]:
        mean = np.array(self._embedder.mean, np.float32)
        scaled = (ops.cast(chips, "float32") - mean) * self._embedder.scale
        return self.on_scaled(ops.cast(scaled, self.compute_dtype))

    def on_scaled(self, x: Any) -> tuple[Any, Any]:
        nodes, values, summaries = self._embedder.nodes, {0: x}, []
        last_use = {value: number for number, node in enumerate(nodes) for value in node.inputs}
        for number, (node, weights) in enumerate(zip(nodes, self._by_node, strict=True)):
            x = _compute(node, [values[each] for each in node.inputs], weights)
            values = {key: value for key, value in values.items() if last_use[key] > number} | {number + 1: x}
            if number in self._summarised:
                summaries += [ops.mean(x, axis=(1, 2)), ops.max(x, axis=(1, 2))]
        return x[:, 0, 0], ops.concatenate(summaries, axis=1)

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        return ((weight.name, weight) for weights in self._by_node for weight in weights)


def _compute(node: Node, inputs: Sequence[Any], weights: Sequence[Any]) -> Any:
    x = inputs[0]
    match node.operation:
        case "conv":
            return _convolved(ops.conv, node, x, weights[0]) + weights[1]
        case "grouped_conv":
            x = _convolved(ops.depthwise_conv, node, x, weights[0])
            if node.channels > 1:
                by_input = ops.reshape(x, (-1, node.channels, weights[0].shape[3]))
                x = ops.reshape(ops.sum(by_input, axis=1), (-1, *node.shape))
            return x + weights[1]
        case "dense":
            return (ops.matmul(x[:, 0, 0], weights[0]) + weights[1])[:, None, None]
        case "affine":
            return x * weights[0] + weights[1]
        case "add":
            return x + inputs[1]
        case "multiply":
            return x * inputs[1]
        case "relu":
            return ops.relu(x)
        case "prelu":
            return ops.relu(x) + weights[0] * ops.minimum(x, 0)
        case "sigmoid":
            return ops.sigmoid(x)
        case "max_pool":
            return ops.max_pool(x, node.window, node.strides, data_format="channels_last")
        case "average_pool":
            return ops.average_pool(x, node.window, node.strides, data_format="channels_last")
        case "pad":
            return _padded(x, node.pads, node.channels)
        case "flatten":
            return ops.reshape(ops.transpose(x, (0, 3, 1, 2)), (-1, *node.shape))


def _convolved(convolve: Any, node: Node, x: Any, kernel: Any) -> Any:
    # "same" saves a copy, but with a stride it would pad the other side.
    is_same = node.strides == (1, 1) and all(
        2 * pad + 1 == side for pad, side in zip(node.pads, node.window * 2, strict=True)
    )
    x, padding = (x, "same") if is_same else (_padded(x, node.pads), "valid")
    return convolve(x, kernel, node.strides, padding, data_format="channels_last")


def _padded(x: Any, pads: Sequence[int], channels: int = 0) -> Any:
    if min(pads) < 0:
        top, left, bottom, right = (max(-pad, 0) for pad in pads)
        x = x[:, top : x.shape[1] - bottom, left : x.shape[2] - right]
    top, left, bottom, right = (max(pad, 0) for pad in pads)
    if not (top or left or bottom or right or channels):
        return x
    return ops.pad(x, ((0, 0), (top, bottom), (left, right), (0, channels)))
