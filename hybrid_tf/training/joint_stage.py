"""Stage 3: the RBMs' errors flow back into every ConvNet (equation 8)."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from hybrid_tf.convnets.convnet import copy_weights
from hybrid_tf.data.samples import Samples, with_dropout
from hybrid_tf.data.split import Split
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.checkpoint import History
from hybrid_tf.training.fitting import Fit
from hybrid_tf.training.rbm_stage import RBMS, VOTES_OBJECTIVE, Top, vote_labels
from hybrid_tf.training.run import Run


class _Votes(keras.Model):
    """A hybrid's votes, so that each RBM learns from its own error and not from that of their mean."""

    def __init__(self, hybrid: Hybrid, convnet_gradient_scale: float) -> None:
        super().__init__(name="votes")
        self.hybrid, self._gradient_scale = hybrid, convnet_gradient_scale
        self.built = True

    def call(self, inputs: Mapping[str, Any]) -> Any:
        return self.hybrid.votes(inputs, self._gradient_scale)


def _samples(run: Run, split: Split, pairs: Pairs) -> Samples:
    crop = split.cropper(run.architecture.cropped_regions)

    def batch(rows: slice) -> tuple[dict[str, Any], np.ndarray]:
        a, b, same = pairs.take(rows)
        crops = {"regions_a": crop(a), "regions_b": crop(b)}
        return crops | {"landmarks_a": split.landmarks[a], "landmarks_b": split.landmarks[b]}, vote_labels(
            same
        )

    return Samples(len(pairs.same), batch)


def _epoch_samples(run: Run, name: str, epoch: int) -> Samples:
    recipe, people, rng = run.recipe, run.split("rbm"), run.random(name, epoch)
    samples = _samples(run, people, people.draw(recipe.joint.pairs, rng))
    return with_dropout(samples, recipe.architecture.feature_shape, recipe.dropout, rng)


def _parts(model: Hybrid, index: int) -> list[keras.Layer]:
    """Those of one of the hybrids that the model averages."""
    return list(filter(None, (model.convnets[index], model.identity, model.heads[index])))


def fine_tune(run: Run, strategy: tf.distribute.Strategy, model: Hybrid, top: Top = RBMS) -> list[History]:
    """Fine-tunes each of the model's hybrids. One that no epoch improves on validation stays as it is."""
    recipe = run.recipe
    fits = [
        Fit(run.folder, f"{top.prefix}hybrids/{index}", recipe.joint) for index in range(len(model.convnets))
    ]
    with progress_bar("Stage 3, fine-tuning", sum(fit.pairs_left() for fit in fits)) as bar:
        for index, fit in enumerate(fits):
            with strategy.scope():
                alone = replace(run, recipe=replace(recipe, hybrids=1)).blank_model(classifier=top.classifier)
                votes = _Votes(alone, recipe.convnet_gradient_scale)
            if fit.pairs_left():
                copy_weights(_parts(model, index), _parts(alone, 0))
                validation = _samples(run, run.split("validation"), run.validation_pairs())
                training = functools.partial(_epoch_samples, run, fit.name)
                fit.run(votes, VOTES_OBJECTIVE, training, validation, bar.advance, may_keep_start=True)
                bar.say(f"{fit.name}: {fit.history()}")
            fit.load_best(votes)
            copy_weights(_parts(alone, 0), _parts(model, index))
    return [fit.history() for fit in fits]
