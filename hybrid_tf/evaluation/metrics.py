"""Figures from labelled scores. A probability of NaN marks a pair that failed; it always counts as wrong."""

import math

import numpy as np

from hybrid_tf.people.sampling import random_stream
from hybrid_tf.presets.calibration import MIN_FALSE_ACCEPTS

_RESAMPLES = 1_000


def standard_error(correct: np.ndarray, folds: np.ndarray) -> float:
    """Of the accuracy: over folds where there are several, as LFW defines it, and otherwise binomial."""
    by_fold = [correct[folds == fold].mean() for fold in np.unique(folds)]
    if len(by_fold) > 1:
        return float(np.std(by_fold, ddof=1) / math.sqrt(len(by_fold)))
    return float(np.std(correct) / math.sqrt(len(correct)))


class Roc:
    """The rates of false and true accepts at every threshold, from the strictest. It needs both kinds."""

    def __init__(self, labels: np.ndarray, probabilities: np.ndarray) -> None:
        scores = np.where(np.isnan(probabilities), np.where(labels, -np.inf, np.inf), probabilities)
        self._positives, self._negatives = np.sort(scores[labels]), np.sort(scores[~labels])
        thresholds = np.unique(scores)[::-1]
        self.false_accepts, self.true_accepts = (
            np.append(0, 1 - np.searchsorted(kind, thresholds) / len(kind))
            for kind in (self._negatives, self._positives)
        )

    @classmethod
    def of(cls, labels: np.ndarray, probabilities: np.ndarray) -> "Roc | None":
        return cls(labels, probabilities) if 0 < labels.sum() < len(labels) else None

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.true_accepts, self.false_accepts))

    @property
    def equal_error_rate(self) -> float:
        return float(np.interp(0, self.false_accepts + self.true_accepts - 1, self.false_accepts))

    def true_accepts_at(self, far: float) -> tuple[float, float, float] | None:
        """The rate and its 95% interval when pairs are resampled. None where too few are false accepts."""
        allowed, rng = math.floor(far * len(self._negatives) + 1e-9), random_stream(0, "true accepts")
        if allowed < MIN_FALSE_ACCEPTS:
            return None

        def rate(positives: np.ndarray, negatives: np.ndarray) -> float:
            return float(np.mean(positives > np.partition(negatives, -allowed - 1)[-allowed - 1]))

        kinds = self._positives, self._negatives
        rates = [rate(*(rng.choice(kind, len(kind)) for kind in kinds)) for _ in range(_RESAMPLES)]
        low, high = np.quantile(rates, [0.025, 0.975])
        return rate(*kinds), float(low), float(high)

    def points(self, most: int) -> list[tuple[float, float]]:
        """For a plot: densest among the rarest false accepts."""
        rows = np.unique(np.geomspace(1, len(self.false_accepts), most).round().astype(int)) - 1
        return list(zip(self.false_accepts[rows].tolist(), self.true_accepts[rows].tolist(), strict=True))
