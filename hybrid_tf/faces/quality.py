"""How much of a face an aligned image shows, and when that is too little to compare."""

import numpy as np
import tensorflow as tf

from hybrid_tf.faces.alignment import FACES_SPEC
from hybrid_tf.faces.flaws import LIMITS
from hybrid_tf.faces.geometry import LUMA
from hybrid_tf.gaussian import gaussian_matrix

# From above the brows to below the mouth.
_WINDOW = slice(52, 140), slice(40, 120)
_CELL = 8
# A cell with less than this share of the face's contrast is blank.
_BLANK = 0.02
# For a face whose photo is not at hand. Its size then counts for nothing.
UNKNOWN_BOX = (0.0, 0.0, 1e6, 1e6)


@tf.function(input_signature=[FACES_SPEC[0], tf.TensorSpec([None, 4])], autograph=False)
def assess(images: tf.Tensor, boxes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each face's quality [B], from 0 (too poor to compare) to 1, and the number of its worst flaw.

    `boxes` are in the photo. Alignment enlarges a small face, whose image alone can look sharp.
    """
    sizes = tf.reduce_max(tf.round(boxes[:, 2:]) - tf.round(boxes[:, :2]), axis=1)
    grey = tf.tensordot(tf.cast(images, tf.float32), LUMA, 1)
    face = grey[:, *_WINDOW]
    contrast = tf.math.reduce_std(face, axis=(1, 2))
    cells = tf.reshape(face, (-1, face.shape[1] // _CELL, _CELL, face.shape[2] // _CELL, _CELL))
    is_shown = tf.math.reduce_std(cells, axis=(2, 4)) > _BLANK * contrast[:, None, None]
    fine, middle, coarse = (_blurred_window(grey, sigma) for sigma in (1.5, 3.0, 6.0))
    sharpness = _mean(tf.abs(fine - middle)) / (_mean(tf.abs(middle - coarse)) + 1e-3)

    measures = tf.stack([sizes, contrast, _mean(tf.cast(is_shown, tf.float32)), sharpness], axis=1)
    worst, good = np.array(list(LIMITS.values()), np.float32).T
    grades = tf.clip_by_value((measures - worst) / (good - worst), 0.0, 1.0)
    return tf.reduce_min(grades, axis=1), tf.argmin(grades, axis=1, output_type=tf.int32)


def _blurred_window(grey: tf.Tensor, sigma: float) -> tf.Tensor:
    down, across = (
        gaussian_matrix(side, sigma)[at] for side, at in zip(grey.shape[1:], _WINDOW, strict=True)
    )
    return tf.matmul(down, tf.matmul(grey, across.T))


def _mean(planes: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(planes, axis=(1, 2))
