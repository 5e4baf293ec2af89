"""Accuracies from the columns of per-pair scores."""

from collections.abc import Mapping

import numpy as np

from hybrid_tf.evaluation.metrics import standard_error

STEPS = {
    "convnet": "one ConvNet (mean)",
    "rbm": "one RBM (mean)",
    "fine_tuned": "one fine-tuned RBM (mean)",
    "probability": "all averaged: the model",
    "paper_architecture": "the model without the identity signal",
}
# These columns hold the share of the networks that say "same". The others hold a probability.
_SHARES = ("convnet", "rbm", "fine_tuned")


def correctness(scores: Mapping[str, np.ndarray], column: str) -> np.ndarray:
    """For each pair, the share of a step's verdicts that are right, at a fixed 0.5."""
    said_same = scores[column] if column in _SHARES else (scores[column] > 0.5).astype(float)
    return np.where(scores["label"] == 1, said_same, 1 - said_same)


def accuracy_table(scores: Mapping[str, np.ndarray], paper: Mapping[str, str] | None = None) -> str:
    """As Markdown, beside the `paper`'s figures. The standard error is over folds where there are several."""
    folds = scores.get("fold", np.zeros_like(scores["label"]))
    rows = [[f"on {len(folds):,} pairs, {int(scores['failed'].sum())} failed", "accuracy, %", "the paper"]]
    for column, title in STEPS.items():
        if column not in scores:
            continue  # The model has no ConvNets of the paper's kind.
        if column == "paper_architecture" and np.array_equal(scores[column], scores["probability"]):
            continue  # The model has no identity signal.
        correct = 100 * correctness(scores, column)
        ours = f"{correct.mean():.2f} ± {standard_error(correct, folds):.2f}"
        rows.append([title, ours, (paper or {}).get(column, "")])
    width = 3 if paper else 2
    header, *body = (f"| {' | '.join(row[:width])} |" for row in rows)
    return "\n".join([header, "|---" * width + "|", *body])
