import numpy as np
import pytest

from hybrid_tf.encoders.network import EncoderNetwork
from hybrid_tf.presets.encoder import Encoder


def convolved(x, kernel, bias, stride=1):
    """With TensorFlow's "same" padding, which puts an odd pixel after the image."""
    x, side = np.pad(x, ((2 - stride, 1), (2 - stride, 1), (0, 0))), len(x) // stride
    out = np.empty((side, side, len(bias)))
    for row, column in np.ndindex(side, side):
        out[row, column] = np.tensordot(x[stride * row :, stride * column :][:3, :3], kernel, 3) + bias
    return out


def test_the_network_is_that_of_a_numpy_loop():
    network, rng = EncoderNetwork(Encoder(104, 20, (3, 4), (0, 1), (5,))), np.random.default_rng(0)
    for weight in network.weights:
        weight.assign_add(rng.normal(scale=0.1, size=weight.shape))
    weights = {name: weight.numpy() for name, weight in network.named_weights()}
    chip = rng.integers(256, size=(20, 20, 3))

    def layer(name):
        return weights[f"{name}/kernel"], weights[f"{name}/bias"]

    first = convolved((chip - chip.mean()) / (chip.std() + 2), *layer("stage0"), 2).clip(0)
    x = convolved(first, *layer("stage1"), 2).clip(0)
    x = (x + convolved(convolved(x, *layer("stage1_block0a")).clip(0), *layer("stage1_block0b"))).clip(0)
    (kernel, bias), top = layer("local0"), np.empty((4, 4, 5))
    for row, column in np.ndindex(4, 4):
        cell = row // 2, column // 2
        top[row, column] = np.tensordot(x[row : row + 2, column : column + 2], kernel[cell], 3) + bias[cell]

    embedding, summary = network(chip[None])
    np.testing.assert_allclose(
        embedding[0], top.clip(0).ravel() @ weights["dense/kernel"] + weights["dense/bias"], atol=1e-4
    )
    expected = [statistic(maps, axis=(0, 1)) for maps in (first, x) for statistic in (np.mean, np.max)]
    np.testing.assert_allclose(summary[0], np.concatenate(expected), atol=1e-4)


@pytest.mark.parametrize(("pixels", "blocks", "cause"), [(20, (0,), "blocks"), (4, (0, 0), "too few pixels")])
def test_an_impossible_encoder_is_refused(pixels, blocks, cause):
    with pytest.raises(ValueError, match=cause):
        Encoder(104, pixels, (3, 4), blocks, (5,))
