"""Table 5: the RBM against perceptrons, pre-trained, fine-tuned and averaged."""

import functools
from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.layers import ClassificationRBM
from hybrid_tf.model.heads import Classifier, Heads
from hybrid_tf.studies.bench import Bench, votes_in_batches
from hybrid_tf.studies.findings import Cell, Claim, Findings
from hybrid_tf.training.convnet_stage import train_convnets
from hybrid_tf.training.features import FeatureExtractor
from hybrid_tf.training.joint_stage import fine_tune
from hybrid_tf.training.rbm_stage import Top, train_rbms
from hybrid_tf.verdict import EVEN_ODDS

_STEPS = ("pre-trained", "fine-tuned", "averaged")
_PAPER = {
    "RBM": (95.56, 96.60, 97.08),
    "single-layer": (94.32, 95.07, 95.40),
    "multi-layer": (95.03, 96.02, 96.60),
}


def _log_probabilities(logit: Any) -> Any:
    return ops.log_sigmoid(ops.concatenate([-logit, logit], axis=1))


def perceptron(hidden_units: int) -> keras.Layer:
    """Ends in one sigmoid neuron. It has no hidden layer where `hidden_units` is 0."""
    hidden = [keras.layers.Dense(hidden_units, activation="relu")] if hidden_units else []
    return keras.Sequential([*hidden, keras.layers.Dense(1), keras.layers.Lambda(_log_probabilities)])


_CLASSIFIERS: dict[str, Classifier] = {
    "RBM": ClassificationRBM,
    "single-layer": lambda units: perceptron(0),
    "multi-layer": perceptron,
}


def _by_head(heads: Heads, features: np.ndarray) -> np.ndarray:
    """Each head's P(same) [N, heads], averaged over the two orders."""
    return np.exp(votes_in_batches(heads, features)[:, :, 1]).reshape(len(features), -1, 2).mean(axis=2)


def _probabilities(bench: Bench, name: str) -> np.ndarray:
    """[2, N, heads], before and after fine-tuning."""
    run, top = bench.relational, Top(_CLASSIFIERS[name], f"studies/heads/{name}/")
    model = run.blank_model(classifier=top.classifier)
    train_convnets(bench.run, bench.strategy, model)
    train_rbms(run, bench.strategy, model, top)
    before = [_by_head(heads, bench.hidden.test) for heads in model.heads]
    fine_tune(run, bench.strategy, model, top)
    after = [
        _by_head(heads, FeatureExtractor(run, convnets).extract("test", bench.pairs["test"]))
        for convnets, heads in zip(model.convnets, model.heads, strict=True)
    ]
    return np.stack([np.hstack(before), np.hstack(after)])


def study(bench: Bench) -> Findings:
    trials = {}
    for name in _CLASSIFIERS:
        before, after = bench.cached(f"heads/{name}", functools.partial(_probabilities, bench, name))
        steps = before, after, after.mean(axis=1, keepdims=True)
        trials[name] = {
            step: bench.is_right(each > EVEN_ODDS).T for step, each in zip(_STEPS, steps, strict=True)
        }
    rbm, single, multi = trials.values()
    return Findings(
        "heads",
        f"Accuracy on {bench.tested_on}. Each kind has {len(rbm['fine-tuned'])} heads, trained as the "
        "RBMs are and fine-tuned together on shared ConvNets. Validation may keep the earlier weights.",
        [
            Cell.of(step, name, trials[name][step], paper)
            for name in trials
            for step, paper in zip(_STEPS, _PAPER[name], strict=True)
        ],
        [
            Claim.of("A hidden layer helps the perceptron", multi["averaged"], single["averaged"]),
            Claim.of("The RBM beats the multi-layer perceptron", rbm["averaged"], multi["averaged"]),
            Claim.of("Fine-tuning helps the RBM", rbm["fine-tuned"], rbm["pre-trained"]),
            Claim.of("Averaging helps the RBM", rbm["averaged"], rbm["fine-tuned"]),
        ],
    )
