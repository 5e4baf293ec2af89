"""`faces/alignment.py` as a TensorFlow graph."""

from typing import NamedTuple

import tensorflow as tf

from hybrid_tf.export.saved_model.cascade import extent, find_landmarks, rotation, shrink, transformed
from hybrid_tf.faces.geometry import ANCHORS, CANVAS_HEIGHT, CANVAS_SHAPE, CANVAS_WIDTH
from hybrid_tf.faces.settings import LARGEST_BOX, MAX_TILT, REACH

PHOTO_SPEC = tf.TensorSpec([None, None, 3], tf.uint8)


class AlignedFace(NamedTuple):
    image: tf.Tensor  # uint8 [176, 160, 3]
    landmarks: tf.Tensor  # [5, 2], on the canvas
    confidence: tf.Tensor  # O-Net's, from 0 to 1
    photo_landmarks: tf.Tensor  # [5, 2]


@tf.function(input_signature=[PHOTO_SPEC, tf.TensorSpec([4])], autograph=False)
def align_box(photo: tf.Tensor, box: tf.Tensor) -> AlignedFace:
    centre, side = (box[:2] + box[2:]) / 2, tf.reduce_max(box[2:] - box[:2])
    start = tf.clip_by_value(tf.floor(centre - REACH * side), 0.0, extent(photo) - 1)
    stop = tf.clip_by_value(tf.math.ceil(centre + REACH * side), start + 1, extent(photo))
    left, top, right, bottom = tf.unstack(tf.cast(tf.concat([start, stop], 0), tf.int32))
    pixels, factors = shrink(photo[top:bottom, left:right], LARGEST_BOX / side)

    box = (box - tf.tile(start, [2])) * tf.tile(factors, [2])
    found = find_landmarks(pixels, box)
    landmarks, confidence = tf.cond(
        tf.abs(_tilt(found[0])) > MAX_TILT,
        lambda: _landmarks_when_upright(pixels, box, _tilt(found[0])),
        lambda: found,
    )
    return AlignedFace(*_warp_to_canvas(pixels, landmarks), confidence, landmarks / factors + start)


def _tilt(landmarks: tf.Tensor) -> tf.Tensor:
    across = landmarks[1] - landmarks[0]
    return tf.atan2(across[1], across[0])


def _landmarks_when_upright(
    pixels: tf.Tensor, box: tf.Tensor, tilt: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    centre, turn = (box[:2] + box[2:]) / 2, rotation(tilt)
    shift = centre - tf.linalg.matvec(turn, centre)
    landmarks, confidence = find_landmarks(transformed(pixels, turn, shift, extent(pixels)), box)
    return tf.matmul(landmarks, turn, transpose_b=True) + shift, confidence


def _warp_to_canvas(pixels: tf.Tensor, landmarks: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    points = tf.stack([landmarks[0], landmarks[1], (landmarks[3] + landmarks[4]) / 2])
    points_mean, anchors_mean = tf.reduce_mean(points, 0), tf.reduce_mean(ANCHORS, 0)
    source, target = points - points_mean, ANCHORS - anchors_mean
    spread = tf.reduce_sum(source**2)
    cos = tf.reduce_sum(source * target) / spread
    sin = tf.reduce_sum(source[:, 0] * target[:, 1] - source[:, 1] * target[:, 0]) / spread
    forward = tf.stack([[cos, -sin], [sin, cos]])
    backward = tf.transpose(forward) / (cos**2 + sin**2)

    shift = points_mean - tf.linalg.matvec(backward, anchors_mean)
    canvas = transformed(pixels, backward, shift, tf.constant([CANVAS_WIDTH, CANVAS_HEIGHT]), "REFLECT")
    image = tf.ensure_shape(tf.saturate_cast(tf.round(canvas), tf.uint8), CANVAS_SHAPE)
    return image, tf.matmul(landmarks - points_mean, forward, transpose_b=True) + anchors_mean
