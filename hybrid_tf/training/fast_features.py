"""The fast form of the relational branch, for ConvNets that no longer learn.

It traces one function for each shape of network, not each network, which keeps a SavedModel small.
"""

import functools
from collections.abc import Callable, Mapping

import tensorflow as tf

from hybrid_tf.convnets.convnet import ConvNet
from hybrid_tf.convnets.crop_normalisers import crop_normaliser
from hybrid_tf.convnets.modes import REVERSED_MODES, UNEXCHANGED_MODES, input_modes
from hybrid_tf.model.relational import RelationalFeatures
from hybrid_tf.presets.architecture import Contrast
from hybrid_tf.presets.structures import Structure


def fast_features(branch: RelationalFeatures, crops: Mapping[str, tf.Tensor]) -> tf.Tensor:
    """Equals `branch(crops)`."""
    architecture, features = branch.architecture, []
    for network, convnet in zip(architecture.networks, branch.convnets, strict=True):
        extract = _extractor(network.structure, network.crop_shape, architecture.contrast)
        names, mirrors = network.names_with_mirrors()
        weights = [
            tf.convert_to_tensor(weight.value) for layer in convnet.steps[:-1] for weight in layer.weights
        ]
        features.append(extract(weights, [crops[name] for name in names], mirrors))
    return tf.transpose(tf.concat(features, axis=0), (2, 0, 1, 3))


@functools.cache
def _extractor(
    structure: Structure, crop_shape: tuple[int, int, int], contrast: Contrast | None
) -> Callable[[list[tf.Tensor], list[tf.Tensor], tuple[int, ...]], tf.Tensor]:
    height, width, channels = crop_shape
    with tf.init_scope():
        normalise = crop_normaliser(contrast)
        # These layers stand for every network of this shape. Their own weights are not used.
        first, *upper, _ = ConvNet(structure, crop_shape, "zeros").steps
        both_orders = first.from_config(first.get_config() | {"filters": 2 * first.filters})
        both_orders.build((None, height, width, 2 * channels))

    # Inlined, every network would be optimised anew.
    @tf.function(autograph=False, experimental_attributes={"_noinline": True})
    def extract(weights: list[tf.Tensor], crops: list[tf.Tensor], mirrors: tuple[int, ...]) -> tf.Tensor:
        """Returns [regions, 8, B, F]."""
        kernel, bias, *rest = weights
        x = input_modes([normalise(each) for each in crops], mirrors, UNEXCHANGED_MODES)
        # Exchanging the faces is exchanging the halves of the first kernel, so four inputs serve eight modes.
        kernels = tf.concat([kernel, tf.roll(kernel, channels, axis=4)], axis=5)
        x = both_orders.stateless_call([kernels, tf.tile(bias, (1, 1, 2))], [], x)[0]
        x = tf.concat(tf.split(x, 2, axis=3), axis=0)
        for layer in upper:
            count = len(layer.weights)
            x, rest = layer.stateless_call(rest[:count], [], x)[0], rest[count:]
        plain, exchanged = tf.unstack(tf.reshape(x, (2, len(mirrors), UNEXCHANGED_MODES, -1, x.shape[-1])))
        return tf.concat([plain, tf.gather(exchanged, REVERSED_MODES, axis=1)], axis=1)

    return extract
