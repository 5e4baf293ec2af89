"""Deciding: which threshold applies, and whether a probability passes it."""

import numbers
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from hybrid_tf.errors import HybridTFError
from hybrid_tf.presets.calibration import advice_on_rates, check_rate
from hybrid_tf.verdict import EVEN_ODDS, POOR_QUALITY, Face, Verdict

if TYPE_CHECKING:
    from hybrid_tf.presets.info import ModelInfo


class Crowd(NamedTuple):
    """Many others, among whom one face is looked for.

    Attributes:
        noun: What they are, in the plural.
        default_far: The share of unknown faces that are matched, where the user gives none.
        look_alikes: How many of them an unknown face is taken to resemble.
    """

    noun: str
    default_far: float
    look_alikes: int


# A gallery learns from its own people where more of them are alike. A folder has no labels to learn from.
GALLERY, FOLDER = Crowd("people", 0.01, 4), Crowd("faces", 0.05, 100)
# Sets of faces must pass on average, which strangers do far more rarely than one pair does.
ALBUM = Crowd("faces", 0.1, 10)


def is_same(probability: Any, threshold: Any) -> Any:
    """The one decision. It takes Python floats or float64 tensors, so that every caller rounds alike."""
    return probability > threshold


def is_doubtful(probability: Any, lower_quality: Any) -> Any:
    """Whether a pair that is not "same" is "unsure". It takes what `is_same` takes."""
    return (probability > EVEN_ODDS) | (lower_quality < POOR_QUALITY)


def verdict_on(probability: float, threshold: float, faces: Sequence[Face]) -> Verdict:
    if is_same(probability, threshold):
        return "same"
    return "unsure" if is_doubtful(probability, min(face.quality for face in faces)) else "different"


def check_choice_of_threshold(far: float | None, threshold: float | None) -> None:
    if far is not None and threshold is not None:
        raise HybridTFError(f"far={far!r} and threshold={threshold!r}: give only one of the two")
    if far is not None:
        check_rate(far)
    if not (threshold is None or (isinstance(threshold, numbers.Real) and 0 <= threshold <= 1)):
        raise HybridTFError(f"threshold={threshold!r}: give a probability from 0 to 1, such as 0.9")


def threshold_for_pair(info: "ModelInfo", far: float | None, threshold: float | None = None) -> float:
    """The threshold for one comparison: the given one, that of a false-accept rate, or the model's own."""
    check_choice_of_threshold(far, threshold)
    return info.threshold_at(far) if threshold is None else float(threshold)


def threshold_for_best_of(info: "ModelInfo", comparisons: int, single: float, ceiling: float) -> float:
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
    info: "ModelInfo", count: int, crowd: Crowd, far: float | None, ceiling: Callable[[], float]
) -> SearchThreshold:
    """The threshold at which an unknown face matches any of `count` others in the share `far` of searches.

    A `far` that the calibration cannot support is refused. The crowd's own is then estimated, with a caveat.

    Args:
        ceiling: Gives the highest probability that the model gives.
    """
    check_rate(rate := crowd.default_far if far is None else far)
    count, calibration, random = max(count, 1), info.calibration, info.among_random_strangers
    if far is not None and not calibration:
        info.threshold_at(far)  # Refuses any rate.
    if far is not None and calibration and not calibration.supports(rate / count):
        raise HybridTFError(
            f"false-accept rate {far:g}: this model's {calibration.pairs:,} calibration pairs are too few to "
            f"hold it among {count:,} {crowd.noun}; {advice_on_rates(count * calibration.lowest_rate)}"
        )
    if not (calibration and random and (calibration.supports(rate / count) or calibration.lowest_rate < 0.5)):
        return SearchThreshold(
            # The odds must make up for one chance in `count`.
            max(info.threshold, ceiling() * count / (count + 1)),
            "The threshold is a cautious rule, as this model has no calibration; run hybrid-tf calibrate.",
        )
    highest, caveat = 1.0, None
    if not calibration.supports(rate / count):
        highest = ceiling()
        limit = f"is too small for a rate of {rate:g}"
        if most := int(rate / calibration.lowest_rate):
            limit = f"holds a rate of {rate:g} among at most {most:,} {crowd.noun}"
        caveat = (
            f"The threshold is extrapolated: this model's calibration {limit}. "
            "Strangers may be matched more often."
        )
    among_look_alikes = calibration.extrapolated_threshold(rate / min(count, crowd.look_alikes), highest)
    among_all = random.extrapolated_threshold(rate / count, highest)
    return SearchThreshold(max(info.threshold, among_look_alikes, among_all), caveat)
