"""Cropping regions from aligned faces, on any Keras back end."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from keras import ops

from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH, LANDMARKS, LUMA, Region
from hybrid_tf.layers.products import times

# A region's centre and height on the canvas.
_Window = tuple[tuple[float, float] | str, float]


def crop_regions(images: Any, landmarks: Any, regions: Iterable[Region]) -> dict[str, Any]:
    """Crops faces [B, 176, 160, 3] with landmarks [B, 5, 2] to uint8 [B, H, W, C], by region name.

    Crops are rounded to uint8 here, so a model sees the same values from a record as from a photo.
    """
    planes = ops.reshape(ops.transpose(images, [0, 1, 3, 2]), [-1, CANVAS_HEIGHT, 3 * CANVAS_WIDTH])
    planes, landmarks = ops.cast(planes, "float32"), ops.cast(landmarks, "float32")
    by_size: dict[object, list[Region]] = {}
    for region in regions:
        by_size.setdefault((region.shape[:2], isinstance(region.centre, str)), []).append(region)
    crops = {}
    for group in by_size.values():
        # A grey region and its colour twin share one window.
        windows = list(dict.fromkeys((region.centre, region.height) for region in group))
        colour = _resample(planes, landmarks, windows, *group[0].shape[:2])
        by_channels = {
            channels: ops.unstack(ops.cast(ops.clip(ops.round(pixels), 0, 255), "uint8"), len(windows))
            for channels, pixels in (
                (3, colour),
                (
                    1,
                    ops.reshape(
                        times(ops.reshape(colour, (-1, 3)), np.array(LUMA, np.float32)[:, None]),
                        (len(windows), -1, *group[0].shape[:2], 1),
                    ),
                ),
            )
        }
        for region in group:
            crops[region.name] = by_channels[region.shape[2]][windows.index((region.centre, region.height))]
    return crops


def _resample(planes: Any, landmarks: Any, windows: list[_Window], height: int, width: int) -> Any:
    """Shrinks K windows to [K, B, H, W, 3] as two matrix products, so every face can have its own centres."""
    places, heights = zip(*windows, strict=True)
    if isinstance(places[0], str):
        centres = ops.take(landmarks, np.array([LANDMARKS.index(place) for place in places]), axis=1)
    else:
        centres = ops.convert_to_tensor([places], "float32")
    steps = np.array(heights, np.float32) / height
    down = _triangle_filter(centres[..., 1], steps, height, CANVAS_HEIGHT)
    across = _triangle_filter(centres[..., 0], steps, width, CANVAS_WIDTH)
    rows = ops.matmul(ops.reshape(down, [-1, len(windows) * height, CANVAS_HEIGHT]), planes)
    crops = ops.matmul(
        ops.reshape(rows, [-1, len(windows), height * 3, CANVAS_WIDTH]), ops.transpose(across, (0, 1, 3, 2))
    )
    return ops.transpose(ops.reshape(crops, [-1, len(windows), height, 3, width]), [1, 0, 2, 4, 3])


def _triangle_filter(centres: Any, steps: np.ndarray, samples: int, length: int) -> Any:
    """Antialiasing weights [B, K, samples, length]. Samples beyond the canvas repeat its edge."""
    offsets = steps[:, None] * (np.arange(samples, dtype=np.float32) - (samples - 1) / 2)
    positions = ops.clip(centres[..., None] + offsets, 0.5, length - 0.5)
    distances = ops.abs(positions[..., None] - (np.arange(length, dtype=np.float32) + 0.5))
    weights = ops.relu(np.maximum(steps, 1)[:, None, None] - distances)
    return weights / ops.sum(weights, axis=-1, keepdims=True)
