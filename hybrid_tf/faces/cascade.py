"""Finding faces and their landmarks: the MTCNN cascade as one TensorFlow graph.

A photo is [H, W, 3]. A box is (x1, y1, x2, y2) in that photo's continuous pixels.
"""

from collections.abc import Callable

import tensorflow as tf

from hybrid_tf.faces import mtcnn
from hybrid_tf.faces.geometry import MIRRORED_LANDMARKS

_SMALLEST_FACE = 24.0
_PYRAMID_STEP = 0.709
_P_NET_WINDOW = 12.0
_P_NET_THRESHOLD, _R_NET_THRESHOLD, _O_NET_THRESHOLD = 0.6, 0.7, 0.8
_MAX_CANDIDATES = 512
_REFINEMENTS = 3


def extent(photo: tf.Tensor) -> tf.Tensor:
    """The photo's (width, height) as floats."""
    return tf.cast(tf.reverse(tf.shape(photo)[:2], [0]), tf.float32)


def shrink(photo: tf.Tensor, factor: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns float pixels, and the (x, y) factors that rounding to whole pixels left."""
    size = tf.maximum(tf.round(extent(photo) * tf.minimum(factor, 1.0)), 1.0)
    shrunk = tf.image.resize(photo, tf.cast(tf.reverse(size, [0]), tf.int32), method="area")
    return shrunk, size / extent(photo)


def rotation(angle: tf.Tensor) -> tf.Tensor:
    cos, sin = tf.cos(angle), tf.sin(angle)
    return tf.stack([[cos, -sin], [sin, cos]])


def turned(pixels: tf.Tensor, quarter_turns: tf.Tensor) -> tf.Tensor:
    """Turns an image anticlockwise, without resampling."""
    half = tf.cond(quarter_turns >= 2, lambda: tf.reverse(pixels, [0, 1]), lambda: pixels)
    whole = tf.cond(quarter_turns % 2 == 1, lambda: _quarter_turn(half[None])[0], lambda: half)
    return tf.ensure_shape(whole, [None, None, 3])


def _quarter_turn(images: tf.Tensor) -> tf.Tensor:
    return tf.reverse(tf.transpose(images, [0, 2, 1, 3]), [1])


def transformed(
    pixels: tf.Tensor, matrix: tf.Tensor, shift: tf.Tensor, size: tf.Tensor, padding: str = "CONSTANT"
) -> tf.Tensor:
    """An image of `size` (width, height) whose point p shows `pixels` at matrix × p + shift.

    `padding` is what lies beyond `pixels`, as TensorFlow's `fill_mode`. By default that is black.
    """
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


def detect_faces(pixels: tf.Tensor) -> tf.Tensor:
    """Returns the boxes [N, 4] of the faces among float pixels."""
    boxes = _confirm(mtcnn.r_net, 24, pixels, _propose(pixels), _R_NET_THRESHOLD, overlap=0.7)
    return _confirm(mtcnn.o_net, 48, pixels, boxes, _O_NET_THRESHOLD, overlap=0.3)


def find_landmarks(pixels: tf.Tensor, box: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the landmarks [5, 2] of the face in `box`, and the confidence that it is one.

    O-Net is re-run on its own refined box, so the result hardly depends on where the box came from.
    Each run is averaged with one on the mirror image, which halves O-Net's left-right noise.
    """
    boxes = box[None]
    for _ in range(_REFINEMENTS):
        square = _squared(boxes)
        patch = _patches(pixels, square, 48)
        offsets, shares, confidence = mtcnn.o_net(tf.concat([patch, tf.reverse(patch, [2])], 0))
        unflipped_offsets = tf.gather(offsets[1], [2, 1, 0, 3]) * [-1.0, 1.0, -1.0, 1.0]
        boxes = _moved(square, (offsets[0] + unflipped_offsets) / 2)
    unflipped_shares = tf.gather(shares[1], MIRRORED_LANDMARKS) * [-1.0, 1.0] + [1.0, 0.0]
    landmarks = square[:, :2] + (shares[0] + unflipped_shares) / 2 * (square[:, 2:] - square[:, :2])
    return landmarks, tf.reduce_mean(confidence)


def confidence_by_turn(pixels: tf.Tensor, box: tf.Tensor) -> tf.Tensor:
    """O-Net's confidence [4] that `box` holds a face: as it is, and after each further quarter turn."""
    patches = [_patches(pixels, _squared(box[None]), 48)]
    for _ in range(3):
        patches.append(_quarter_turn(patches[-1]))
    return mtcnn.o_net(tf.concat(patches, 0))[2]


def _propose(pixels: tf.Tensor) -> tf.Tensor:
    """Runs P-Net over an image pyramid, and returns candidate boxes."""

    def fits(scale: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
        return tf.reduce_min(extent(pixels)) * scale >= _P_NET_WINDOW

    def search_level(scale: tf.Tensor, boxes: tf.Tensor, confidence: tf.Tensor) -> tuple[tf.Tensor, ...]:
        level, factors = shrink(pixels, scale)
        offsets, scores = (output[0] for output in mtcnn.p_net(level[None]))
        hits = tf.where(scores > _P_NET_THRESHOLD)
        corners = 2.0 * tf.cast(tf.reverse(hits, [1]), tf.float32)
        windows = tf.concat([corners, corners + _P_NET_WINDOW], 1) / tf.tile(factors, [2])
        found, scores = _survivors(
            _moved(windows, tf.gather_nd(offsets, hits)), tf.gather_nd(scores, hits), 0.0, overlap=0.5
        )
        return scale * _PYRAMID_STEP, tf.concat([boxes, found], 0), tf.concat([confidence, scores], 0)

    _, boxes, confidence = tf.while_loop(
        fits,
        search_level,
        (tf.constant(_P_NET_WINDOW / _SMALLEST_FACE), tf.zeros([0, 4]), tf.zeros([0])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, 4]), tf.TensorShape([None])),
    )
    return _survivors(boxes, confidence, 0.0, overlap=0.7)[0]


def _confirm(
    network: Callable[[tf.Tensor], tuple[tf.Tensor, ...]],
    side: int,
    pixels: tf.Tensor,
    candidates: tf.Tensor,
    threshold: float,
    overlap: float,
) -> tf.Tensor:
    """Returns the candidates that a later network also takes for faces, as it moves them."""

    def run() -> tf.Tensor:
        squares = _squared(candidates)
        offsets, *_, confidence = network(_patches(pixels, squares, side))
        return _survivors(_moved(squares, offsets), confidence, threshold, overlap)[0]

    # oneDNN's convolution returns the wrong shape for an empty batch.
    return tf.cond(tf.size(candidates) > 0, run, lambda: candidates)


def _survivors(
    boxes: tf.Tensor, confidence: tf.Tensor, threshold: float, overlap: float
) -> tuple[tf.Tensor, tf.Tensor]:
    kept = tf.image.non_max_suppression(boxes, confidence, _MAX_CANDIDATES, overlap, threshold)
    return tf.gather(boxes, kept), tf.gather(confidence, kept)


def _moved(boxes: tf.Tensor, offsets: tf.Tensor) -> tf.Tensor:
    return boxes + offsets * tf.tile(boxes[:, 2:] - boxes[:, :2], [1, 2])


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
