"""`faces/detector.py` as a TensorFlow graph."""

import math
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from hybrid_tf.export.saved_model.alignment import PHOTO_SPEC, AlignedFace, align_box
from hybrid_tf.export.saved_model.cascade import (
    confidence_by_turn,
    detect_faces,
    extent,
    rotation,
    shrink,
    transformed,
    turned,
)
from hybrid_tf.faces.geometry import CANVAS_SHAPE
from hybrid_tf.faces.settings import (
    CENTRALITY_WIDTH,
    LARGEST_BOX,
    QUICK_CANDIDATES,
    QUICK_FACES,
    SURE,
    VIEWS,
    View,
)


class Faces(NamedTuple):
    """The most prominent (large, central) first."""

    boxes: tf.Tensor  # [K, 4], cut to the photo
    images: tf.Tensor  # uint8 [K, 176, 160, 3]
    landmarks: tf.Tensor  # [K, 5, 2], on the canvas
    confidences: tf.Tensor  # [K]
    photo_landmarks: tf.Tensor  # [K, 5, 2]


SHAPES = Faces(*map(tf.TensorShape, ([None, 4], [None, *CANVAS_SHAPE], [None, 5, 2], [None], [None, 5, 2])))


def blank_faces(count: int) -> Faces:
    dtypes = tf.float32, tf.uint8, tf.float32, tf.float32, tf.float32
    return Faces(*(tf.zeros([count, *shape[1:]], dtype) for shape, dtype in zip(SHAPES, dtypes, strict=True)))


def joined(a: Faces, b: Faces) -> Faces:
    return Faces(*(tf.concat(both, 0) for both in zip(a, b, strict=True)))


def taken(faces: Faces, numbers: tf.Tensor) -> Faces:
    return Faces(*(tf.gather(part, numbers) for part in faces))


def first_face(faces: Faces) -> Faces:
    """Exactly one: a blank where there is none."""
    return taken(joined(faces, blank_faces(1)), [0])


@tf.function(input_signature=[PHOTO_SPEC], autograph=False)
def quick_search(photo: tf.Tensor) -> Faces:
    def look(number: tf.Tensor, _: Faces) -> tuple[tf.Tensor, Faces]:
        view = View(*tf.unstack(tf.gather(tf.constant(VIEWS, tf.float32), number)))
        return number + 1, _faces_in_best_turn(photo, view)

    return tf.while_loop(
        lambda number, faces: (number < len(VIEWS)) & (tf.size(faces.boxes) == 0),
        look,
        (0, blank_faces(0)),
        shape_invariants=(tf.TensorShape([]), SHAPES),
    )[1]


def _faces_in_best_turn(photo: tf.Tensor, view: View) -> Faces:
    shrunk, _ = shrink(photo, view.side / tf.reduce_max(extent(photo)))

    def look(turn: tf.Tensor, best_score: tf.Tensor, best: Faces) -> tuple[tf.Tensor, tf.Tensor, Faces]:
        faces, by_turn = _faces_in_turn(photo, shrunk, view, turn)
        is_sure = tf.reduce_any(faces.confidences[:1] >= SURE)
        score, highest = by_turn[0], tf.reduce_max(by_turn)
        is_settled = (turn == 0) & is_sure & (score >= highest)
        is_better = (turn == 0) | (is_sure & (score >= SURE * highest) & (score > best_score))
        kept = tf.cond(is_better, lambda: (score, faces), lambda: (best_score, best))
        return tf.where(is_settled, 4, turn + 1), *kept

    return tf.while_loop(
        lambda turn, *_: tf.cast(turn, tf.float32) < view.turns,
        look,
        (0, 0.0, blank_faces(0)),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([]), SHAPES),
    )[2]


