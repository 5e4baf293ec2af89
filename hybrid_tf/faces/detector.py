"""Every face in a photo, aligned. Where a plain search finds none, it looks again in other ways."""

import math
from typing import NamedTuple

import tensorflow as tf

from hybrid_tf.faces.alignment import LARGEST_BOX, PHOTO_SPEC, AlignedFace, align_box
from hybrid_tf.faces.cascade import (
    confidence_by_turn,
    detect_faces,
    extent,
    rotation,
    shrink,
    transformed,
    turned,
)
from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH

MIN_CONFIDENCE = 0.5
_MAX_FACES = 100
# A face this far from the centre, as a share of the photo, counts as 0.6 times its size.
_CENTRALITY_WIDTH = 0.25


class _View(NamedTuple):
    """The photo is shrunk to `side`, widened all round by the share `margin`, and tilted by `angle`.

    `turns` is 4 where the photo may also be tried on its sides and upside down, and otherwise 1.
    """

    side: float
    margin: float
    angle: float
    min_confidence: float
    turns: float


# Each further look is another chance to take a pattern for a face, so it must be surer.
_SURE = 0.9
_VIEWS = (
    _View(1024, 0.0, 0.0, MIN_CONFIDENCE, 4),
    _View(96, 0.3, 0.0, _SURE, 4),  # A face that overflows the frame.
    _View(512, 0.0, math.radians(30), _SURE, 1),
    _View(512, 0.0, math.radians(-30), _SURE, 1),
    _View(4096, 0.0, 0.0, _SURE, 1),  # A small face in a wide scene.
)


class Faces(NamedTuple):
    """The most prominent (large, central) first."""

    boxes: tf.Tensor  # [K, 4], cut to the photo
    images: tf.Tensor  # uint8 [K, 176, 160, 3]
    landmarks: tf.Tensor  # [K, 5, 2], on the canvas
    confidences: tf.Tensor  # [K]
    photo_landmarks: tf.Tensor  # [K, 5, 2]


_SHAPES = Faces(
    *map(
        tf.TensorShape,
        ([None, 4], [None, CANVAS_HEIGHT, CANVAS_WIDTH, 3], [None, 5, 2], [None], [None, 5, 2]),
    )
)


def blank_faces(count: int) -> Faces:
    dtypes = tf.float32, tf.uint8, tf.float32, tf.float32, tf.float32
    return Faces(
        *(tf.zeros([count, *shape[1:]], dtype) for shape, dtype in zip(_SHAPES, dtypes, strict=True))
    )


def first_face(faces: Faces) -> Faces:
    """Exactly one: a blank where there is none."""
    return Faces(*(tf.concat(both, 0)[:1] for both in zip(faces, blank_faces(1), strict=True)))


@tf.function(input_signature=[PHOTO_SPEC], autograph=False)
def find_faces(photo: tf.Tensor) -> Faces:
    # The last view would repeat the first for a photo that the first sees whole.
    views = len(_VIEWS) - tf.cast(tf.reduce_max(extent(photo)) <= _VIEWS[0].side, tf.int32)

    def look(number: tf.Tensor, _: Faces) -> tuple[tf.Tensor, Faces]:
        view = _View(*tf.unstack(tf.gather(tf.constant(_VIEWS, tf.float32), number)))
        return number + 1, _faces_in_best_turn(photo, view)

    return tf.while_loop(
        lambda number, faces: (number < views) & (tf.size(faces.boxes) == 0),
        look,
        (0, blank_faces(0)),
        shape_invariants=(tf.TensorShape([]), _SHAPES),
    )[1]


def _faces_in_best_turn(photo: tf.Tensor, view: _View) -> Faces:
    """The photo is turned only where its most prominent face is missing, doubtful or not upright.

    The cascade also accepts many sideways and upside-down faces, with high confidence and wrong landmarks.
    So turns are compared by how much like an upright face the box looks.
    """
    shrunk, _ = shrink(photo, view.side / tf.reduce_max(extent(photo)))

    def look(turn: tf.Tensor, best_score: tf.Tensor, best: Faces) -> tuple[tf.Tensor, tf.Tensor, Faces]:
        faces, by_turn = _faces_in_turn(photo, shrunk, view, turn)
        is_sure = tf.reduce_any(faces.confidences[:1] >= _SURE)
        score, highest = by_turn[0], tf.reduce_max(by_turn)
        is_settled = (turn == 0) & is_sure & (score >= highest)
        is_better = (turn == 0) | (is_sure & (score >= _SURE * highest) & (score > best_score))
        kept = tf.cond(is_better, lambda: (score, faces), lambda: (best_score, best))
        return tf.where(is_settled, 4, turn + 1), *kept

    return tf.while_loop(
        lambda turn, *_: tf.cast(turn, tf.float32) < view.turns,
        look,
        (0, 0.0, blank_faces(0)),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([]), _SHAPES),
    )[2]


