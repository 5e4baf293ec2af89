"""Cropping regions from aligned faces."""

from collections.abc import Iterable

import tensorflow as tf

from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH, LANDMARKS, Region

_LUMA = (0.299, 0.587, 0.114)

FACES_SPEC = (tf.TensorSpec([None, CANVAS_HEIGHT, CANVAS_WIDTH, 3], tf.uint8), tf.TensorSpec([None, 5, 2]))


def crop_regions(images: tf.Tensor, landmarks: tf.Tensor, regions: Iterable[Region]) -> dict[str, tf.Tensor]:
    """Crops faces [B, 176, 160, 3] with landmarks [B, 5, 2] to uint8 [B, H, W, C], by region name.

    Crops are rounded to uint8 here, so a model sees the same values from a record as from a photo.
    """
    planes = tf.reshape(tf.transpose(images, [0, 1, 3, 2]), [-1, CANVAS_HEIGHT, 3 * CANVAS_WIDTH])
    planes = tf.cast(planes, tf.float32)
    windows: dict[object, tf.Tensor] = {}
    crops = {}
    for region in regions:
        # A grey region and its colour twin share one resampling.
        window = (region.centre, region.height, region.shape[:2])
        if window not in windows:
            windows[window] = _resample(planes, landmarks, region)
        crop = windows[window]
        if region.shape[2] == 1:
            crop = tf.tensordot(crop, _LUMA, 1)[..., None]
        crops[region.name] = tf.saturate_cast(tf.round(crop), tf.uint8)
    return crops


def _resample(planes: tf.Tensor, landmarks: tf.Tensor, region: Region) -> tf.Tensor:
    """Shrinks a window as two matrix products, which lets every face have its own centre."""
    height, width, _ = region.shape
    if isinstance(region.centre, str):
        centres = landmarks[:, LANDMARKS.index(region.centre)]
    else:
        centres = tf.constant([region.centre])
    step = region.height / height
    rows = tf.matmul(_triangle_filter(centres[:, 1], step, height, CANVAS_HEIGHT), planes)
    rows = tf.reshape(rows, [-1, height * 3, CANVAS_WIDTH])
    crop = tf.matmul(rows, _triangle_filter(centres[:, 0], step, width, CANVAS_WIDTH), transpose_b=True)
    return tf.transpose(tf.reshape(crop, [-1, height, 3, width]), [0, 1, 3, 2])


def _triangle_filter(centres: tf.Tensor, step: float, samples: int, length: int) -> tf.Tensor:
    """Antialiasing weights [B, samples, length]. Samples beyond the canvas repeat its edge."""
    positions = centres[:, None] + (tf.range(samples, dtype=tf.float32) - (samples - 1) / 2) * step
    positions = tf.clip_by_value(positions, 0.5, length - 0.5)
    distances = tf.abs(positions[..., None] - (tf.range(length, dtype=tf.float32) + 0.5))
    weights = tf.nn.relu(1.0 - distances / max(step, 1.0))
    return weights / tf.reduce_sum(weights, axis=-1, keepdims=True)
