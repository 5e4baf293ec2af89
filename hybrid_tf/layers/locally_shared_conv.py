"""The convolution C(s, n, p, q) of equation 1."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

# Cells of up to this many positions are faster as one batched matrix product than as a convolution each.
_SMALL_CELL = 4


@keras.saving.register_keras_serializable("hybrid_tf")
class LocallySharedConv2D(keras.layers.Layer):
    """A convolution whose output is divided into p×q cells, each with its own kernels and biases.

    Maps [B, H, W, C] to [B, H - s + 1, W - s + 1, n]. Where the output does not divide evenly, cell i
    of p starts at row floor(i × rows / p). One cell is Conv2D; a cell a position is fully unshared.

    >>> layer = LocallySharedConv2D(filters=40, kernel_size=3, cells=(2, 1))
    >>> tuple(layer(np.ones((1, 18, 14, 20))).shape), tuple(layer.kernel.shape)
    ((1, 16, 12, 40), (2, 1, 3, 3, 20, 40))

    Args:
        filters: n, the number of output maps.
        kernel_size: s, the side of the square kernels.
        cells: (p, q), the number of cells down and across.
        activation: Any Keras activation.
        kernel_initializer: Sees the fan-in of one cell's kernel.

    Weights: `kernel` [p, q, s, s, C, n] and `bias` [p, q, n].
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int,
        cells: Sequence[int] = (1, 1),
        activation: Any = None,
        kernel_initializer: Any = "he_normal",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        sizes = (filters, kernel_size, *cells) if isinstance(cells, Sequence) else ()
        if len(sizes) != 4 or not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError(
                "Expected positive integers for `filters` and `kernel_size`, and a pair of them for `cells`. "
                f"Received: filters={filters}, kernel_size={kernel_size}, cells={cells}"
            )
        self.filters = filters
        self.kernel_size = kernel_size
        self.cells = tuple(cells)
        self.activation = keras.activations.get(activation)
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.input_spec = keras.InputSpec(ndim=4)

    def build(self, input_shape: Sequence[Any]) -> None:
        (p, q), s, (_, height, width, channels) = self.cells, self.kernel_size, input_shape
        if None in (height, width, channels) or height - s + 1 < p or width - s + 1 < q:
            raise ValueError(
                f"Expected inputs of a known size of at least {p + s - 1}×{q + s - 1}, to fill {p}×{q} cells "
                f"with a kernel of {s}. Received: input_shape={input_shape}"
            )

        def initializer(shape: Sequence[int], dtype: Any = None) -> Any:
            # Keras would count leading cell axes into the fan-in.
            kernels = self.kernel_initializer((s, s, channels, p * q * self.filters), dtype=dtype)
            return ops.transpose(
                ops.reshape(kernels, (s, s, channels, p, q, self.filters)), (3, 4, 0, 1, 2, 5)
            )

        self.kernel = self.add_weight((p, q, s, s, channels, self.filters), initializer, name="kernel")
        self.bias = self.add_weight((p, q, self.filters), "zeros", name="bias")
        self.input_spec = keras.InputSpec(ndim=4, axes={1: height, 2: width, 3: channels})

    def call(self, inputs: Any) -> Any:
        (p, q), (_, rows, columns, _) = self.cells, self.compute_output_shape(inputs.shape)
        if rows % p == 0 and columns % q == 0 and rows * columns <= _SMALL_CELL * p * q:
            return self.activation(self._multiply_patches(inputs, rows // p, columns // q))
        return self.activation(self._convolve_cells(inputs))

    def _multiply_patches(self, inputs: Any, rows: int, columns: int) -> Any:
        """For cells that all have `rows` × `columns` positions."""
        (p, q), s, (_, height, width, channels) = self.cells, self.kernel_size, inputs.shape
        pixels = np.arange(height * width, dtype=np.int32).reshape(height, width)
        windows = np.lib.stride_tricks.sliding_window_view(pixels, (s, s))
        by_cell = windows.reshape(p, rows, q, columns, s * s).swapaxes(1, 2).ravel()
        patch_size = s * s * channels

        patches = ops.take(ops.reshape(inputs, (-1, height * width, channels)), by_cell, axis=1)
        patches = ops.transpose(ops.reshape(patches, (-1, p * q, rows * columns * patch_size)), (1, 0, 2))
        outputs = ops.matmul(
            ops.reshape(patches, (p * q, -1, patch_size)), ops.reshape(self.kernel, (p * q, patch_size, -1))
        ) + ops.reshape(self.bias, (p * q, 1, -1))
        outputs = ops.transpose(
            ops.reshape(outputs, (p, q, -1, rows, columns * self.filters)), (2, 0, 3, 1, 4)
        )
        return ops.reshape(outputs, (-1, p * rows, q * columns, self.filters))

    def _convolve_cells(self, inputs: Any, before_bias: Callable[[Any], Any] = lambda maps: maps) -> Any:
        kernels = iter(ops.unstack(ops.reshape(self.kernel, (-1, *self.kernel.shape[2:]))))
        biases = iter(ops.unstack(ops.reshape(self.bias, (-1, self.filters))))
        bands = []
        for band in self._windows(inputs, axis=1):
            cells = [
                ops.add(
                    before_bias(ops.conv(window, next(kernels), data_format="channels_last")), next(biases)
                )
                for window in self._windows(band, axis=2)
            ]
            bands.append(ops.concatenate(cells, axis=2))
        return ops.concatenate(bands, axis=1)

    def _windows(self, inputs: Any, axis: int) -> list[Any]:
        """The overlapping slices of the input that the cells along an axis read."""
        count, overlap = self.cells[axis - 1], self.kernel_size - 1
        if count == 1:
            return [inputs]
        edges = [cell * (inputs.shape[axis] - overlap) // count for cell in range(count + 1)]
        spans = [(start, stop + overlap) for start, stop in itertools.pairwise(edges)]
        # Split and joined, because the gradient of a slice costs as much as the convolution's.
        cuts = sorted(set(itertools.chain(*spans)))
        pieces = ops.split(inputs, cuts[1:-1], axis) if len(cuts) > 2 else [inputs]
        return [ops.concatenate(pieces[cuts.index(start) : cuts.index(stop)], axis) for start, stop in spans]

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        batch, height, width, _ = input_shape
        return batch, height - self.kernel_size + 1, width - self.kernel_size + 1, self.filters

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "filters": self.filters,
            "kernel_size": self.kernel_size,
            "cells": self.cells,
            "activation": keras.activations.serialize(self.activation),
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
        }
