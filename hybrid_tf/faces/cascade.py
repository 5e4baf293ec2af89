"""Finding upright faces and their landmarks: the MTCNN cascade. A box is (x1, y1, x2, y2)."""

from collections.abc import Iterable

import numpy as np

from hybrid_tf.faces import settings
from hybrid_tf.faces.networks import face_graph
from hybrid_tf.faces.resampling import extent, patches, shrink, turned

# Boxes [N, 4], and the confidence [N] that each holds a face.
Boxes = tuple[np.ndarray, np.ndarray]
# So many patches' maps stay in the processor's cache.
_PIXELS_PER_BATCH = 20_000


def pyramid(image: np.ndarray) -> list[np.ndarray]:
    """Float planes, and then ever smaller copies, in each of which P-Net's window fits faces of one size."""
    levels, scale = [image], np.float32(settings.P_NET_WINDOW / settings.SMALLEST_FACE)
    while extent(image).min() * scale >= settings.P_NET_WINDOW:
        levels.append(shrink(image, scale)[0])
        scale *= settings.PYRAMID_STEP
    return levels


def detect_faces(levels: Iterable[np.ndarray], most: int) -> Boxes:
    """Takes a pyramid, and keeps at `most` so many candidates at any stage."""
    image, *smaller = map(np.ascontiguousarray, levels)
    found = [_proposals(level, extent(level) / extent(image), most) for level in smaller]
    if not found:
        return np.empty((0, 4), np.float32), np.empty(0, np.float32)
    boxes, confidence = map(np.concatenate, zip(*found, strict=True))
    kept = survivors(boxes, confidence, 0, settings.CANDIDATE_OVERLAP, most)
    for network, side, threshold, overlap in (
        ("r_net", 24, settings.R_NET_THRESHOLD, settings.CANDIDATE_OVERLAP),
        ("o_net", 48, settings.O_NET_THRESHOLD, settings.FACE_OVERLAP),
    ):
        if not len(kept):
            break
        squares, size = _squared(boxes[kept]), _PIXELS_PER_BATCH // side**2
        batches = (patches(image, squares[at : at + size], side) for at in range(0, len(squares), size))
        offsets, *_, confidence = map(np.concatenate, zip(*map(face_graph(network), batches), strict=True))
        boxes = _moved(squares, offsets)
        kept = survivors(boxes, confidence, threshold, overlap, most)
    return boxes[kept], confidence[kept]


def _proposals(level: np.ndarray, factors: np.ndarray, most: int) -> Boxes:
    boxes, confidence = face_graph("propose")(level, np.array(most, np.int32))
    return boxes / np.tile(factors, 2), confidence


def survivors(
    boxes: np.ndarray, confidence: np.ndarray, threshold: float, overlap: float, most: int
) -> np.ndarray:
    """Non-maximum suppression: the numbers of the boxes that are kept, the surest first."""
    limits = np.array(threshold, np.float32), np.array(overlap, np.float32), np.array(most, np.int32)
    return face_graph("survivors")(boxes, confidence, *limits)[0]


def find_landmarks(image: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, float]:
    """Returns the landmarks [5, 2] of the face in `box`, and the confidence that it is one.

    O-Net is re-run on its own refined box, so the result hardly depends on where the box came from.
    """
    boxes = box[None]
    for _ in range(settings.REFINEMENTS):
        square = _squared(boxes)
        boxes, landmarks, confidence = face_graph("refine")(patches(image, square, 48), square)
    return landmarks, float(confidence)


def confidence_by_turn(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """O-Net's confidence [4] that `box` holds a face: as it is, and after each further quarter turn."""
    patch = patches(image, _squared(box[None]), 48)
    return face_graph("o_net")(np.concatenate([turned(patch, turn) for turn in range(4)]))[2]


def _moved(boxes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return boxes + offsets * np.tile(boxes[:, 2:] - boxes[:, :2], 2)


def _squared(boxes: np.ndarray) -> np.ndarray:
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True) / 2
    return np.concatenate([centres - halves, centres + halves], axis=1)
