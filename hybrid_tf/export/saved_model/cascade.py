"""`faces/cascade.py` and `faces/resampling.py` as a TensorFlow graph. A photo is [H, W, 3] here."""

from collections.abc import Callable

import tensorflow as tf

from hybrid_tf.export import mtcnn
from hybrid_tf.faces import settings
from hybrid_tf.faces.networks import mtcnn_weights

Boxes = tuple[tf.Tensor, tf.Tensor]


def extent(photo: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reverse(tf.shape(photo)[:2], [0]), tf.float32)


def shrink(photo: tf.Tensor, factor: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    size = tf.maximum(tf.round(extent(photo) * tf.minimum(factor, 1.0)), 1.0)
    shrunk = tf.image.resize(photo, tf.cast(tf.reverse(size, [0]), tf.int32), method="area")
    return shrunk, size / extent(photo)


def rotation(angle: tf.Tensor) -> tf.Tensor:
    cos, sin = tf.cos(angle), tf.sin(angle)
    return tf.stack([[cos, -sin], [sin, cos]])


def turned(pixels: tf.Tensor, quarter_turns: tf.Tensor) -> tf.Tensor:
    half = tf.cond(quarter_turns >= 2, lambda: tf.reverse(pixels, [0, 1]), lambda: pixels)
    whole = tf.cond(quarter_turns % 2 == 1, lambda: _quarter_turn(half[None])[0], lambda: half)
    return tf.ensure_shape(whole, [None, None, 3])


def _quarter_turn(images: tf.Tensor) -> tf.Tensor:
    return tf.reverse(tf.transpose(images, [0, 2, 1, 3]), [1])


def transformed(
    pixels: tf.Tensor, matrix: tf.Tensor, shift: tf.Tensor, size: tf.Tensor, padding: str = "CONSTANT"
) -> tf.Tensor:
    # The op maps output indices to input indices, and an index is half a pixel short of its centre.
    origin = shift - 0.5 + tf.reduce_sum(matrix, axis=1) / 2
    image = tf.raw_ops.ImageProjectiveTransformV3(
        images=pixels[None],
        transforms=tf.concat([matrix[0], origin[:1], matrix[1], origin[1:], [0.0, 0.0]], 0)[None],
        output_shape=tf.cast(tf.reverse(size, [0]), tf.int32),
        fill_value=0.0,
        fill_mode=padding,
        interpolation="BILINEAR",
    )
    return tf.ensure_shape(image[0], [None, None, 3])


@tf.function(input_signature=[tf.TensorSpec([None, None, 3]), tf.TensorSpec([], tf.int32)], autograph=False)
def detect_faces(pixels: tf.Tensor, most: tf.Tensor) -> Boxes:
    found = _survivors(*_proposals(pixels, most), 0.0, settings.CANDIDATE_OVERLAP, most)
    found = _confirm(
        mtcnn.r_net, 24, pixels, found, settings.R_NET_THRESHOLD, settings.CANDIDATE_OVERLAP, most
    )
    return _confirm(mtcnn.o_net, 48, pixels, found, settings.O_NET_THRESHOLD, settings.FACE_OVERLAP, most)


def find_landmarks(pixels: tf.Tensor, box: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    def refine(boxes: tf.Tensor, *_: tf.Tensor) -> tuple[tf.Tensor, ...]:
        square = _squared(boxes)
        return mtcnn.refine(mtcnn_weights(), _patches(pixels, square, 48), square)

    start = box[None], tf.zeros([5, 2]), tf.constant(0.0)
    return tf.while_loop(lambda *_: True, refine, start, maximum_iterations=settings.REFINEMENTS)[1:]


def confidence_by_turn(pixels: tf.Tensor, box: tf.Tensor) -> tf.Tensor:
    patches = [_patches(pixels, _squared(box[None]), 48)]
    for _ in range(3):
        patches.append(_quarter_turn(patches[-1]))
    return mtcnn.o_net(mtcnn_weights(), tf.concat(patches, 0))[2]


def _proposals(pixels: tf.Tensor, most: tf.Tensor) -> Boxes:
    def search(scale: tf.Tensor, boxes: tf.Tensor, confidence: tf.Tensor) -> tuple[tf.Tensor, ...]:
        level, factors = shrink(pixels, scale)
        found, scores = mtcnn.propose(mtcnn_weights(), level, most)
        boxes = tf.concat([boxes, found / tf.tile(factors, [2])], 0)
        return scale * settings.PYRAMID_STEP, boxes, tf.concat([confidence, scores], 0)

    return tf.while_loop(
        lambda scale, *_: tf.reduce_min(extent(pixels)) * scale >= settings.P_NET_WINDOW,
        search,
        (tf.constant(settings.P_NET_WINDOW / settings.SMALLEST_FACE), tf.zeros([0, 4]), tf.zeros([0])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, 4]), tf.TensorShape([None])),
    )[1:]


def _confirm(
    network: Callable[..., tuple[tf.Tensor, ...]], side: int, pixels: tf.Tensor, found: Boxes, *limits: object
) -> Boxes:
    def run() -> Boxes:
        squares = _squared(found[0])
        offsets, *_, confidence = network(mtcnn_weights(), _patches(pixels, squares, side))
        return _survivors(mtcnn.moved(squares, offsets), confidence, *limits)

    # oneDNN's convolution returns the wrong shape for an empty batch.
    return tf.cond(tf.size(found[0]) > 0, run, lambda: found)


def _survivors(boxes: tf.Tensor, confidence: tf.Tensor, *limits: object) -> Boxes:
    kept = mtcnn.survivors(boxes, confidence, *limits)
    return tf.gather(boxes, kept), tf.gather(confidence, kept)


def _squared(boxes: tf.Tensor) -> tf.Tensor:
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = tf.reduce_max(boxes[:, 2:] - boxes[:, :2], axis=1, keepdims=True) / 2
    return tf.concat([centres - halves, centres + halves], 1)


def _patches(pixels: tf.Tensor, boxes: tf.Tensor, side: int) -> tf.Tensor:
    # crop_and_resize wants the centres of the first and last samples, as shares of the last index.
    half_step = (boxes[:, 2:] - boxes[:, :2]) / side / 2
    last_index = tf.maximum(extent(pixels) - 1, 1.0)
    first = (boxes[:, :2] + half_step - 0.5) / last_index
    last = (boxes[:, 2:] - half_step - 0.5) / last_index
    corners = tf.concat([tf.reverse(first, [1]), tf.reverse(last, [1])], 1)
    return tf.image.crop_and_resize(
        pixels[None], corners, tf.zeros(tf.shape(boxes)[:1], tf.int32), [side, side]
    )
