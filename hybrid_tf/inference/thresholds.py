"""Deciding: which threshold applies, and whether a probability passes it."""

import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

from hybrid_tf.errors import HybridTFError
from hybrid_tf.model.calibration import advice_on_rates, check_rate
from hybrid_tf.model.info import ModelInfo

# The share of unknown faces that are matched, where the user gives none.
IDENTIFY_FAR, SEARCH_FAR = 0.01, 0.05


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


class SearchThreshold(NamedTuple):
    """`caveat` is what the user must be told where the value is not a measured one."""

    value: float
    caveat: str | None = None


def threshold_for_search(
    info: ModelInfo, count: int, kind: str, far: float | None, default: float, ceiling: Callable[[], float]
) -> SearchThreshold:
    """The threshold at which an unknown face matches any of `count` others in the share `far` of searches.

    A `far` that the calibration cannot support is refused. The `default` is then estimated, with a caveat.

    Args:
        kind: What the others are, in the plural.
        ceiling: Gives the highest probability that the model gives.
    """
    check_rate(rate := default if far is None else far)
    count, calibration = max(count, 1), info.calibration
    if calibration and calibration.supports(rate / count):
        return SearchThreshold(max(info.threshold, calibration.threshold(rate / count)))
    if far is not None:
        if not calibration:
            info.threshold_at(far)  # Refuses any rate.
        assert calibration
        raise HybridTFError(
            f"false-accept rate {far:g}: this model's {calibration.pairs:,} calibration pairs are too few to "
            f"hold it among {count:,} {kind}; {advice_on_rates(count * calibration.lowest_rate)}"
        )
    if calibration and calibration.lowest_rate < 0.5:
        return SearchThreshold(
            max(info.threshold, calibration.extrapolated_threshold(rate / count, ceiling())),
            f"The threshold is extrapolated: this model's calibration holds a rate of {rate:g} among at most "
            f"{int(rate / calibration.lowest_rate):,} {kind}. Strangers may be matched more often.",
        )
    return SearchThreshold(
        # The odds must make up for one chance in `count`.
        max(info.threshold, ceiling() * count / (count + 1)),
        "The threshold is a cautious rule, as this model has no calibration; run hybrid-tf calibrate.",
    )
