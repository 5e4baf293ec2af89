"""MTCNN's three networks (Zhang et al., 2016) in TensorFlow ops, on the `mtcnn` package's weights.

Inputs are [B, H, W, 3] pixels from 0 to 255. Offsets move a box's (x1, y1, x2, y2), in box sides.
"""

import functools
from collections.abc import Iterator, Sequence
from importlib import metadata

import joblib
import numpy as np
import tensorflow as tf

# The max-pooling after each convolution, as (window, padding).
_Pooling = tuple[int, str] | None


def licence() -> str:
    return metadata.distribution("mtcnn").read_text("LICENSE") or ""


@functools.cache
def _weights(network: str) -> list[np.ndarray]:
    # By absolute path: the package's own loader would unpickle a file from the working directory.
    return joblib.load(str(metadata.distribution("mtcnn").locate_file(f"mtcnn/assets/weights/{network}.lz4")))


def _prelu(x: tf.Tensor, weights: Iterator[np.ndarray]) -> tf.Tensor:
    return tf.nn.relu(x) + next(weights) * tf.minimum(x, 0.0)


def _convolve(x: tf.Tensor, weights: Iterator[np.ndarray]) -> tf.Tensor:
    if tf.executing_eagerly() and len(x) == 1:
        # Without AVX-512, oneDNN convolves a batch of one by its reference code, hundreds of times slower,
        # unless a graph shows that the kernel is constant.
        return _convolve(tf.concat([x, x], 0), weights)[:1]
    return tf.nn.bias_add(tf.nn.conv2d(x, next(weights), 1, "VALID"), next(weights))


def _dense(x: tf.Tensor, weights: Iterator[np.ndarray]) -> tf.Tensor:
    return tf.matmul(x, next(weights)) + next(weights)


def _feature_maps(
    pixels: tf.Tensor, weights: Iterator[np.ndarray], poolings: Sequence[_Pooling]
) -> tf.Tensor:
    x = (pixels - 127.5) / 128.0
    for pooling in poolings:
        x = _prelu(_convolve(x, weights), weights)
        if pooling:
            x = tf.nn.max_pool2d(x, pooling[0], 2, pooling[1])
    return x


def _hidden_layer(maps: tf.Tensor, weights: Iterator[np.ndarray]) -> tf.Tensor:
    # The weights came from MATLAB, which flattens columns first.
    flat = tf.reshape(tf.transpose(maps, [0, 2, 1, 3]), [-1, maps.shape[1:].num_elements()])
    return _prelu(_dense(flat, weights), weights)


def p_net(pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Offsets [B, Y, X, 4] and confidence [B, Y, X] of every 12×12 window, at a stride of 2."""
    weights = iter(_weights("pnet"))
    maps = _feature_maps(pixels, weights, [(2, "SAME"), None, None])
    return _convolve(maps, weights), tf.nn.softmax(_convolve(maps, weights))[..., 1]


def r_net(pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Offsets [B, 4] and confidence [B] of 24×24 patches."""
    weights = iter(_weights("rnet"))
    hidden = _hidden_layer(_feature_maps(pixels, weights, [(3, "SAME"), (3, "VALID"), None]), weights)
    return _dense(hidden, weights), tf.nn.softmax(_dense(hidden, weights))[:, 1]


def o_net(pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Offsets [B, 4], landmarks [B, 5, 2] as shares of the box, and confidence [B] of 48×48 patches."""
    weights = iter(_weights("onet"))
    poolings = [(3, "SAME"), (3, "VALID"), (2, "SAME"), None]
    hidden = _hidden_layer(_feature_maps(pixels, weights, poolings), weights)
    offsets = _dense(hidden, weights)
    landmarks = tf.transpose(tf.reshape(_dense(hidden, weights), [-1, 2, 5]), [0, 2, 1])
    return offsets, landmarks, tf.nn.softmax(_dense(hidden, weights))[:, 1]
