"""Batch normalisation for training the paper's networks, which is folded into their kernels afterwards."""

import keras
import numpy as np

from hybrid_tf.layers import LocallySharedConv2D


def batch_normaliser(model: keras.Model, rank: int, channels: int, center: bool = True) -> keras.Layer:
    is_mirrored = model.distribute_strategy.num_replicas_in_sync > 1
    layer = keras.layers.BatchNormalization(
        momentum=0.95, center=center, scale=False, synchronized=is_mirrored
    )
    layer.build((*[None] * (rank - 1), channels))
    return layer


def folded(layer: keras.Layer, normaliser: keras.Layer) -> list[np.ndarray]:
    """The kernel and bias that compute both layers. The normaliser may have channels for each cell."""
    kernel, bias = layer.get_weights()
    mean, variance, beta = (
        np.resize(x, bias.shape)
        for x in (
            normaliser.moving_mean,
            normaliser.moving_variance,
            normaliser.beta if normaliser.center else 0,
        )
    )
    scale = (variance + normaliser.epsilon) ** -0.5
    by_cell = np.expand_dims(scale, (2, 3, 4)) if isinstance(layer, LocallySharedConv2D) else scale
    return [kernel * by_cell, (bias - mean) * scale + beta]


def start_cells_alike(layer: keras.Layer) -> None:
    """Cells that start alike learn each other's features, and can be averaged."""
    layer.kernel.assign(np.broadcast_to(layer.kernel.numpy()[:1, :1], layer.kernel.shape))
