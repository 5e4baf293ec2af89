"""Similarity alignment on the eyes and the mouth's midpoint, for Beam, Verifier and the SavedModel."""

from typing import NamedTuple

import tensorflow as tf

from hybrid_tf.faces.detection import detect_faces, extent, find_landmarks, shrink
from hybrid_tf.faces.geometry import ANCHORS, CANVAS_HEIGHT, CANVAS_WIDTH

# Larger faces are shrunk to this box height first: O-Net's patches and the warp sample without a filter.
_LARGEST_BOX = 144.0
# The canvas reaches this many box sides from the box's centre, at any tilt.
_REACH = 1.75

PHOTO_SPEC = tf.TensorSpec([None, None, 3], tf.uint8)


class AlignedFace(NamedTuple):
    image: tf.Tensor  # uint8 [176, 160, 3]
    landmarks: tf.Tensor  # [5, 2], on the canvas
    confidence: tf.Tensor  # O-Net's, from 0 to 1


@tf.function(input_signature=[PHOTO_SPEC, tf.TensorSpec([4])], autograph=False)
def align_box(photo: tf.Tensor, box: tf.Tensor) -> AlignedFace:
    """Aligns the face that lies roughly in `box`."""
    centre, side = (box[:2] + box[2:]) / 2, tf.reduce_max(box[2:] - box[:2])
    start = tf.clip_by_value(tf.floor(centre - _REACH * side), 0.0, extent(photo) - 1)
    stop = tf.clip_by_value(tf.math.ceil(centre + _REACH * side), start + 1, extent(photo))
    left, top, right, bottom = tf.unstack(tf.cast(tf.concat([start, stop], 0), tf.int32))
    pixels, factors = shrink(photo[top:bottom, left:right], _LARGEST_BOX / side)

    landmarks, confidence = find_landmarks(pixels, (box - tf.tile(start, [2])) * tf.tile(factors, [2]))
    return AlignedFace(*warp_to_canvas(pixels, landmarks), confidence)


@tf.function(input_signature=[PHOTO_SPEC], autograph=False)
def align_photo(photo: tf.Tensor) -> tuple[tf.Tensor, AlignedFace]:
    """Returns whether the photo shows a face, and the most prominent one aligned (else a blank)."""
    boxes = detect_faces(photo)
    found = tf.shape(boxes)[0] > 0
    return found, tf.cond(found, lambda: align_box(photo, boxes[0]), blank_face)


def blank_face() -> AlignedFace:
    return AlignedFace(tf.zeros([CANVAS_HEIGHT, CANVAS_WIDTH, 3], tf.uint8), tf.zeros([5, 2]), tf.zeros([]))


def warp_to_canvas(pixels: tf.Tensor, landmarks: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Applies the least-squares similarity that takes the eyes and mouth midpoint to their anchors."""
    points = tf.stack([landmarks[0], landmarks[1], (landmarks[3] + landmarks[4]) / 2])
    points_mean, anchors_mean = tf.reduce_mean(points, 0), tf.reduce_mean(ANCHORS, 0)
    source, target = points - points_mean, ANCHORS - anchors_mean
    spread = tf.reduce_sum(source**2)
    cos = tf.reduce_sum(source * target) / spread
    sin = tf.reduce_sum(source[:, 0] * target[:, 1] - source[:, 1] * target[:, 0]) / spread
    forward = tf.stack([[cos, -sin], [sin, cos]])
    backward = tf.transpose(forward) / (cos**2 + sin**2)

    # The op maps output indices to input indices, and an index is half a pixel short of its centre.
    origin = points_mean - 0.5 + tf.linalg.matvec(backward, 0.5 - anchors_mean)
    transform = tf.concat([backward[0], origin[:1], backward[1], origin[1:], [0.0, 0.0]], 0)
    canvas = tf.raw_ops.ImageProjectiveTransformV3(
        images=pixels[None],
        transforms=transform[None],
        output_shape=[CANVAS_HEIGHT, CANVAS_WIDTH],
        fill_value=0.0,
        interpolation="BILINEAR",
    )
    image = tf.ensure_shape(tf.saturate_cast(tf.round(canvas[0]), tf.uint8), [CANVAS_HEIGHT, CANVAS_WIDTH, 3])
    return image, tf.matmul(landmarks - points_mean, forward, transpose_b=True) + anchors_mean
