"""Figures from labelled scores. A probability of NaN marks a pair that failed; it always counts as wrong."""

import math

import numpy as np


def standard_error(correct: np.ndarray, folds: np.ndarray) -> float:
    """Of the accuracy: over folds where there are several, as LFW defines it, and otherwise binomial."""
    by_fold = [correct[folds == fold].mean() for fold in np.unique(folds)]
    if len(by_fold) > 1:
        return float(np.std(by_fold, ddof=1) / math.sqrt(len(by_fold)))
    return float(np.std(correct) / math.sqrt(len(correct)))


def area_under_roc(labels: np.ndarray, probabilities: np.ndarray) -> float | None:
    """The chance that a positive pair outscores a negative one. None without pairs of both kinds."""
    scores = np.where(np.isnan(probabilities), np.where(labels, -np.inf, np.inf), probabilities)
    positives, negatives = scores[labels], np.sort(scores[~labels])
    if not len(positives) or not len(negatives):
        return None
    beaten = (
        np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    ) / 2
    return float(beaten.mean() / len(negatives))