def _faces_in_turn(
    photo: tf.Tensor, shrunk: tf.Tensor, view: View, turn: tf.Tensor
) -> tuple[Faces, tf.Tensor]:
    """Returns the faces, with boxes in the unturned photo, and the first one's confidence by further turn."""
    pixels = turned(shrunk, turn)
    found = _boxes_in(pixels, view)

    def confirm() -> tuple[Faces, tf.Tensor]:
        upright = turned(photo, turn)
        factors = tf.tile(extent(pixels) / extent(upright), [2])
        boxes = tf.gather(found / factors, by_prominence(found / factors, extent(upright))[:QUICK_FACES])
        faces = confirmed(boxes, lambda box: _aligned(upright, pixels, box), view.min_confidence)
        first = tf.clip_by_value(first_face(faces).boxes[0] * factors, 0.0, tf.tile(extent(pixels), [2]))
        by_turn = confidence_by_turn(pixels, first)
        by_turn *= tf.cast(tf.size(faces.boxes) > 0, tf.float32)
        return turned_back(faces, turn, extent(upright)), by_turn

    return tf.cond(tf.size(found) > 0, confirm, lambda: (blank_faces(0), tf.zeros([4])))


def turned_back(faces: Faces, turn: tf.Tensor, size: tf.Tensor) -> Faces:
    boxes = turned_boxes(tf.clip_by_value(faces.boxes, 0.0, tf.tile(size, [2])), -turn, size)
    return faces._replace(boxes=boxes, photo_landmarks=_turned_points(faces.photo_landmarks, -turn, size))


def turned_boxes(boxes: tf.Tensor, turn: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    corners = _turned_points(tf.reshape(boxes, [-1, 2, 2]), turn, size)
    return tf.concat([tf.reduce_min(corners, axis=1), tf.reduce_max(corners, axis=1)], 1)


def _turned_points(points: tf.Tensor, turn: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    matrix = tf.round(rotation(tf.cast(-turn, tf.float32) * (math.pi / 2)))
    return tf.matmul(points, matrix, transpose_b=True) + tf.linalg.matvec(tf.nn.relu(-matrix), size)


def _boxes_in(pixels: tf.Tensor, view: View) -> tf.Tensor:
    size = tf.round(extent(pixels) * (1 + 2 * view.margin))
    # From the view's points to the shrunk photo's.
    tilt = rotation(view.angle)
    shift = extent(pixels) / 2 - tf.linalg.matvec(tilt, size / 2)
    unchanged = (view.margin == 0) & (view.angle == 0)
    seen = tf.cond(unchanged, lambda: pixels, lambda: transformed(pixels, tilt, shift, size))
    boxes, _ = detect_faces(seen, QUICK_CANDIDATES)
    centres = tf.matmul((boxes[:, :2] + boxes[:, 2:]) / 2, tilt, transpose_b=True) + shift
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2
    return tf.concat([centres - halves, centres + halves], 1)


def by_prominence(boxes: tf.Tensor, photo_extent: tf.Tensor) -> tf.Tensor:
    off_centre = tf.norm((boxes[:, :2] + boxes[:, 2:]) / 2 / photo_extent - 0.5, axis=1)
    size = tf.reduce_mean(boxes[:, 2:] - boxes[:, :2], axis=1)
    prominence = size * tf.exp(-0.5 * (off_centre / CENTRALITY_WIDTH) ** 2)
    return tf.argsort(prominence, direction="DESCENDING")


def _aligned(photo: tf.Tensor, shrunk: tf.Tensor, box: tf.Tensor) -> AlignedFace:
    shrunk_box = box * tf.tile(extent(shrunk) / extent(photo), [2])
    pixels, box = tf.cond(
        tf.reduce_max(shrunk_box[2:] - shrunk_box[:2]) >= 2 * LARGEST_BOX,
        lambda: (tf.cast(tf.round(shrunk), tf.uint8), shrunk_box),
        lambda: (photo, box),
    )
    face = align_box(pixels, box)
    return face._replace(photo_landmarks=face.photo_landmarks * extent(photo) / extent(pixels))


def confirmed(boxes: tf.Tensor, align: Callable[[tf.Tensor], AlignedFace], min_confidence: object) -> Faces:
    specs = tf.TensorSpec(CANVAS_SHAPE, tf.uint8), *map(tf.TensorSpec, ([5, 2], [], [5, 2]))
    aligned = tf.map_fn(align, boxes, fn_output_signature=AlignedFace(*specs), parallel_iterations=1)
    return taken(Faces(boxes, *aligned), tf.where(aligned.confidence >= min_confidence)[:, 0])
