"""MTCNN's three networks (Zhang et al., 2016) in TensorFlow ops, and the arithmetic on their outputs.

Inputs are [B, H, W, 3] pixels from 0 to 255. Offsets move a box's (x1, y1, x2, y2), in box sides. The
engine runs these functions as graphs, and the SavedModel holds them.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tensorflow as tf

from hybrid_tf.faces import settings
from hybrid_tf.faces.geometry import MIRRORED_LANDMARKS

Weights = Mapping[str, Any]
# The max-pooling after each convolution, as (window, padding).
_Pooling = tuple[int, str] | None


def _in_order(weights: Weights, network: str) -> Iterator[Any]:
    return (weight for name, weight in weights.items() if name.startswith(network))


def _prelu(x: tf.Tensor, weights: Iterator[Any]) -> tf.Tensor:
    slopes = next(weights)
    return slopes * x + (1 - slopes) * tf.nn.relu(x)


def _convolve(x: tf.Tensor, weights: Iterator[Any]) -> tf.Tensor:
    return tf.nn.bias_add(tf.nn.conv2d(x, next(weights), 1, "VALID"), next(weights))


def _dense(x: tf.Tensor, weights: Iterator[Any]) -> tf.Tensor:
    return tf.matmul(x, next(weights)) + next(weights)


def _feature_maps(pixels: tf.Tensor, weights: Iterator[Any], poolings: Sequence[_Pooling]) -> tf.Tensor:
    x = (pixels - 127.5) / 128.0
    for pooling in poolings:
        x = _prelu(_convolve(x, weights), weights)
        if pooling:
            x = tf.nn.max_pool2d(x, pooling[0], 2, pooling[1])
    return x


def _hidden_layer(maps: tf.Tensor, weights: Iterator[Any]) -> tf.Tensor:
    # The weights came from MATLAB, which flattens columns first.
    flat = tf.reshape(tf.transpose(maps, [0, 2, 1, 3]), [-1, maps.shape[1:].num_elements()])
    return _prelu(_dense(flat, weights), weights)


def p_net(weights: Weights, pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Offsets [B, Y, X, 4] and confidence [B, Y, X] of every 12×12 window, at a stride of 2."""
    layers = _in_order(weights, "pnet")
    maps = _feature_maps(pixels, layers, [(2, "SAME"), None, None])
    # Both heads as one convolution. The log-odds of a softmax of two are their difference.
    heads = [
        tf.concat([a, b[..., 1:] - b[..., :1]], -1)
        for a, b in zip([next(layers), next(layers)], layers, strict=True)
    ]
    outputs = _convolve(maps, iter(heads))
    return outputs[..., :4], outputs[..., 4]


def r_net(weights: Weights, pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Offsets [B, 4] and confidence [B] of 24×24 patches."""
    layers = _in_order(weights, "rnet")
    hidden = _hidden_layer(_feature_maps(pixels, layers, [(3, "SAME"), (3, "VALID"), None]), layers)
    return _dense(hidden, layers), tf.nn.softmax(_dense(hidden, layers))[:, 1]


def o_net(weights: Weights, pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Offsets [B, 4], landmarks [B, 5, 2] as shares of the box, and confidence [B] of 48×48 patches."""
    layers, poolings = _in_order(weights, "onet"), [(3, "SAME"), (3, "VALID"), (2, "SAME"), None]
    hidden = _hidden_layer(_feature_maps(pixels, layers, poolings), layers)
    offsets = _dense(hidden, layers)
    landmarks = tf.transpose(tf.reshape(_dense(hidden, layers), [-1, 2, 5]), [0, 2, 1])
    return offsets, landmarks, tf.nn.softmax(_dense(hidden, layers))[:, 1]


def propose(weights: Weights, level: tf.Tensor, most: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The candidate boxes in one level [H, W, 3] of an image pyramid, and their log-odds.

    As probabilities the surest would tie near 1, and each runtime's rounding would pick another.
    """
    offsets, scores = (output[0] for output in p_net(weights, level[None]))
    hits = tf.where(scores > math.log(settings.P_NET_THRESHOLD / (1 - settings.P_NET_THRESHOLD)))
    corners = 2.0 * tf.gather(tf.cast(hits, tf.float32), [1, 0], axis=1)
    windows = tf.concat([corners, corners + settings.P_NET_WINDOW], 1)
    boxes, scores = moved(windows, tf.gather_nd(offsets, hits)), tf.gather_nd(scores, hits)
    kept = survivors(boxes, scores, 0.0, settings.LEVEL_OVERLAP, most)
    return tf.gather(boxes, kept), tf.gather(scores, kept)


def survivors(boxes: tf.Tensor, confidence: tf.Tensor, threshold: Any, overlap: Any, most: Any) -> tf.Tensor:
    return tf.image.non_max_suppression(boxes, confidence, most, overlap, threshold)


def refine(weights: Weights, patch: tf.Tensor, square: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The better box [1, 4], the landmarks [5, 2] and the confidence, for the one patch of a `square`.

    Each is averaged with the mirror image's, which halves O-Net's left-right noise.
    """
    offsets, shares, confidence = o_net(weights, tf.concat([patch, tf.reverse(patch, [2])], 0))
    unflipped_offsets = tf.gather(offsets[1], [2, 1, 0, 3]) * [-1.0, 1.0, -1.0, 1.0]
    unflipped_shares = tf.gather(shares[1], MIRRORED_LANDMARKS) * [-1.0, 1.0] + [1.0, 0.0]
    landmarks = square[:, :2] + (shares[0] + unflipped_shares) / 2 * (square[:, 2:] - square[:, :2])
    return moved(square, (offsets[0] + unflipped_offsets) / 2), landmarks, tf.reduce_mean(confidence)


def moved(boxes: tf.Tensor, offsets: tf.Tensor) -> tf.Tensor:
    sides = boxes[:, 2:] - boxes[:, :2]
    return boxes + offsets * tf.concat([sides, sides], 1)
