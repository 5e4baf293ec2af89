"""A convolution and the 2×2 max-pooling after it, as one layer: the tuned equal of the two."""

from typing import Any

import numpy as np
from keras import ops

from hybrid_tf.layers import LocallySharedConv2D
from hybrid_tf.presets.structures import Conv, Full, Pool

_POOL = 2

# Winograd's F(2, 3): two outputs of a kernel of three from four products, not six.
_OF_INPUTS = np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]], np.float32)
_OF_KERNEL = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
_OF_PRODUCTS = np.array([[1, 1, 1, 0], [0, 1, -1, -1]], np.float32)


def can_pool_first(conv: Conv, following: Conv | Pool | Full, rows: int, columns: int) -> bool:
    """The activation must never fall as its input rises, and every cell must hold whole pooling windows."""
    whole = rows % (_POOL * conv.p) == columns % (_POOL * conv.q) == 0
    return following == Pool(_POOL) and conv.activation in ("relu", "tanh") and whole


class PooledConv(LocallySharedConv2D):
    """Pools first, so that biases, activations and the joining of cells touch a quarter of the values."""

    def call(self, inputs: Any) -> Any:
        if self.kernel_size == 3 and self.compute_output_shape(inputs.shape)[1:3] == self.cells:
            return self.activation(self._pool_one_window_a_cell(inputs) + self.bias)
        return self.activation(self._convolve_cells(inputs, _pool))

    def _pool_one_window_a_cell(self, inputs: Any) -> Any:
        """Four matrix products, whose gradients are matrix products too. Gathering patches costs more."""
        (p, q), (_, height, width, channels) = self.cells, inputs.shape
        of_inputs = np.einsum("pah,qbw->abpqhw", _tiles(p), _tiles(q)).reshape(16 * p * q, height * width)
        tiles = ops.matmul(of_inputs, ops.reshape(ops.transpose(inputs, (1, 2, 0, 3)), (height * width, -1)))
        kernels = ops.reshape(ops.transpose(self.kernel, (2, 3, 0, 1, 4, 5)), (9, -1))
        products = ops.matmul(
            ops.reshape(tiles, (16 * p * q, -1, channels)),
            ops.reshape(ops.matmul(np.kron(_OF_KERNEL, _OF_KERNEL), kernels), (16 * p * q, channels, -1)),
        )
        outputs = ops.matmul(np.kron(_OF_PRODUCTS, _OF_PRODUCTS), ops.reshape(products, (16, -1)))
        pooled = ops.max_pool(
            ops.reshape(outputs, (1, 4, -1, self.filters)), (4, 1), (4, 1), data_format="channels_last"
        )
        return ops.transpose(ops.reshape(pooled, (p, q, -1, self.filters)), (2, 0, 1, 3))

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        batch, rows, columns, filters = super().compute_output_shape(input_shape)
        return batch, rows // _POOL, columns // _POOL, filters


def _pool(maps: Any) -> Any:
    return ops.max_pool(maps, _POOL, strides=_POOL, data_format="channels_last")


def _tiles(cells: int) -> np.ndarray:
    """[cells, 4, pixels]: the transform of the four pixels that each cell along an axis reads."""
    return np.stack([_OF_INPUTS @ np.eye(4, 2 * cells + 2, 2 * cell, np.float32) for cell in range(cells)])