def _faces_in_turn(
    photo: tf.Tensor, shrunk: tf.Tensor, view: _View, turn: tf.Tensor
) -> tuple[Faces, tf.Tensor]:
    """Returns the faces, with boxes in the unturned photo, and the first one's confidence by further turn."""
    pixels = turned(shrunk, turn)
    found = _boxes_in(pixels, view)

    def confirm() -> tuple[Faces, tf.Tensor]:
        upright = turned(photo, turn)
        factors = tf.tile(extent(pixels) / extent(upright), [2])
        boxes = _by_prominence(found / factors, extent(upright))[:_MAX_FACES]
        faces = _confirmed(upright, pixels, boxes, view.min_confidence)
        by_turn = confidence_by_turn(pixels, first_face(faces).boxes[0] * factors)
        by_turn *= tf.cast(tf.size(faces.boxes) > 0, tf.float32)
        return _turned_back(faces, turn, extent(upright)), by_turn

    return tf.cond(tf.size(found) > 0, confirm, lambda: (blank_faces(0), tf.zeros([4])))


def _turned_back(faces: Faces, turn: tf.Tensor, size: tf.Tensor) -> Faces:
    """From the pixels of the turned photo, of `size` (width, height), to the photo's own."""
    back = tf.round(rotation(tf.cast(turn, tf.float32) * (math.pi / 2)))
    shift = tf.linalg.matvec(tf.nn.relu(-back), size)
    corners, landmarks = (
        tf.matmul(points, back, transpose_b=True) + shift
        for points in (tf.reshape(faces.boxes, [-1, 2, 2]), faces.photo_landmarks)
    )
    boxes = tf.concat([tf.reduce_min(corners, axis=1), tf.reduce_max(corners, axis=1)], 1)
    return faces._replace(boxes=boxes, photo_landmarks=landmarks)


def _boxes_in(pixels: tf.Tensor, view: _View) -> tf.Tensor:
    size = tf.round(extent(pixels) * (1 + 2 * view.margin))
    # From the view's points to the shrunk photo's.
    tilt = rotation(view.angle)
    shift = extent(pixels) / 2 - tf.linalg.matvec(tilt, size / 2)
    unchanged = (view.margin == 0) & (view.angle == 0)
    boxes = detect_faces(tf.cond(unchanged, lambda: pixels, lambda: transformed(pixels, tilt, shift, size)))
    centres = tf.matmul((boxes[:, :2] + boxes[:, 2:]) / 2, tilt, transpose_b=True) + shift
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2
    return tf.concat([centres - halves, centres + halves], 1)


def _by_prominence(boxes: tf.Tensor, photo_extent: tf.Tensor) -> tf.Tensor:
    off_centre = tf.norm((boxes[:, :2] + boxes[:, 2:]) / 2 / photo_extent - 0.5, axis=1)
    size = tf.reduce_mean(boxes[:, 2:] - boxes[:, :2], axis=1)
    prominence = size * tf.exp(-0.5 * (off_centre / _CENTRALITY_WIDTH) ** 2)
    return tf.gather(boxes, tf.argsort(prominence, direction="DESCENDING"))


def _aligned(photo: tf.Tensor, shrunk: tf.Tensor, box: tf.Tensor) -> AlignedFace:
    """A large face is taken from the shrunk photo, which saves a second pass over all its pixels."""
    shrunk_box = box * tf.tile(extent(shrunk) / extent(photo), [2])
    pixels, box = tf.cond(
        tf.reduce_max(shrunk_box[2:] - shrunk_box[:2]) >= 2 * LARGEST_BOX,
        lambda: (tf.cast(tf.round(shrunk), tf.uint8), shrunk_box),
        lambda: (photo, box),
    )
    face = align_box(pixels, box)
    return face._replace(photo_landmarks=face.photo_landmarks * extent(photo) / extent(pixels))


def _confirmed(photo: tf.Tensor, shrunk: tf.Tensor, boxes: tf.Tensor, min_confidence: tf.Tensor) -> Faces:
    """The cascade's mistakes mostly fall apart when their landmarks are refined."""
    aligned = tf.map_fn(
        lambda box: _aligned(photo, shrunk, box),
        boxes,
        fn_output_signature=AlignedFace(
            tf.TensorSpec(_SHAPES.images[1:], tf.uint8), *map(tf.TensorSpec, ([5, 2], [], [5, 2]))
        ),
        parallel_iterations=1,
    )
    kept = tf.where(aligned.confidence >= min_confidence)[:, 0]
    inside = tf.clip_by_value(boxes, 0.0, tf.tile(extent(photo), [2]))
    return Faces(*(tf.gather(part, kept) for part in (inside, *aligned)))
