"""How bright and how sharp each place of a face is. The descriptors ignore both; a condition seldom does."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from keras import ops

from hybrid_tf.faces.geometry import LUMA, Region
from hybrid_tf.layers.products import times
from hybrid_tf.model.descriptors import described, middle_regions

# In grey levels. They keep the logarithms of a black or a blank crop finite.
_DARKEST, _FLATTEST = 8.0, 0.2
# In standard deviations: where a statistic becomes unusual, and how much further it can count.
_USUAL, _MAX_EXCESS = 1.5, 3.0
# Wider, so that dark skin in good light is not taken for a dark photo.
_USUAL_EXPOSURE = 3.0
# Few training pairs have more, so beyond it the RBMs would only guess.
_MAX_STANDING_OUT = 0.6


def pixel_statistics(crops: Mapping[str, Any], regions: Sequence[Region]) -> Any:
    """In logarithms [B, 2 × P + 1]: each place's brightness beside the others', its edges, and the exposure.

    Left and right are averaged, so a flip changes nothing.
    """
    middle = [described(regions)[number] for number in middle_regions(regions)]
    sides = {name: _of_crops(crops[name]) for region in middle for name in {region.name, region.mirror}}
    places = ops.stack([(sides[region.name] + sides[region.mirror]) / 2 for region in middle], axis=2)
    brightness, edges = ops.unstack(places)
    exposure = ops.mean(brightness, axis=1, keepdims=True)
    return ops.concatenate([brightness - exposure, edges, exposure], axis=1)


def _of_crops(crops: Any) -> Any:
    """[2, B]"""
    grey = times(ops.cast(crops, "float32"), np.array(LUMA, np.float32)[:, None])[..., 0]
    down, across = grey.shape[1] // 3, grey.shape[2] // 4
    centre = ops.mean(grey[:, down:-down, across:-across], axis=(1, 2))
    steps = sum(ops.mean(ops.abs(ops.diff(grey, axis=axis)), axis=(1, 2)) for axis in (1, 2))
    edges = (steps + _FLATTEST) / (ops.mean(grey, axis=(1, 2)) + _DARKEST)
    return ops.log(ops.stack([centre + _DARKEST, edges]))


def shared_excess(a: Any, b: Any) -> Any:
    """[B, 3]: how much stands out in both faces at the same places, how much is flat, and how dark both are.

    It takes their standardised statistics. What stands out is too bright, too dark or too sharp. Those make
    one signal, so that what the RBMs learn of one holds for the others.
    """
    both = ops.stack([ops.minimum(a, b), -ops.maximum(a, b)], axis=1)
    excess = ops.reshape(ops.clip(both[:, :, :-1] - _USUAL, 0.0, _MAX_EXCESS), (-1, 4, a.shape[1] // 2))
    bright, sharp, dark, flat = ops.unstack(ops.mean(excess, axis=2), axis=1)
    underexposed = ops.clip(both[:, 1, -1] - _USUAL_EXPOSURE, 0.0, _MAX_EXCESS)
    return ops.stack([ops.minimum(bright + dark + sharp, _MAX_STANDING_OUT), flat, underexposed], axis=1)
