"""The eight input modes of a region pair (Figure 5).

A flipped region is that region of the flipped face: the flip of a left eye is the mirrored right eye.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from keras import ops

# (exchange the faces, flip the first, flip the second)
MODES = tuple(itertools.product((False, True), repeat=3))
UNEXCHANGED_MODES = len(MODES) // 2
# For each exchanged mode, the unexchanged one that stacks the same two crops the other way round.
REVERSED_MODES = [MODES.index((False, second, first)) for _, first, second in MODES[UNEXCHANGED_MODES:]]


class Views(NamedTuple):
    """What fills each of a ConvNet's two input slots. Each array is [regions, modes, 2]."""

    face: np.ndarray
    region: np.ndarray
    flipped: np.ndarray


def mode_views(mirrors: Sequence[int]) -> Views:
    """`mirrors[i]` is the number of the region that is region i's mirror."""
    table = [
        [
            [(slot ^ exchange, mirror if flip else region, flip) for slot, flip in enumerate(flips)]
            for exchange, *flips in MODES
        ]
        for region, mirror in enumerate(mirrors)
    ]
    return Views(*np.moveaxis(np.array(table, np.int32), 3, 0))


def input_modes(crops: Sequence[Any], mirrors: Sequence[int], modes: int = len(MODES)) -> Any:
    """Stacks pairs of crops as a ConvNet's inputs [regions × modes × B, H, W, 2C].

    Args:
        crops: For each region that `mirrors` numbers, [2B, H, W, C]: all first faces, then all second.
        modes: How many of the modes to make, from the first.
    """
    _, height, width, channels = crops[0].shape
    face, region, flipped = (part[:, :modes] for part in mode_views(mirrors))
    plain = ops.concatenate(crops)
    views = ops.reshape(
        ops.concatenate([plain, ops.flip(plain, axis=2)]), (4 * len(crops), -1, height * width, channels)
    )
    chosen = ops.take(views, ((flipped * len(crops) + region) * 2 + face).reshape(-1, 2), axis=0)
    return ops.reshape(ops.transpose(chosen, (0, 2, 3, 1, 4)), (-1, height, width, 2 * channels))


def exchanged(features: Any) -> Any:
    """The features [B, R, 8, F] of the same pairs with their faces exchanged, by reordering (section 4.1)."""
    return ops.concatenate([features[:, :, UNEXCHANGED_MODES:], features[:, :, :UNEXCHANGED_MODES]], axis=2)
