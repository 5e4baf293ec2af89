"""Checking a face that a client aligned. The model calls any two blanks one person."""

import numpy as np
import tensorflow as tf

from hybrid_tf.export import mtcnn
from hybrid_tf.faces.geometry import ANCHORS, CANVAS_HEIGHT, CANVAS_WIDTH
from hybrid_tf.faces.settings import MIN_CONFIDENCE

_TYPICAL_LANDMARKS = (*ANCHORS[:2], (80.0, 98.0), (61.0, 121.0), (99.0, 121.0))
# In pixels, about twice the most seen in LFW: of an anchored point, and of any landmark.
_MAX_ANCHOR_ERROR, _MAX_LANDMARK_ERROR = 22.0, 40.0
# The left, top and side of the boxes in which O-Net looks, since faces fill the canvas differently.
_BOXES = ((28, 38, 104), (18, 26, 124), (6, 14, 148))


def aligned_fault(weights: mtcnn.Weights, face: tf.Tensor, landmarks: tf.Tensor) -> tf.Tensor:
    """The number, among ALIGNED_FAULTS, for uint8 [176, 160, 3] with landmarks [5, 2]."""
    face = tf.cast(face, tf.float32)
    anchored = tf.stack([landmarks[0], landmarks[1], (landmarks[3] + landmarks[4]) / 2])
    # NaN fails both comparisons.
    is_possible = tf.reduce_all(tf.norm(anchored - ANCHORS, axis=1) < _MAX_ANCHOR_ERROR)
    is_possible &= tf.reduce_all(tf.norm(landmarks - _TYPICAL_LANDMARKS, axis=1) < _MAX_LANDMARK_ERROR)
    faults = [
        tf.reduce_all(face == face[0, 0]),
        ~is_possible,
        _confidence(weights, face) < MIN_CONFIDENCE,
        True,
    ]
    return tf.argmax(tf.cast(tf.stack(faults), tf.float32) * [4.0, 3.0, 2.0, 1.0])


def _confidence(weights: mtcnn.Weights, face: tf.Tensor) -> tf.Tensor:
    """O-Net's in the best box, averaged with the mirror image's."""
    planes = tf.transpose(face, (2, 0, 1))
    patches = [
        tf.matmul(_samples(top, side, CANVAS_HEIGHT), planes) @ _samples(left, side, CANVAS_WIDTH).T
        for left, top, side in _BOXES
    ]
    patches = tf.transpose(tf.stack(patches), (0, 2, 3, 1))
    *_, confidence = mtcnn.o_net(weights, tf.concat([patches, tf.reverse(patches, [2])], 0))
    return tf.reduce_max(tf.reduce_mean(tf.reshape(confidence, (2, -1)), axis=0))


def _samples(start: int, side: int, length: int) -> np.ndarray:
    """Bilinear sampling of 48 places along a box's side, as a matrix."""
    places = start + (np.arange(48)[:, None] + 0.5) * side / 48 - 0.5
    return np.maximum(1 - np.abs(places - np.arange(length)), 0).astype(np.float32)
