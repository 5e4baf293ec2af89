"""The eight input modes of a region pair (Figure 5).

A flipped region is that region of the flipped face: the flip of a left eye is the mirrored right eye.
"""

import itertools
from collections.abc import Mapping
from typing import Any

from keras import ops

from hybrid_tf.faces.geometry import Region

# (exchange the faces, flip the first, flip the second)
MODES = tuple(itertools.product((False, True), repeat=3))


def input_modes(a: Mapping[str, Any], b: Mapping[str, Any], region: Region) -> Any:
    """Stacks two faces' crops [B, H, W, C], given by region name, into [8 × B, H, W, 2C], mode by mode."""
    views = [(face[region.name], ops.flip(face[region.mirror], axis=2)) for face in (a, b)]
    first = ops.concatenate([views[exchange][flip] for exchange, flip, _ in MODES], axis=0)
    second = ops.concatenate([views[not exchange][flip] for exchange, _, flip in MODES], axis=0)
    return ops.concatenate([first, second], axis=3)


def exchanged(features: Any) -> Any:
    """The features [B, R, 8, F] of the same pairs with their faces exchanged, by reordering (section 4.1)."""
    return ops.concatenate([features[:, :, 4:], features[:, :, :4]], axis=2)
