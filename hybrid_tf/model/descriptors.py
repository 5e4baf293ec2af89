"""Fixed descriptors of a face, from which the identity signal's embedding is made.

They say how much gradient points in each of eight directions, and what colour there is, in each cell of a
grid over every colour region.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from keras import ops

from hybrid_tf.faces.geometry import CANVAS_WIDTH, LANDMARKS, LUMA, Region
from hybrid_tf.layers.products import times

# A direction counts only where it has more than this share of the strongest one.
_RIVALRY = 0.7
_CELL, _CELL_STRIDE = 5, 4
# Of log red, green and blue: brightness, and two stressed differences.
_OPPONENTS = np.array([[1 / 3, 3, 0], [1 / 3, -3, -3], [1 / 3, 0, 3]], np.float32)
_DARKEST = 16.0
_COLOUR_WEIGHT = 0.3
# What each channel of a cell becomes when the face is flipped.
_FLIPPED_CHANNELS = np.array([4, 3, 2, 1, 0, 7, 6, 5, 8, 9, 10], np.int32)
# How far, in pixels, the nose of a typical face lies from the middle.
_TYPICAL_TURN = 6.0
# The side of a fully turned face that the camera sees counts 1 + this, and the far side 1 - this.
_NEAR_SIDE_BONUS = 0.5


def describe(crops: Mapping[str, Any], landmarks: Any, regions: Sequence[Region]) -> Any:
    """The joined descriptors [B, K] of each colour region, or left and right pair. A flip changes none."""
    # A nose that points right shows more of the left side.
    turn = (landmarks[:, LANDMARKS.index("nose"), 0] - CANVAS_WIDTH / 2) / _TYPICAL_TURN
    bonus = ops.reshape(_NEAR_SIDE_BONUS * ops.tanh(turn), (-1, 1, 1, 1))
    colour = sorted((region for region in regions if region.shape[2] == 3), key=lambda region: region.shape)
    cells: dict[str, Any] = {}
    for _, group in itertools.groupby(colour, lambda region: region.shape):
        names = [region.name for region in group]
        together = _cells(ops.concatenate([crops[name] for name in names], axis=0))
        cells.update(zip(names, ops.split(together, len(names)), strict=True))
    descriptors = []
    for region in described(regions):
        flipped = ops.take(ops.flip(cells[region.mirror], axis=2), _FLIPPED_CHANNELS, axis=3)
        both = ((1 + bonus) * cells[region.name] + (1 - bonus) * flipped)[:, :, : _grid(region)[1]]
        descriptors.append(ops.reshape(both, (-1, _descriptor_size(region))))
    return ops.concatenate(descriptors, axis=1)


def descriptor_sizes(regions: Sequence[Region]) -> list[int]:
    return [_descriptor_size(region) for region in described(regions)]


def by_place(regions: Sequence[Region]) -> list[list[int]]:
    """For each place, or left and right pair, the numbers of its descriptors from the smallest scale up."""
    places: dict[str, list[int]] = {}
    for number, region in sorted(enumerate(described(regions)), key=lambda each: each[1].height):
        places.setdefault(region.place, []).append(number)
    return sorted(places.values())


def middle_regions(regions: Sequence[Region]) -> list[int]:
    """For each place, the number of the descriptor of its middle scale."""
    return [numbers[len(numbers) // 2] for numbers in by_place(regions)]


def described(regions: Sequence[Region]) -> list[Region]:
    """The region of each descriptor. A left one stands for its pair."""
    return [region for region in regions if region.shape[2] == 3 and region.name <= region.mirror]


def _grid(region: Region) -> tuple[int, int]:
    """The rows and columns of cells that are kept. A region that is its own mirror needs only its left."""
    rows, columns = ((side - 2 - _CELL) // _CELL_STRIDE + 1 for side in region.shape[:2])
    return rows, (columns + 1) // 2 if region.name == region.mirror else columns


def _descriptor_size(region: Region) -> int:
    rows, columns = _grid(region)
    return rows * columns * len(_FLIPPED_CHANNELS)


def _cells(crops: Any) -> Any:
    """From colour crops [B, H, W, 3] to cells [B, rows, columns, 11]."""
    pixels = ops.transpose(ops.cast(crops, "float32"), (0, 3, 1, 2))
    grey = sum(share * plane for share, plane in zip(LUMA, ops.unstack(pixels, axis=1), strict=True))
    height, width = pixels.shape[2:]
    (smooth_y, slope_y), (smooth_x, slope_x) = _sobel(height), _sobel(width)
    across = ops.matmul(smooth_y, times(grey, slope_x.T))
    down = ops.matmul(slope_y, times(grey, smooth_x.T))
    half = [across, (across + down) * 0.5**0.5, down, (down - across) * 0.5**0.5]
    strongest = ops.maximum(
        ops.maximum(ops.abs(half[0]), ops.abs(half[1])), ops.maximum(ops.abs(half[2]), ops.abs(half[3]))
    )
    slopes = ops.stack([*half, *(-slope for slope in half)], axis=1)
    gradients = ops.sqrt(_pooled(ops.relu(slopes - _RIVALRY * strongest[:, None])))

    colours = _pooled(ops.log(pixels[:, :, 1:-1, 1:-1] + _DARKEST))
    colours = times(colours - ops.mean(colours, axis=(1, 2), keepdims=True), _OPPONENTS)
    return ops.concatenate([unit_length(gradients), _COLOUR_WEIGHT * unit_length(colours)], axis=3)


def _sobel(length: int) -> tuple[np.ndarray, np.ndarray]:
    """The two halves of Sobel's filter as matrices [length - 2, length]."""
    before, here, after = (np.eye(length - 2, length, shift, np.float32) for shift in range(3))
    return (before + 2 * here + after) / 4, (after - before) / 2


def _pooled(planes: Any) -> Any:
    """The cells' means [B, rows, columns, C] of planes [B, C, H, W]."""
    down, across = map(_cell_means, planes.shape[2:])
    return ops.transpose(ops.matmul(down, times(planes, across.T)), (0, 2, 3, 1))


def _cell_means(length: int) -> np.ndarray:
    """Row i averages the pixels of cell i."""
    shifts = [np.eye(length - _CELL + 1, length, shift, np.float32) for shift in range(_CELL)]
    return np.mean(shifts, axis=0)[::_CELL_STRIDE]


def unit_length(values: Any) -> Any:
    axes = tuple(range(1, len(values.shape)))
    return values * ops.rsqrt(ops.sum(ops.square(values), axis=axes, keepdims=True) + 1e-4)
