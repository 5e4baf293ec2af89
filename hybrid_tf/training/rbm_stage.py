"""Stage 2: classification RBMs learn from the fixed ConvNets' features, on people the ConvNets never saw."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from hybrid_tf.data.sampling import Pairs
from hybrid_tf.layers import ClassificationRBM
from hybrid_tf.model.hybrid import Classifier, Heads, feature_shape, same_probability
from hybrid_tf.model.identity import IdentitySignal
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.batches import Samples, with_dropout
from hybrid_tf.training.features import FeatureExtractor, standardisation
from hybrid_tf.training.fitting import Fit, Fitted, Objective
from hybrid_tf.training.identity_stage import pair_comparer
from hybrid_tf.training.run import Run

# The paper fits no threshold: a pair goes to the likelier class.
THRESHOLD = 0.5


class Top(NamedTuple):
    """What stands on the features, and where in the run its checkpoints go."""

    classifier: Classifier
    prefix: str


RBMS = Top(ClassificationRBM, "")


def _negative_log_likelihood(labels: Any, votes: Any) -> Any:
    return -ops.mean(labels * votes[:, :, 1] + (1 - labels) * votes[:, :, 0], axis=1)


def _verdict_agrees(labels: Any, votes: Any) -> Any:
    return ops.cast(ops.equal(same_probability(votes) > THRESHOLD, labels[:, 0] > 0), "float32")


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
    return run.data.split("rbm").draw(run.recipe.feature_pool.pairs, run.random("feature pool"))


class _Source:
    """Each head's training samples: from its own resample of one pool, or from new pairs every epoch."""

    def __init__(self, run: Run, extractor: FeatureExtractor, identity: IdentitySignal | None) -> None:
        self._run, self._extractor = run, extractor
        self._comparers = {
            name: pair_comparer(identity, run.data.split(name), run.recipe.architecture.regions)
            for name in ("validation", "rbm")
            if identity
        }
        pairs = run.validation_pairs()
        inputs = self._inputs("validation", pairs, extractor.stored("validation", pairs))
        self.validation = feature_samples(inputs, pairs.same, np.arange(len(pairs.same)))

        self._pool: tuple[dict[str, np.ndarray], np.ndarray] | None = None
        self.standardisation: tuple[np.ndarray, np.ndarray] | None = None
        if pool := run.recipe.feature_pool:
            pairs = pool_pairs(run)
            features = extractor.stored("rbm", pairs)
            self._pool = self._inputs("rbm", pairs, features), pairs.same
            deviation = pool.deviation_with_identity if identity else pool.deviation
            self.standardisation = standardisation(features, deviation)

    def _inputs(self, split: str, pairs: Pairs, features: np.ndarray) -> dict[str, np.ndarray]:
        return {"features": features} | (
            {"identity": self._comparers[split](pairs)} if self._comparers else {}
        )

    def samples(self, head: str, epoch: int) -> Samples:
        run, count, rng = self._run, self._run.recipe.rbm.pairs, self._run.random(head, epoch)
        if self._pool:
            inputs, same = self._pool
            resample = run.random(head, "resample").integers(len(same), size=len(same))
            samples = feature_samples(inputs, same, np.resize(rng.permutation(resample), count))
        else:
            people = run.data.split("rbm")
            pairs = people.draw(count, rng)
            inputs = self._inputs("rbm", pairs, self._extractor.extract(people, pairs))
            samples = feature_samples(inputs, pairs.same, rng.permutation(count))
        return with_dropout(samples, feature_shape(run.recipe.architecture), run.recipe.dropout, rng)


def train_rbms(
    run: Run,
    strategy: tf.distribute.Strategy,
    convnets: list[Fitted],
    identity: IdentitySignal | None,
    top: Top = RBMS,
) -> list[Fitted]:
    """Returns a result for each head of each hybrid. Its weights are those of a Heads with one RBM."""
    recipe = run.recipe
    fits = [
        Fit(run.folder, f"{top.prefix}rbms/{index}", recipe.rbm)
        for index in range(recipe.hybrids * recipe.heads)
    ]
    if left := [fit for fit in fits if fit.pairs_left()]:
        source = _Source(run, FeatureExtractor(run, convnets), identity)
        with progress_bar("Stage 2, RBMs", sum(fit.pairs_left() for fit in left)) as bar:
            for fit in left:
                run.seed_initial_weights(fit.name)
                with strategy.scope():
                    head = Heads(recipe.architecture, 1, top.classifier)
                if parent := run.parent_model():
                    hybrid, index = divmod(fits.index(fit), recipe.heads)
                    head.rbms[0].set_weights(parent.heads(hybrid).rbms[index].get_weights())
                if source.standardisation:
                    head.standardise_by(*source.standardisation)
                training: Callable[[int], Samples] = functools.partial(source.samples, fit.name)
                fitted = fit.run(
                    head,
                    VOTES_OBJECTIVE,
                    training,
                    source.validation,
                    bar.advance,
                    may_keep_start=bool(parent),
                )
                bar.say(f"{fit.name}: {fitted}")
    return [fit.so_far() for fit in fits]


def joined_head_weights(rbms: list[Fitted]) -> list[np.ndarray]:
    """Those of one Heads with all of these RBMs. Each was trained behind the same mean and scale."""
    return rbms[0].weights[:2] + [weight for rbm in rbms for weight in rbm.weights[2:]]
