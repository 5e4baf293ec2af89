"""Deciding: which threshold applies, and whether a probability passes it."""

import numbers
from typing import Any

from hybrid_tf.errors import HybridTFError
from hybrid_tf.model.calibration import check_rate
from hybrid_tf.model.info import ModelInfo


def is_same(probability: Any, threshold: Any) -> Any:
    """The one decision. It takes Python floats or float64 tensors, so that every caller rounds alike."""
    return probability > threshold


def threshold_for_pair(info: ModelInfo, far: float | None, threshold: float | None = None) -> float:
    """The threshold for one comparison: the given one, that of a false-accept rate, or the model's own."""
    if threshold is None:
        return info.threshold_at(far)
    if far is not None:
        raise HybridTFError(f"far={far!r} and threshold={threshold!r}: give only one of the two")
    if not (isinstance(threshold, numbers.Real) and 0 <= threshold <= 1):
        raise HybridTFError(f"threshold={threshold!r}: give a probability from 0 to 1, such as 0.9")
    return float(threshold)


def threshold_for_best_of(info: ModelInfo, comparisons: int, single: float, ceiling: float) -> float:
    """The threshold that the best of several impostor pairs passes as rarely as one pair passes `single`.

    `ceiling` is the highest probability that the model gives, which is that of a face with itself.
    """
    calibration = info.calibration
    if calibration and (rate := calibration.rate_above(single)) >= calibration.lowest_rate:
        return max(single, calibration.extrapolated_threshold(rate / comparisons, ceiling))
    # Without a measured rate to divide, the odds must be that many times as high.
    return max(single, ceiling * comparisons * single / (comparisons * single + 1 - single))


def threshold_for_search(info: ModelInfo, faces: int, far: float, ceiling: float) -> float:
    """The threshold that any of `faces` impostors passes in about the share `far` of searches."""
    check_rate(far)
    if info.calibration and info.calibration.lowest_rate < 0.5:
        return max(info.threshold, info.calibration.extrapolated_threshold(far / faces, ceiling))
    # The odds must make up for one chance in `faces`.
    return max(info.threshold, ceiling * faces / (faces + 1))
