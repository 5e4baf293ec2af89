"""`faces/full_search.py` as a TensorFlow graph."""

import tensorflow as tf

from hybrid_tf.export import mtcnn
from hybrid_tf.export.saved_model import detector
from hybrid_tf.export.saved_model.alignment import align_box
from hybrid_tf.export.saved_model.cascade import detect_faces, extent, shrink, turned
from hybrid_tf.export.saved_model.detector import Faces, joined, taken, turned_boxes
from hybrid_tf.faces import settings
from hybrid_tf.faces.settings import TILE, TILE_OVERLAP


def full_search(photo: tf.Tensor, quick: Faces) -> tuple[Faces, tf.Tensor]:
    """Also returns whether there are too many faces, in which case the others are not aligned."""
    first, others = (Faces(*(part[rows] for part in quick)) for rows in (slice(1), slice(1, None)))
    found = _candidates(photo)
    found = tf.gather(found, _beside(first, found[:, :4], found[:, 4]))
    is_too_many = tf.shape(found)[0] + tf.shape(first.boxes)[0] > settings.MAX_FACES

    def align(turn: tf.Tensor, faces: Faces) -> tuple[tf.Tensor, Faces]:
        boxes = tf.boolean_mask(found[:, :4], found[:, 5] == tf.cast(turn, tf.float32))

        def more() -> Faces:
            upright, turned_too = turned(photo, turn), turned_boxes(boxes, turn, extent(photo))
            aligned = detector.confirmed(turned_too, lambda box: align_box(upright, box), settings.SURER)
            return joined(faces, detector.turned_back(aligned, turn, extent(upright)))

        return turn + 1, tf.cond(tf.size(boxes) > 0, more, lambda: faces)

    shapes = tf.TensorShape([]), detector.SHAPES
    _, others = tf.while_loop(lambda turn, _: (turn < 4) & ~is_too_many, align, (0, others), shapes)
    others = taken(others, _beside(first, others.boxes, others.confidences))
    return joined(first, taken(others, detector.by_prominence(others.boxes, extent(photo)))), is_too_many


def _beside(first: Faces, boxes: tf.Tensor, confidence: tf.Tensor) -> tf.Tensor:
    both = tf.concat([first.boxes, boxes], 0), tf.concat([first.confidences + 2, confidence], 0)
    count = tf.shape(first.boxes)[0]
    return mtcnn.survivors(*both, 0.0, settings.FACE_OVERLAP, settings.MAX_FACES + 1)[count:] - count


def _candidates(photo: tf.Tensor) -> tf.Tensor:
    """Rows of a box, its confidence and its turn."""
    shapes = tf.TensorShape([]), tf.TensorShape([None, 6])

    def search(_: tf.Tensor, found: tf.Tensor, image: tf.Tensor) -> tuple[tf.Tensor, ...]:
        counts = tf.maximum(tf.math.ceil((extent(image) - TILE_OVERLAP) / (TILE - TILE_OVERLAP)), 1)
        factors = tf.tile(extent(image) / extent(photo), [2])
        _, found = tf.while_loop(
            lambda job, _: job < 4 * tf.reduce_prod(counts),
            lambda job, found: (job + 1, tf.concat([found, _in_tile(image, counts, factors, job)], 0)),
            (0.0, found),
            shapes,
            parallel_iterations=1,
        )
        return tf.reduce_max(extent(image)) > TILE, found, shrink(image, settings.NEXT_SCALE)[0]

    start = True, tf.zeros([0, 6]), shrink(photo, settings.FULL_SCALE)[0]
    return tf.while_loop(
        lambda goes_on, *_: goes_on, search, start, (*shapes, tf.TensorShape([None, None, 3]))
    )[1]


def _in_tile(image: tf.Tensor, counts: tf.Tensor, factors: tf.Tensor, job: tf.Tensor) -> tf.Tensor:
    turn, place = tf.cast(job % 4, tf.int32), tf.stack([job // 4 // counts[1], job // 4 % counts[1]])
    step, margin = tf.math.ceil((extent(image) - TILE_OVERLAP) / counts), settings.TILE_MARGIN
    start, stop = place * step, (place + 1) * step + TILE_OVERLAP
    left, top, right, bottom = tf.unstack(tf.cast(tf.concat([start, stop], 0), tf.int32))
    upright = turned(image[top:bottom, left:right], turn)
    boxes, confidence = detect_faces(upright, settings.TILE_CANDIDATES)
    boxes = turned_boxes(boxes, -turn, extent(upright)) + tf.tile(start, [2])
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    is_own = (start + margin * tf.sign(place) <= centres) & (
        centres <= stop - margin * tf.sign(counts - 1 - place)
    )
    rows = tf.concat([boxes / factors, tf.stack([confidence, job % 4 + 0 * confidence], 1)], 1)
    return tf.boolean_mask(rows, tf.reduce_all(is_own, axis=1) & (confidence >= settings.SURE))
