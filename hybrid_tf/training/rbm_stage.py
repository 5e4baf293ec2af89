"""Stage 2: classification RBMs learn from the fixed ConvNets' features, on people the ConvNets never saw."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from hybrid_tf.convnets.convnet import copy_weights
from hybrid_tf.data.samples import Samples, with_dropout
from hybrid_tf.layers import ClassificationRBM
from hybrid_tf.model.heads import Classifier, Heads, same_probability
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.checkpoint import History
from hybrid_tf.training.features import FeatureExtractor, standardisation
from hybrid_tf.training.fitting import Fit, Objective
from hybrid_tf.training.hard_pairs import hard_pairs
from hybrid_tf.training.identity_stage import pair_comparer
from hybrid_tf.training.rbm_start import start_from_vote
from hybrid_tf.training.run import Run
from hybrid_tf.verdict import EVEN_ODDS


class Top(NamedTuple):
    """What stands on the features, and where in the run its checkpoints go."""

    classifier: Classifier
    prefix: str


RBMS = Top(ClassificationRBM, "")


def _negative_log_likelihood(labels: Any, votes: Any) -> Any:
    return -ops.mean(labels * votes[:, :, 1] + (1 - labels) * votes[:, :, 0], axis=1)


def _verdict_agrees(labels: Any, votes: Any) -> Any:
    return ops.cast(ops.equal(same_probability(votes) > EVEN_ODDS, labels[:, 0] > 0), "float32")


VOTES_OBJECTIVE = Objective(_negative_log_likelihood, _verdict_agrees)


def vote_labels(same: np.ndarray) -> np.ndarray:
    return same.astype(np.float32)[:, None]


def feature_samples(inputs: dict[str, np.ndarray], same: np.ndarray, order: np.ndarray) -> Samples:
    return Samples(
        len(order),
        lambda rows: (
            {key: array[order[rows]] for key, array in inputs.items()},
            vote_labels(same[order[rows]]),
        ),
    )


def pool_pairs(run: Run) -> Pairs:
    assert run.recipe.feature_pool
    return run.split("rbm").draw(run.recipe.feature_pool.pairs, run.random("feature pool"))


class _Source:
    """Each head's training samples: from its own resample of one pool, or from new pairs every epoch."""

    def __init__(self, run: Run, model: Hybrid) -> None:
        self._run = run
        self._extractor = FeatureExtractor(run, model.convnets[0]) if model.convnets else None
        self._comparers = {
            name: pair_comparer(model.identity, run.split(name))
            for name in ("validation", "rbm")
            if model.identity
        }
        pairs = run.validation_pairs()
        inputs = self._inputs("validation", pairs, stored=True)
        self.validation = feature_samples(inputs, pairs.same, np.arange(len(pairs.same)))

        self.pool: tuple[dict[str, np.ndarray], np.ndarray] | None = None
        self.standardisation: tuple[np.ndarray, np.ndarray] | None = None
        if pool := run.recipe.feature_pool:
            pairs = pool_pairs(run)
            self.pool = self._inputs("rbm", pairs, stored=True), pairs.same
            if self._extractor:
                deviation = pool.deviation_with_identity if model.identity else pool.deviation
                self.standardisation = standardisation(self.pool[0]["features"], deviation)
            if pool.look_alikes and model.identity:
                hard = hard_pairs(
                    run.split("rbm"), self._comparers["rbm"], pool.look_alikes, run.random("hard")
                )
                inputs, more = self.pool[0], self._inputs("rbm", hard, stored=True, name="hard")
                inputs = {key: np.concatenate([inputs[key], more[key]]) for key in inputs}
                self.pool = inputs, np.concatenate([pairs.same, hard.same])

    def _inputs(self, split: str, pairs: Pairs, stored: bool, name: str = "") -> dict[str, np.ndarray]:
        inputs = {"identity": self._comparers[split](pairs)} if self._comparers else {}
        if self._extractor and stored:
            inputs["features"] = self._extractor.stored(split, pairs, name)
        elif self._extractor:
            inputs["features"] = self._extractor.extract(split, pairs)
        return inputs

    def samples(self, head: str, epoch: int) -> Samples:
        run, count, rng = self._run, self._run.recipe.stage_2.pairs, self._run.random(head, epoch)
        if self.pool:
            inputs, same = self.pool
            resample = run.random(head, "resample").integers(len(same), size=len(same))
            samples = feature_samples(inputs, same, np.resize(rng.permutation(resample), count))
        else:
            pairs = run.split("rbm").draw(count, rng)
            inputs = self._inputs("rbm", pairs, stored=False)
            samples = feature_samples(inputs, pairs.same, rng.permutation(count))
        if not self._extractor:
            return samples
        return with_dropout(samples, run.recipe.architecture.feature_shape, run.recipe.dropout, rng)


def train_rbms(run: Run, strategy: tf.distribute.Strategy, model: Hybrid, top: Top = RBMS) -> list[History]:
    """Trains each of the model's RBMs alone, on its ConvNets and identity signal. Returns their histories."""
    recipe, parent = run.recipe, run.parent_model()
    is_started = bool(parent or recipe.started_rbm)
    fits = [
        Fit(run.folder, f"{top.prefix}rbms/{index}", recipe.stage_2)
        for index in range(recipe.hybrids * recipe.heads)
    ]
    source = functools.cache(lambda: _Source(run, model))
    if pairs_left := sum(fit.pairs_left() for fit in fits):
        source()  # It shows a progress bar of its own.
    with progress_bar("Stage 2, RBMs", pairs_left) as bar:
        for number, fit in enumerate(fits):
            hybrid, index = divmod(number, recipe.heads)
            run.seed_initial_weights(fit.name)
            with strategy.scope():
                alone = Heads(replace(model.architecture, heads=1), top.classifier)
            if fit.pairs_left():
                if parent:
                    copy_weights([parent.heads[hybrid].rbms[index]], alone.rbms)
                if scaling := source().standardisation:
                    alone.standardise_by(*scaling)
                if recipe.started_rbm and (pool := source().pool):
                    start_from_vote(alone, model.convnets[0], pool[0]["features"], pool[1])
                training: Callable[[int], Samples] = functools.partial(source().samples, fit.name)
                fit.run(alone, VOTES_OBJECTIVE, training, source().validation, bar.advance, is_started)
                bar.say(f"{fit.name}: {fit.history()}")
            fit.load_best(alone)
            copy_weights(alone.rbms, [model.heads[hybrid].rbms[index]])
            if model.convnets:  # Every RBM was trained behind the same mean and scale.
                model.heads[hybrid].standardise_by(alone.mean.numpy(), alone.scale.numpy())
    return [fit.history() for fit in fits]
