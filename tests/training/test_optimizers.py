import keras
import numpy as np
import pytest
import tensorflow as tf

from hybrid_tf.training.optimizers import FusedAdam


def weights_after_fit(optimizer_class, strategy):
    rng = np.random.default_rng(0)
    with strategy.scope():
        model = keras.Sequential([keras.Input((5,)), keras.layers.Dense(3, kernel_initializer="ones")])
        model.compile(optimizer_class(0.05), "mse")
    model.fit(rng.normal(size=(80, 5)), rng.normal(size=(80, 3)), batch_size=8, shuffle=False, verbose=0)
    return np.concatenate([weight.ravel() for weight in model.get_weights()])


@pytest.mark.parametrize("devices", [1, 2])
def test_fused_adam_equals_keras_adam(two_devices, devices):
    one_device = tf.distribute.get_strategy()
    fused = weights_after_fit(FusedAdam, two_devices if devices == 2 else one_device)
    np.testing.assert_allclose(fused, weights_after_fit(keras.optimizers.Adam, one_device), atol=1e-5)
