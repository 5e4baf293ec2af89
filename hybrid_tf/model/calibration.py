"""What a model's scores of people set aside say about its probabilities and its thresholds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hybrid_tf.errors import HybridTFError

# With fewer, chance alone would move the rate by over a fifth.
MIN_FALSE_ACCEPTS = 30
# Keeps the odds of a float32 probability finite.
_LEAST = 1e-7


def check_rate(far: float) -> None:
    if not 0 < far < 1:
        raise HybridTFError(f"false-accept rate {far:g}: give a share between 0 and 1, such as 0.01")


def _odds(probabilities: Any) -> Any:
    return (probabilities + _LEAST) / (1 - probabilities + _LEAST)


@dataclass(frozen=True)
class Rescaling:
    """Platt's scaling: the new log-odds are `slope` × the old + `offset`."""

    slope: float
    offset: float

    def __call__(self, probabilities: Any) -> Any:
        """Takes an array or a tensor."""
        return 1 / (1 + math.exp(-self.offset) * _odds(probabilities) ** -self.slope)

    @classmethod
    def fit(cls, probabilities: np.ndarray, same: np.ndarray) -> "Rescaling":
        """By Newton's method, as if half of all pairs matched."""
        counts = np.where(same, np.sum(same), np.sum(~same))
        # Platt's soft targets keep the slope finite where no pair is wrong.
        targets = np.where(same, counts + 1, 1) / (counts + 2)
        inputs, line = np.stack([np.log(_odds(probabilities)), np.ones(len(same))], axis=1), np.zeros(2)
        for _ in range(50):
            fitted = (1 + np.tanh(inputs @ line / 2)) / 2
            curvature = (inputs.T * fitted * (1 - fitted) / counts) @ inputs
            line += np.linalg.lstsq(curvature, inputs.T @ ((targets - fitted) / counts))[0]
        return cls(*map(float, line))


@dataclass(frozen=True)
class Calibration:
    """The `probabilities` of pairs of two different people, among `people` who were set aside for this."""

    people: int
    probabilities: tuple[float, ...]

    @classmethod
    def of(cls, people: int, probabilities: Iterable[float]) -> "Calibration":
        return cls(people, tuple(sorted((float(f"{each:.7g}") for each in probabilities), reverse=True)))

    def at_least_as_strict_as(self, other: "Calibration") -> "Calibration":
        """Has, for every rate, the higher threshold of the two."""
        count = max(len(self.probabilities), len(other.probabilities))
        both = [
            np.sort(x.probabilities)[::-1][np.arange(count) * len(x.probabilities) // count]
            for x in (self, other)
        ]
        return Calibration.of(self.people, np.maximum(*both))

    @property
    def lowest_rate(self) -> float:
        return MIN_FALSE_ACCEPTS / len(self.probabilities)

    def rate_above(self, threshold: float) -> float:
        """The share of the pairs that `threshold` accepts."""
        return float(np.mean(np.array(self.probabilities) > threshold))

    def extrapolated_threshold(self, far: float, ceiling: float) -> float:
        """Below the lowest rate, one a hundredth as high leaves a tenth of the way to the `ceiling`.

        The RBMs saturate, so even a face's probability with itself, the ceiling, stays short of 1.
        """
        placed = self.threshold(max(far, self.lowest_rate))
        return placed + max(ceiling - placed, 0) * (1 - math.sqrt(min(far / self.lowest_rate, 1)))

    def threshold(self, far: float) -> float:
        """The lowest that at most the share `far` of the pairs exceed."""
        pairs = len(self.probabilities)
        check_rate(far)
        accepted = min(math.floor(far * pairs + 1e-9), pairs - 1)
        if accepted < MIN_FALSE_ACCEPTS:
            lowest = math.ceil(round(1e4 * self.lowest_rate, 6)) / 1e4
            raise HybridTFError(
                f"false-accept rate {far:g}: this model's {pairs:,} calibration pairs would hold fewer than "
                f"{MIN_FALSE_ACCEPTS} false accepts, too few to place a threshold; "
                + (f"choose {lowest:g} or more" if lowest < 1 else "leave the rate out")
            )
        return sorted(self.probabilities, reverse=True)[accepted]
