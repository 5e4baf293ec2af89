"""Relational features from ConvNets that no longer learn: the tuned equal of `RelationalFeatures`.

It traces one function for each shape of network, not each network, which is what makes start-up quick.
"""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from hybrid_tf.model.architecture import Architecture, Contrast
from hybrid_tf.model.convnet import convnet_template, crop_normaliser
from hybrid_tf.model.modes import MODES
from hybrid_tf.model.structures import Structure


class FixedFeatures(tf.Module):
    """Maps uint8 crops [2B, H, W, C] by region name, all first faces and then all second, to [B, R, 8, F].

    `weights` has each network's, in the order of `get_weights`.
    """

    def __init__(self, architecture: Architecture, weights: Sequence[Sequence[np.ndarray]]) -> None:
        super().__init__()
        self._architecture = architecture
        self._weights = [[tf.Variable(array, trainable=False) for array in arrays] for arrays in weights]

    def __call__(self, crops: Mapping[str, tf.Tensor]) -> tf.Tensor:
        features = []
        for network, weights in zip(self._architecture.networks, self._weights, strict=True):
            extract = _extractor(network.structure, network.crop_shape, self._architecture.contrast)
            names, mirrors = network.names_with_mirrors()
            features.append(
                extract([weight.value() for weight in weights], [crops[name] for name in names], mirrors)
            )
        return tf.transpose(tf.concat(features, axis=0), (2, 0, 1, 3))

    def region_votes(self, features: tf.Tensor) -> tf.Tensor:
        """The output neurons' answers [B, R] to these features, averaged over the input modes."""
        neurons = [
            weights[-2:]
            for network, weights in zip(self._architecture.networks, self._weights, strict=True)
            for _ in network.regions
        ]
        kernels, biases = map(tf.stack, zip(*neurons, strict=True))
        drive = tf.reduce_sum(features * tf.transpose(kernels, (0, 2, 1)), axis=3)
        return tf.reduce_mean(tf.tanh(drive + biases), axis=2)


@functools.cache
def _extractor(
    structure: Structure, crop_shape: tuple[int, int, int], contrast: Contrast | None
) -> Callable[[list[tf.Tensor], list[tf.Tensor], tuple[int, ...]], tf.Tensor]:
    normalise = crop_normaliser(contrast)
    first, *upper, _ = convnet_template(structure, crop_shape).layers
    with tf.init_scope():
        both_orders = first.from_config(first.get_config() | {"filters": 2 * first.filters})
        both_orders.build(first.input.shape)
    height, width, channels = crop_shape

    # Inlined, every network would be optimised anew.
    @tf.function(autograph=False, experimental_attributes={"_noinline": True})
    def extract(weights: list[tf.Tensor], crops: list[tf.Tensor], mirrors: tuple[int, ...]) -> tf.Tensor:
        """Returns [regions, 8, B, F]."""
        regions, (kernel, bias, *rest) = len(mirrors), weights
        x = _unexchanged_modes(normalise(tf.concat(crops, 0)), len(crops), mirrors)
        x = tf.reshape(x, (-1, height, width, 2 * channels))
        # Exchanging the faces is exchanging the halves of the first kernel, so four inputs serve eight modes.
        kernels = tf.concat([kernel, tf.roll(kernel, channels, axis=4)], axis=5)
        x = both_orders.stateless_call([kernels, tf.tile(bias, (1, 1, 2))], [], x)[0]
        x = tf.concat(tf.split(x, 2, axis=3), axis=0)
        for layer in upper:
            count = len(layer.weights)
            x, rest = layer.stateless_call(rest[:count], [], x)[0], rest[count:]
        plain, exchanged = tf.unstack(tf.reshape(x, (2, regions, 4, -1, x.shape[-1])))
        # An exchanged mode names its flips in the new order.
        return tf.concat([plain, tf.gather(exchanged, (0, 2, 1, 3), axis=1)], axis=1)

    return extract


def _unexchanged_modes(crops: tf.Tensor, count: int, mirrors: tuple[int, ...]) -> tf.Tensor:
    """From `count` regions' crops [count × 2B, H, W, C] to modes 0 to 3 [regions × 4, B, H × W, 2, C]."""
    _, height, width, channels = crops.shape
    views = tf.reshape(
        tf.concat([crops, tf.reverse(crops, [2])], 0), (2 * count * 2, -1, height * width, channels)
    )
    numbers = np.arange(2 * count * 2).reshape(2, count, 2)
    chosen = [
        [numbers[int(flip), mirror if flip else region, face] for face, flip in enumerate(flips)]
        for region, mirror in enumerate(mirrors)
        for _, *flips in MODES[:4]
    ]
    return tf.transpose(tf.gather(views, np.array(chosen)), (0, 2, 3, 1, 4))
