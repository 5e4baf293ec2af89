"""How much of a face an aligned image shows, and when that is too little to compare."""

import numpy as np
import tensorflow as tf

from hybrid_tf.faces.flaws import LIMITS
from hybrid_tf.faces.geometry import LUMA
from hybrid_tf.gaussian import gaussian_matrix

# From above the brows to below the mouth.
_WINDOW = slice(52, 140), slice(40, 120)
_CELL = 8
# A cell with less than this share of the face's contrast is blank.
_BLANK = 0.02
# Short of its limit, so that no face is refused for being turned. Some profiles do match.
_MOST_TURN = 0.65


def assess(image: tf.Tensor, landmarks: tf.Tensor, box: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A face's quality, from 0 (too poor to compare) to 1, and the number of its worst flaw.

    `box` is in the photo. Alignment enlarges a small face, whose image alone can look sharp.
    """
    size = tf.reduce_max(tf.round(box[2:]) - tf.round(box[:2]))
    grey = tf.tensordot(tf.cast(image, tf.float32), LUMA, 1)
    face = grey[_WINDOW]
    contrast = tf.math.reduce_std(face)
    cells = tf.reshape(face, (face.shape[0] // _CELL, _CELL, face.shape[1] // _CELL, _CELL))
    shown = tf.reduce_mean(tf.cast(tf.math.reduce_std(cells, axis=(1, 3)) > _BLANK * contrast, tf.float32))
    fine, middle, coarse = (_blurred_window(grey, sigma) for sigma in (1.5, 3.0, 6.0))
    sharpness = tf.reduce_mean(tf.abs(fine - middle)) / (tf.reduce_mean(tf.abs(middle - coarse)) + 1e-3)

    worst, good = np.array(list(LIMITS.values()), np.float32).T
    measures = tf.stack([size, contrast, shown, sharpness, _turn(landmarks)])
    grades = tf.clip_by_value((measures - worst) / (good - worst), 0.0, 1.0)
    return tf.reduce_min(grades), tf.argmin(grades, output_type=tf.int32)


def _turn(landmarks: tf.Tensor) -> tf.Tensor:
    left_eye, right_eye, nose, left_mouth, right_mouth = tf.unstack(landmarks[:, 0])
    midline = (left_eye + right_eye + left_mouth + right_mouth) / 4
    return tf.minimum(tf.abs(nose - midline) / tf.maximum(right_eye - left_eye, 1.0), _MOST_TURN)


def _blurred_window(grey: tf.Tensor, sigma: float) -> tf.Tensor:
    down, across = (gaussian_matrix(side, sigma)[at] for side, at in zip(grey.shape, _WINDOW, strict=True))
    return tf.matmul(down, tf.matmul(grey, across.T))
