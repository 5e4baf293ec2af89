import itertools

import keras
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hybrid_tf.layers import LocallySharedConv2D


def random_layer(shape, *args, **kwargs):
    rng = np.random.default_rng(0)
    layer = LocallySharedConv2D(*args, **kwargs)
    layer.build(shape)
    layer.set_weights([rng.normal(size=weight.shape) for weight in layer.weights])
    return layer, rng.normal(size=shape).astype(np.float32)


def numpy_loop(inputs, kernel, bias):
    p, q, s = kernel.shape[:3]
    rows, columns = inputs.shape[1] - s + 1, inputs.shape[2] - s + 1
    outputs = np.zeros((len(inputs), rows, columns, kernel.shape[-1]))
    for example_index, y, x in itertools.product(range(len(inputs)), range(rows), range(columns)):
        i = max(cell for cell in range(p) if cell * rows // p <= y)
        j = max(cell for cell in range(q) if cell * columns // q <= x)
        patch = inputs[example_index, y : y + s, x : x + s]
        outputs[example_index, y, x] = np.tensordot(patch, kernel[i, j], 3) + bias[i, j]
    return outputs


# JAX compiles anew for every shape.
@settings(
    derandomize=True, database=None, max_examples=2 if keras.backend.backend() == "jax" else 20, deadline=None
)
@given(*[st.integers(1, 3)] * 3, *[st.integers(0, 5)] * 2)
@example(3, 3, 2, 3, 2)  # S0's third convolution: small, even cells.
@example(3, 2, 1, 14, 11)  # Its second: large ones.
@example(2, 3, 2, 4, 3)  # Uneven cells.
def test_equals_a_numpy_loop(s, p, q, spare_rows, spare_columns):
    shape = (2, p + s - 1 + spare_rows, q + s - 1 + spare_columns, 3)
    layer, inputs = random_layer(shape, 4, s, (p, q), activation="relu")
    expected = np.maximum(numpy_loop(inputs, *layer.get_weights()), 0)
    np.testing.assert_allclose(layer(inputs), expected, atol=1e-4)


def test_one_cell_is_conv2d():
    layer, inputs = random_layer((2, 9, 7, 3), 5, 4)
    reference = keras.layers.Conv2D(5, 4)
    reference.build(inputs.shape)
    reference.set_weights([weight[0, 0] for weight in layer.get_weights()])
    np.testing.assert_allclose(layer(inputs), reference(inputs), atol=1e-4)


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="tf-keras needs TensorFlow")
def test_a_cell_a_position_is_locally_connected():
    import tf_keras

    layer, inputs = random_layer((2, 6, 5, 3), 4, 3, (4, 3))
    kernel, bias = layer.get_weights()
    reference = tf_keras.layers.LocallyConnected2D(4, 3)
    reference.build(inputs.shape)
    reference.set_weights([kernel.reshape(12, 27, 4), bias])
    np.testing.assert_allclose(layer(inputs), reference(inputs), atol=1e-4)


def test_initializer_sees_the_fan_in_of_one_cell():
    keras.utils.set_random_seed(0)
    layer = LocallySharedConv2D(60, 3, (3, 2))
    layer.build((None, 8, 6, 40))
    assert layer.get_weights()[0].std() == pytest.approx((2 / (3 * 3 * 40)) ** 0.5, rel=0.02)


@pytest.mark.parametrize("cells", [(0, 1), (2,), 2, (1.5, 1)])
def test_refuses_bad_cells(cells):
    with pytest.raises(ValueError, match=r"Received: .*cells="):
        LocallySharedConv2D(4, 3, cells)


def test_refuses_more_cells_than_positions():
    with pytest.raises(ValueError, match="at least 6×3"):
        LocallySharedConv2D(4, 3, (4, 1)).build((None, 5, 5, 1))
