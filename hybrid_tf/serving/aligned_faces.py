"""Checking a face that a client aligned. The model calls any two blanks one person."""

import tensorflow as tf

from hybrid_tf.faces import mtcnn
from hybrid_tf.faces.geometry import ANCHORS
from hybrid_tf.serving.decoding import first_fault
from hybrid_tf.serving.signatures import FACE, LANDMARKS, NO_FACE

_TYPICAL_LANDMARKS = (*ANCHORS[:2], (80.0, 98.0), (61.0, 121.0), (99.0, 121.0))
# In pixels, about twice the most seen in LFW: of an anchored point, and of any landmark.
_MAX_ANCHOR_ERROR, _MAX_LANDMARK_ERROR = 22.0, 40.0
# The left, top and side of the boxes in which O-Net looks, since faces fill the canvas differently.
_BOXES = ((28, 38, 104), (18, 26, 124), (6, 14, 148))
_MIN_CONFIDENCE = 0.5


@tf.function(input_signature=[FACE, LANDMARKS], autograph=False)
def face_fault(face: tf.Tensor, landmarks: tf.Tensor) -> tf.Tensor:
    """Why uint8 [176, 160, 3] with landmarks [5, 2] is no aligned face, or ""."""
    anchored = tf.stack([landmarks[0], landmarks[1], (landmarks[3] + landmarks[4]) / 2])
    # NaN fails both comparisons.
    is_possible = tf.reduce_all(tf.norm(anchored - ANCHORS, axis=1) < _MAX_ANCHOR_ERROR)
    is_possible &= tf.reduce_all(tf.norm(landmarks - _TYPICAL_LANDMARKS, axis=1) < _MAX_LANDMARK_ERROR)
    return first_fault(
        (tf.reduce_all(face == face[0, 0]), "blank face"),
        (~is_possible, "impossible landmarks"),
        (_confidence(face) < _MIN_CONFIDENCE, NO_FACE),
    )


def _confidence(face: tf.Tensor) -> tf.Tensor:
    """O-Net's in the best box, averaged with the mirror image's."""
    crops = (face[top : top + side, left : left + side] for left, top, side in _BOXES)
    patches = tf.stack([tf.image.resize(crop, (48, 48)) for crop in crops])
    *_, confidence = mtcnn.o_net(tf.concat([patches, tf.reverse(patches, [2])], 0))
    return tf.reduce_max(tf.reduce_mean(tf.reshape(confidence, (2, -1)), axis=0))
