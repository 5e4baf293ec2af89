"""How much of a face an aligned image shows, and when that is too little to compare."""

import numpy as np
import tensorflow as tf

from hybrid_tf.faces.alignment import FACES_SPEC
from hybrid_tf.faces.geometry import LUMA
from hybrid_tf.gaussian import gaussian_matrix

# Each flaw's measure: where a face is refused, and where it is as good as any.
_LIMITS = {
    "too dark or too faint": (2.5, 20.0),  # The standard deviation, in grey levels.
    "covered or washed out": (0.6, 0.95),  # The share of cells that are not blank.
    "too blurred": (0.325, 0.6),  # Fine detail over coarse; the first is a Gaussian blur of about 6 pixels.
}
FLAWS = tuple(_LIMITS)
# From above the brows to below the mouth.
_WINDOW = slice(52, 140), slice(40, 120)
_CELL = 8
# A cell with less than this share of the face's contrast is blank.
_BLANK = 0.02


@tf.function(input_signature=FACES_SPEC[:1], autograph=False)
def assess(images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each face's quality [B], from 0 (too poor to compare) to 1, and the number of its worst flaw."""
    grey = tf.tensordot(tf.cast(images, tf.float32), LUMA, 1)
    face = grey[:, *_WINDOW]
    contrast = tf.math.reduce_std(face, axis=(1, 2))
    cells = tf.reshape(face, (-1, face.shape[1] // _CELL, _CELL, face.shape[2] // _CELL, _CELL))
    is_shown = tf.math.reduce_std(cells, axis=(2, 4)) > _BLANK * contrast[:, None, None]
    fine, middle, coarse = (_blurred_window(grey, sigma) for sigma in (1.5, 3.0, 6.0))
    sharpness = _mean(tf.abs(fine - middle)) / (_mean(tf.abs(middle - coarse)) + 1e-3)

    measures = tf.stack([contrast, _mean(tf.cast(is_shown, tf.float32)), sharpness], axis=1)
    worst, good = np.array(list(_LIMITS.values()), np.float32).T
    grades = tf.clip_by_value((measures - worst) / (good - worst), 0.0, 1.0)
    return tf.reduce_min(grades, axis=1), tf.argmin(grades, axis=1, output_type=tf.int32)


def _blurred_window(grey: tf.Tensor, sigma: float) -> tf.Tensor:
    down, across = (
        gaussian_matrix(side, sigma)[at] for side, at in zip(grey.shape[1:], _WINDOW, strict=True)
    )
    return tf.matmul(down, tf.matmul(grey, across.T))


def _mean(planes: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(planes, axis=(1, 2))
