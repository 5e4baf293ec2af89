"""What a model's scores of people set aside say about its probabilities and its thresholds."""

import math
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


def log_odds(probabilities: Any) -> Any:
    return np.log(_odds(probabilities))


@dataclass(frozen=True)
class Rescaling:
    """Platt's scaling: the new log-odds are `slope` × the old + `offset`."""

    slope: float
    offset: float

    def __call__(self, probabilities: Any) -> Any:
        """Takes an array or a tensor."""
        return 1 / (1 + math.exp(-self.offset) * _odds(probabilities) ** -self.slope)

    @property
    def inverse(self) -> "Rescaling":
        return Rescaling(1 / self.slope, -self.offset / self.slope)

    @classmethod
    def fit(cls, probabilities: np.ndarray, same: np.ndarray) -> "Rescaling":
        """As if half of all pairs matched."""
        from sklearn.linear_model import LogisticRegression  # Slow to import, and only in an extra.

        counts = np.where(same, np.sum(same), np.sum(~same))
        # Platt's soft targets keep the slope finite where no pair is wrong.
        targets = np.where(same, counts + 1, 1) / (counts + 2)
        inputs, labels = np.tile(log_odds(probabilities.astype(float)), 2), np.repeat([1, 0], len(same))
        weights = np.concatenate([targets, 1 - targets]) / np.tile(counts, 2)
        line = LogisticRegression(C=np.inf, tol=1e-9).fit(inputs[:, None], labels, weights)
        return cls(line.coef_.item(), line.intercept_.item())


@dataclass(frozen=True)
class Calibration:
    """How impostor pairs scored, among `people` who were set aside for this.

    At most `ranks[i]` of the pairs have more than `probabilities[i]`. The ranks rise from 0, at first by one
    and then by a hundredth, so that millions of pairs take a short table.
    """

    people: int
    ranks: tuple[int, ...]
    probabilities: tuple[float, ...]

    @classmethod
    def of(cls, people: int, probabilities: np.ndarray, weights: np.ndarray | None = None) -> "Calibration":
        """A probability may stand for several pairs, which its weight counts."""
        order = np.argsort(-probabilities)
        counts = np.cumsum(np.ones(len(order)) if weights is None else weights[order])
        ranks = _ranks(round(counts[-1]))
        return cls._rounded(people, ranks, probabilities[order[np.searchsorted(counts, ranks, "right")]])

    @classmethod
    def _rounded(cls, people: int, ranks: np.ndarray, probabilities: np.ndarray) -> "Calibration":
        # Upwards, so that no further pair exceeds one.
        return cls(
            people, tuple(ranks.tolist()), tuple((np.ceil(1e8 * probabilities.astype(float)) / 1e8).tolist())
        )

    def at_least_as_strict_as(self, other: "Calibration", pairs: int) -> "Calibration":
        """Has the higher threshold of the two, for every rate that so many `pairs` can place."""
        ranks = _ranks(pairs)
        both = (each._at_ranks(ranks * each.pairs // pairs) for each in (self, other))
        return self._rounded(self.people, ranks, np.maximum(*both))

    def moved(self, old: Rescaling | None, new: Rescaling | None) -> "Calibration":
        """That of the same weights, once their probabilities have the `new` rescaling and not the `old`."""
        if old == new:
            return self
        probabilities = np.array(self.probabilities)
        for step in filter(None, (old and old.inverse, new)):
            probabilities = step(probabilities)
        return self._rounded(self.people, np.array(self.ranks), probabilities)

    def _at_ranks(self, ranks: Any) -> Any:
        return np.array(self.probabilities)[np.searchsorted(self.ranks, ranks, "right") - 1]

    @property
    def pairs(self) -> int:
        return self.ranks[-1] + 1

    @property
    def lowest_rate(self) -> float:
        return MIN_FALSE_ACCEPTS / self.pairs

    def supports(self, far: float) -> bool:
        return self._accepted(far) >= MIN_FALSE_ACCEPTS

    def _accepted(self, far: float) -> int:
        return min(math.floor(far * self.pairs + 1e-9), self.pairs - 1)

    def rate_above(self, threshold: float) -> float:
        """The share of the pairs that `threshold` accepts."""
        return (*self.ranks, self.pairs)[sum(each > threshold for each in self.probabilities)] / self.pairs

    def extrapolated_threshold(self, far: float, ceiling: float) -> float:
        """The threshold for any rate. The `ceiling` is the highest probability that the model gives.

        Below the lowest rate, the gap to the ceiling shrinks as the square root of the rate.
        """
        placed = self.threshold(max(far, self.lowest_rate))
        return placed + max(ceiling - placed, 0) * (1 - math.sqrt(min(far / self.lowest_rate, 1)))

    def threshold(self, far: float) -> float:
        """The lowest that at most the share `far` of the pairs exceed."""
        check_rate(far)
        if not self.supports(far):
            raise HybridTFError(
                f"false-accept rate {far:g}: this model's {self.pairs:,} calibration pairs would hold fewer "
                f"than {MIN_FALSE_ACCEPTS} false accepts, too few to place a threshold; "
                + advice_on_rates(self.lowest_rate)
            )
        return self.estimated_threshold(far)

    def estimated_threshold(self, far: float) -> float:
        """As `threshold`, however few pairs exceed it."""
        return float(self._at_ranks(self._accepted(far)))


def advice_on_rates(lowest: float) -> str:
    unit = 10 ** (math.floor(math.log10(lowest)) - 1)
    rounded_up = math.ceil(round(lowest / unit, 6)) * unit
    return f"choose {rounded_up:.8f}".rstrip("0") + " or more" if rounded_up < 1 else "leave the rate out"


def _ranks(pairs: int) -> np.ndarray:
    rising = np.floor(1.01 ** np.arange(math.log(pairs, 1.01))).astype(int)
    return np.unique(np.concatenate([[0, pairs - 1], rising]))
