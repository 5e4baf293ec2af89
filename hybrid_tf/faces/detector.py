"""The quick search: the faces that show at a glance. Where it finds none, it looks again in other ways."""

import math

import numpy as np

from hybrid_tf.faces.alignment import AlignedFace, align_box
from hybrid_tf.faces.cascade import confidence_by_turn, detect_faces, pyramid
from hybrid_tf.faces.resampling import extent, rotation, shrink, transformed, turned
from hybrid_tf.faces.settings import (
    CENTRALITY_WIDTH,
    LARGEST_BOX,
    QUICK_CANDIDATES,
    QUICK_FACES,
    SURE,
    VIEWS,
    View,
)


def quick_search(photo: np.ndarray) -> list[AlignedFace]:
    """Takes planes. The most prominent (large, central) face comes first, and boxes are cut to the photo."""
    return next(filter(None, (_faces_in_best_turn(photo, view) for view in VIEWS)), [])


def _faces_in_best_turn(photo: np.ndarray, view: View) -> list[AlignedFace]:
    """The photo is turned only where its most prominent face is missing, doubtful or not upright.

    The cascade also accepts many sideways and upside-down faces, with high confidence and wrong landmarks.
    So turns are compared by how much like an upright face the box looks.
    """
    shrunk, _ = shrink(photo, np.float32(view.side) / extent(photo).max())
    best, best_score = [], 0.0
    for turn in range(int(view.turns)):
        upright, image = turned(photo, turn), np.ascontiguousarray(turned(shrunk, turn))
        factors = np.tile(extent(image) / extent(upright), 2)
        boxes = _boxes_in(image, view) / factors
        faces = [_aligned(upright, image, x) for x in boxes[by_prominence(boxes, upright)][:QUICK_FACES]]
        if not (faces := [face for face in faces if face.confidence >= view.min_confidence]):
            continue
        score, *others = confidence_by_turn(image, _cut(faces[0].box, upright) * factors)
        is_sure = faces[0].confidence >= SURE
        if turn == 0 or (is_sure and score >= SURE * max(others) and score > best_score):
            best, best_score = [turned_back(face, turn, upright) for face in faces], score
        if turn == 0 and is_sure and score >= max(others):
            break
    return best


def _boxes_in(image: np.ndarray, view: View) -> np.ndarray:
    if not (view.margin or view.angle):
        return detect_faces(pyramid(image), QUICK_CANDIDATES)[0]
    size, tilt = np.round(extent(image) * (1 + 2 * np.float32(view.margin))), rotation(view.angle)
    # From the view's points to the image's.
    shift = extent(image) / 2 - tilt @ (size / 2)
    boxes, _ = detect_faces(pyramid(transformed(image, tilt, shift, size)), QUICK_CANDIDATES)
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2 @ tilt.T + shift, (boxes[:, 2:] - boxes[:, :2]) / 2
    return np.concatenate([centres - halves, centres + halves], axis=1)


def by_prominence(boxes: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """The boxes' numbers, the largest and most central first."""
    off_centre = np.linalg.norm((boxes[:, :2] + boxes[:, 2:]) / 2 / extent(photo) - 0.5, axis=1)
    size = (boxes[:, 2:] - boxes[:, :2]).mean(axis=1)
    return np.argsort(-size * np.exp(-0.5 * (off_centre / CENTRALITY_WIDTH) ** 2), kind="stable")


def _aligned(photo: np.ndarray, shrunk: np.ndarray, box: np.ndarray) -> AlignedFace:
    """A large face is taken from the shrunk photo, which saves a second pass over all its pixels."""
    factors = extent(shrunk) / extent(photo)
    shrunk_box = box * np.tile(factors, 2)
    if max(shrunk_box[2:] - shrunk_box[:2]) < 2 * LARGEST_BOX:
        return align_box(photo, box)
    face = align_box(shrunk.round(), shrunk_box)
    return face._replace(box=box, photo_landmarks=face.photo_landmarks / factors)


def _cut(box: np.ndarray, image: np.ndarray) -> np.ndarray:
    return np.clip(box, 0, np.tile(extent(image), 2))


def turned_back(face: AlignedFace, turn: int, upright: np.ndarray) -> AlignedFace:
    """From the pixels of the photo that was turned `upright` to the photo's own."""
    [box] = turned_boxes(_cut(face.box, upright)[None], -turn, extent(upright))
    return face._replace(
        box=box, photo_landmarks=_turned_points(face.photo_landmarks, -turn, extent(upright))
    )


def turned_boxes(boxes: np.ndarray, turn: int, size: np.ndarray) -> np.ndarray:
    """Where boxes of an image of `size` (width, height) lie once it is turned."""
    corners = _turned_points(boxes.reshape(-1, 2, 2), turn, size)
    return np.concatenate([corners.min(axis=1), corners.max(axis=1)], axis=1)


def _turned_points(points: np.ndarray, turn: int, size: np.ndarray) -> np.ndarray:
    matrix = rotation(-turn * math.pi / 2).round()
    return points @ matrix.T + np.maximum(-matrix, 0) @ size
