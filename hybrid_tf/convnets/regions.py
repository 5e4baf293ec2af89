"""Cropping regions from aligned faces, on any Keras back end."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from keras import ops

from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH, LANDMARKS, LUMA, Region
from hybrid_tf.layers.products import times


def crop_regions(images: Any, landmarks: Any, regions: Iterable[Region]) -> dict[str, Any]:
    """Crops faces [B, 176, 160, 3] with landmarks [B, 5, 2] to uint8 [B, H, W, C], by region name.

    Crops are rounded to uint8 here, so a model sees the same values from a record as from a photo.
    """
    colour, landmarks = ops.cast(images, "float32"), ops.cast(landmarks, "float32")
    groups: dict[object, list[Region]] = {}
    for region in regions:
        groups.setdefault((region.shape, isinstance(region.centre, str)), []).append(region)
    # Each row of a face holds its channels side by side.
    planes = {
        1: ops.reshape(times(colour, np.array(LUMA, np.float32)[:, None]), [-1, CANVAS_HEIGHT, CANVAS_WIDTH]),
        3: ops.reshape(ops.transpose(colour, [0, 1, 3, 2]), [-1, CANVAS_HEIGHT, 3 * CANVAS_WIDTH]),
    }
    crops: dict[str, Any] = {}
    for group in groups.values():
        pixels = ops.cast(ops.round(_resample(planes[group[0].shape[2]], landmarks, group)), "uint8")
        crops.update(zip((region.name for region in group), ops.unstack(pixels, len(group)), strict=True))
    return crops


def _resample(planes: Any, landmarks: Any, regions: list[Region]) -> Any:
    """Shrinks K regions to [K, B, H, W, C] as two matrix products, so every face can have its own centres."""
    places, (height, width, channels), count = [x.centre for x in regions], regions[0].shape, len(regions)
    if isinstance(places[0], str):
        centres = ops.take(landmarks, np.array([LANDMARKS.index(str(place)) for place in places]), axis=1)
    else:
        centres = np.array([places], np.float32)
    steps = np.array([region.height for region in regions], np.float32) / height
    down = _triangle_filter(centres[..., 1], steps, height, CANVAS_HEIGHT)
    across = _triangle_filter(centres[..., 0], steps, width, CANVAS_WIDTH)

    rows = ops.matmul(ops.reshape(down, [-1, count * height, CANVAS_HEIGHT]), planes)
    crops = ops.matmul(
        ops.reshape(rows, [-1, count, height * channels, CANVAS_WIDTH]), ops.transpose(across, (0, 1, 3, 2))
    )
    return ops.transpose(ops.reshape(crops, [-1, count, height, channels, width]), [1, 0, 2, 4, 3])


def _triangle_filter(centres: Any, steps: np.ndarray, samples: int, length: int) -> Any:
    """Antialiasing weights [B, K, samples, length]. Samples beyond the canvas repeat its edge."""
    # A fixed region's are worked out here. TFLite's converter folds them to NaN, and every crop to black.
    xp = np if isinstance(centres, np.ndarray) else ops
    offsets = steps[:, None] * (np.arange(samples, dtype=np.float32) - (samples - 1) / 2)
    positions = xp.clip(centres[..., None] + offsets, 0.5, length - 0.5)
    distances = xp.abs(positions[..., None] - (np.arange(length, dtype=np.float32) + 0.5))
    weights = xp.maximum(np.maximum(steps, 1)[:, None, None] - distances, 0)
    return weights / xp.sum(weights, axis=-1, keepdims=True)
