"""The tuned ConvNet against the plain one. These run on the JAX back end too."""

import keras
import numpy as np
import pytest

from hybrid_tf.convnets.convnet import ConvNet
from hybrid_tf.convnets.pooled_conv import PooledConv
from hybrid_tf.presets.structures import Conv, Full, Pool, structure_for

UNEVEN_CELLS = (Conv(3, 4, 2, 1), Pool(2), Full(5), Full(1, "tanh"))


def weights_after_a_step(convnet, weights, inputs, labels):
    convnet.set_weights(weights)
    convnet.compile(keras.optimizers.SGD(1.0), "mse", jit_compile=False)
    convnet.train_on_batch(inputs, labels)
    return convnet.get_weights()


@pytest.mark.parametrize(
    ("structure", "shape", "pooled_layers"),
    [
        (structure_for("S0", 39, 31), (39, 31, 1), 3),
        (structure_for("S0", 31, 39), (31, 39, 3), 3),
        (structure_for("S5", 31, 31), (31, 31, 1), 3),
        (structure_for("S6", 39, 31), (39, 31, 1), 0),
        (UNEVEN_CELLS, (8, 8, 1), 0),
    ],
)
def test_outputs_and_gradients_equal_the_plain_networks(structure, shape, pooled_layers):
    tuned, plain = (ConvNet(structure, shape, tuned=each) for each in (True, False))
    assert sum(isinstance(layer, PooledConv) for layer in tuned.layers) == pooled_layers
    assert not any(isinstance(layer, PooledConv) for layer in plain.layers)
    rng = np.random.default_rng(0)
    weights = [rng.normal(0, 0.06, weight.shape) for weight in plain.weights]
    inputs, labels = rng.normal(size=(3, *shape[:2], 2 * shape[2])), np.array([[1.0], [-1.0], [1.0]])
    ours, theirs = (weights_after_a_step(each, weights, inputs, labels) for each in (tuned, plain))
    for start, actual, expected in zip(weights, ours, theirs, strict=True):
        assert np.abs(expected - start).max() > 1e-3
        np.testing.assert_allclose(actual, expected, atol=1e-5)
    for convnet in (tuned, plain):
        convnet.set_weights(weights)
    np.testing.assert_allclose(tuned(inputs), plain(inputs), atol=1e-5)
