"""What every crop passes through, alone, before it is stacked with the other face's."""

from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.faces.geometry import LUMA
from hybrid_tf.layers import LocalContrastNormalization
from hybrid_tf.layers.products import times
from hybrid_tf.presets.architecture import Contrast

# Of log red, green and blue: red against green and blue against green, on the scale of the contrast plane.
_CHROMA = np.array([[3, 0], [-3, -3], [0, 3]], np.float32)
_MID_GREY, _DARKEST = 128.0, 16.0


def crop_normaliser(contrast: Contrast | None) -> keras.Layer:
    if not contrast:
        return keras.layers.Rescaling(1 / 255, offset=-0.5)
    kind = ContrastAndChroma if contrast.keep_colour else LocalContrastNormalization
    return kind(contrast.sigma, contrast.floor)


@keras.saving.register_keras_serializable("hybrid_tf")
class ContrastAndChroma(LocalContrastNormalization):
    """Evens out exposure, and normalises the luminance alone, so that the colour of skin and eyes survives.

    A colour crop becomes that plane and two planes of log-chroma. A grey crop becomes the first.
    """

    def call(self, inputs: Any) -> Any:
        pixels = ops.cast(inputs, self.compute_dtype)
        pixels *= _MID_GREY / (ops.mean(pixels, axis=(1, 2, 3), keepdims=True) + 1)
        if pixels.shape[3] == 1:
            return super().call(pixels)
        luminance = times(pixels, np.array(LUMA, np.float32)[:, None])
        chroma = times(ops.log(pixels + _DARKEST), _CHROMA)
        return ops.concatenate([super().call(luminance), chroma], axis=3)
