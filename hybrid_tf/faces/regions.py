"""Cropping regions from aligned faces."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
import tensorflow as tf

from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH, LANDMARKS, LUMA, Region

# A region's centre and height on the canvas.
_Window = tuple[tuple[float, float] | str, float]

FACES_SPEC = (tf.TensorSpec([None, CANVAS_HEIGHT, CANVAS_WIDTH, 3], tf.uint8), tf.TensorSpec([None, 5, 2]))


class Images(Protocol):
    """Aligned faces, in an array or elsewhere."""

    def __getitem__(self, faces: np.ndarray, /) -> np.ndarray: ...


def crop_regions(images: tf.Tensor, landmarks: tf.Tensor, regions: Iterable[Region]) -> dict[str, tf.Tensor]:
    """Crops faces [B, 176, 160, 3] with landmarks [B, 5, 2] to uint8 [B, H, W, C], by region name.

    Crops are rounded to uint8 here, so a model sees the same values from a record as from a photo.
    """
    planes = tf.reshape(tf.transpose(images, [0, 1, 3, 2]), [-1, CANVAS_HEIGHT, 3 * CANVAS_WIDTH])
    planes = tf.cast(planes, tf.float32)
    by_size: dict[object, list[Region]] = {}
    for region in regions:
        by_size.setdefault((region.shape[:2], isinstance(region.centre, str)), []).append(region)
    crops = {}
    for group in by_size.values():
        # A grey region and its colour twin share one window.
        windows = list(dict.fromkeys((region.centre, region.height) for region in group))
        colour = _resample(planes, landmarks, windows, *group[0].shape[:2])
        by_channels = {
            channels: tf.unstack(tf.saturate_cast(tf.round(pixels), tf.uint8), len(windows))
            for channels, pixels in ((3, colour), (1, tf.tensordot(colour, LUMA, 1)[..., None]))
        }
        for region in group:
            crops[region.name] = by_channels[region.shape[2]][windows.index((region.centre, region.height))]
    return crops


def _resample(
    planes: tf.Tensor, landmarks: tf.Tensor, windows: list[_Window], height: int, width: int
) -> tf.Tensor:
    """Shrinks K windows to [K, B, H, W, 3] as two matrix products, so every face can have its own centres."""
    places, heights = zip(*windows, strict=True)
    if isinstance(places[0], str):
        centres = tf.gather(landmarks, [LANDMARKS.index(place) for place in places], axis=1)
    else:
        centres = tf.constant([places])
    steps = np.array(heights, np.float32) / height
    down = _triangle_filter(centres[..., 1], steps, height, CANVAS_HEIGHT)
    across = _triangle_filter(centres[..., 0], steps, width, CANVAS_WIDTH)
    rows = tf.matmul(tf.reshape(down, [-1, len(windows) * height, CANVAS_HEIGHT]), planes)
    crops = tf.matmul(
        tf.reshape(rows, [-1, len(windows), height * 3, CANVAS_WIDTH]), across, transpose_b=True
    )
    return tf.transpose(tf.reshape(crops, [-1, len(windows), height, 3, width]), [1, 0, 2, 4, 3])


def _triangle_filter(centres: tf.Tensor, steps: np.ndarray, samples: int, length: int) -> tf.Tensor:
    """Antialiasing weights [B, K, samples, length]. Samples beyond the canvas repeat its edge."""
    offsets = steps[:, None] * (np.arange(samples, dtype=np.float32) - (samples - 1) / 2)
    positions = tf.clip_by_value(centres[..., None] + offsets, 0.5, length - 0.5)
    distances = tf.abs(positions[..., None] - (np.arange(length, dtype=np.float32) + 0.5))
    weights = tf.nn.relu(np.maximum(steps, 1)[:, None, None] - distances)
    return weights / tf.reduce_sum(weights, axis=-1, keepdims=True)
