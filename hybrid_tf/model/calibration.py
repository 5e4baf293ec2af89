"""Thresholds for a chosen false-accept rate, from a model's scores of strangers."""

import math
from dataclasses import dataclass

from hybrid_tf.errors import HybridTFError

# With fewer, chance alone would move the rate by over a fifth.
_FEWEST_FALSE_ACCEPTS = 30


@dataclass(frozen=True)
class Calibration:
    """The `probabilities` of pairs of two different people, among `people` who were set aside for this."""

    people: int
    probabilities: tuple[float, ...]

    def threshold(self, far: float) -> float:
        """The lowest that at most the share `far` of the pairs exceed."""
        pairs = len(self.probabilities)
        if not 0 < far < 1:
            raise HybridTFError(f"false-accept rate {far:g}: give a share between 0 and 1, such as 0.01")
        accepted = min(math.floor(far * pairs + 1e-9), pairs - 1)
        if accepted < _FEWEST_FALSE_ACCEPTS:
            lowest = math.ceil(1e4 * _FEWEST_FALSE_ACCEPTS / pairs) / 1e4
            raise HybridTFError(
                f"false-accept rate {far:g}: this model's {pairs:,} calibration pairs would hold fewer than "
                f"{_FEWEST_FALSE_ACCEPTS} false accepts, too few to place a threshold; "
                + (f"choose {lowest:g} or more" if lowest < 1 else "leave the rate out")
            )
        return sorted(self.probabilities, reverse=True)[accepted]
