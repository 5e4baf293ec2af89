"""Removing lighting from a crop. This is not in the paper."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from hybrid_tf.gaussian import gaussian_matrix
from hybrid_tf.layers.products import times


@keras.saving.register_keras_serializable("hybrid_tf")
class LocalContrastNormalization(keras.layers.Layer):
    """A layer that evens out lighting.

    It subtracts each pixel's local mean, and divides by the local deviation over all channels. It takes crops
    [B, H, W, C] with values from 0 to 255, and commutes with flipping.

    >>> crops, layer = np.arange(100.0).reshape(1, 10, 10, 1), LocalContrastNormalization()
    >>> np.allclose(layer(crops + 50), layer(crops), atol=1e-4)
    True

    Args:
        sigma: The width of the Gaussian neighbourhood, in pixels.
        floor: Added to the deviation, in grey levels, so that noise in flat areas stays small.
    """

    def __init__(self, sigma: float = 3.0, floor: float = 4.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if sigma <= 0 or floor <= 0:
            raise ValueError(
                f"Expected a positive `sigma` and `floor`. Received: sigma={sigma}, floor={floor}"
            )
        self.sigma = sigma
        self.floor = floor
        self.input_spec = keras.InputSpec(ndim=4)

    def call(self, inputs: Any) -> Any:
        planes = ops.transpose(ops.cast(inputs, self.compute_dtype), (0, 3, 1, 2))
        detail = planes - self._blur(planes)
        deviation = ops.sqrt(self._blur(ops.mean(ops.square(detail), axis=1, keepdims=True)) + 1e-6)
        return ops.transpose(detail / (deviation + self.floor), (0, 2, 3, 1))

    def _blur(self, planes: Any) -> Any:
        matrices = (gaussian_matrix(length, self.sigma) for length in planes.shape[2:])
        down, across = (ops.convert_to_tensor(each, self.compute_dtype) for each in matrices)
        return ops.matmul(down, times(planes, ops.transpose(across)))

    def compute_output_shape(self, input_shape: Sequence[Any]) -> Sequence[Any]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"sigma": self.sigma, "floor": self.floor}
