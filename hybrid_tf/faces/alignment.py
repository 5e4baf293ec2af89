"""Similarity alignment on the eyes and the mouth's midpoint, for training and verifying alike."""

import math
from typing import NamedTuple

import numpy as np

from hybrid_tf.faces.cascade import find_landmarks
from hybrid_tf.faces.geometry import ANCHORS, CANVAS_HEIGHT, CANVAS_WIDTH
from hybrid_tf.faces.resampling import extent, rotation, shrink, transformed
from hybrid_tf.faces.settings import LARGEST_BOX, MAX_TILT, REACH


class AlignedFace(NamedTuple):
    box: np.ndarray  # [4], in the photo
    image: np.ndarray  # uint8 [176, 160, 3]
    landmarks: np.ndarray  # [5, 2], on the canvas
    confidence: float  # O-Net's, from 0 to 1
    photo_landmarks: np.ndarray  # [5, 2]


def align_box(photo: np.ndarray, box: np.ndarray) -> AlignedFace:
    """Aligns the face that lies roughly in `box` of the planes `photo`."""
    around, start, factors = _around(photo, box)
    within = (box - np.tile(start, 2)) * np.tile(factors, 2)

    landmarks, confidence = find_landmarks(around, within)
    across, down = landmarks[1] - landmarks[0]
    if abs(tilt := math.atan2(down, across)) > MAX_TILT:
        centre, turn = (within[:2] + within[2:]) / 2, rotation(tilt)
        shift = centre - turn @ centre
        landmarks, confidence = find_landmarks(transformed(around, turn, shift, extent(around)), within)
        landmarks = landmarks @ turn.T + shift
    return AlignedFace(box, *warp_to_canvas(around, landmarks), confidence, landmarks / factors + start)


def align_again(photo: np.ndarray, box: np.ndarray, photo_landmarks: np.ndarray) -> np.ndarray:
    """The image of a face that was aligned before, to within the rounding of its box and landmarks."""
    around, start, factors = _around(photo, box)
    return warp_to_canvas(around, (photo_landmarks - start) * factors)[0]


def _around(photo: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The part of the photo that the canvas can reach, where that starts, and by what it was shrunk."""
    centre, side = (box[:2] + box[2:]) / 2, max(box[2:] - box[:2])
    start = np.clip(np.floor(centre - REACH * side), 0, extent(photo) - 1)
    stop = np.clip(np.ceil(centre + REACH * side), start + 1, extent(photo))
    left, top, right, bottom = map(int, (*start, *stop))
    around, factors = shrink(photo[:, top:bottom, left:right], LARGEST_BOX / side)
    return around, start, factors


def warp_to_canvas(image: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Applies the least-squares similarity that takes the eyes and mouth midpoint to their anchors."""
    points, anchors = np.stack([*landmarks[:2], landmarks[3:].mean(axis=0)]), np.array(ANCHORS, np.float32)
    source, target = points - points.mean(axis=0), anchors - anchors.mean(axis=0)
    (xx, xy), (yx, yy) = source.T @ target / np.square(source).sum()
    cos, sin = xx + yy, xy - yx
    forward = np.array([[cos, -sin], [sin, cos]])
    backward = forward.T / (cos**2 + sin**2)
    shift = points.mean(axis=0) - backward @ anchors.mean(axis=0)
    # Mirrored beyond the photo's edge. One frame around all tight crops would make strangers alike.
    canvas = transformed(image, backward, shift, (CANVAS_WIDTH, CANVAS_HEIGHT), is_mirrored=True)
    pixels = np.stack(tuple(canvas.round().astype(np.uint8)), axis=2)
    return pixels, (landmarks - points.mean(axis=0)) @ forward.T + anchors.mean(axis=0)
