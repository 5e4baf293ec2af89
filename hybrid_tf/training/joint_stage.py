"""Stage 3: the RBMs' errors flow back into every ConvNet (equation 8)."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from hybrid_tf.data.prepared import Split
from hybrid_tf.data.sampling import Pairs
from hybrid_tf.model.hybrid import Hybrid, feature_shape
from hybrid_tf.model.identity import IdentitySignal
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.batches import Samples, with_dropout
from hybrid_tf.training.fitting import Fit, Fitted
from hybrid_tf.training.rbm_stage import RBMS, VOTES_OBJECTIVE, Top, joined_head_weights, vote_labels
from hybrid_tf.training.run import Run


def _samples(run: Run, split: Split, pairs: Pairs) -> Samples:
    crop = split.cropper(run.recipe.architecture.regions)

    def batch(rows: slice) -> tuple[dict[str, Any], np.ndarray]:
        a, b, landmarks = pairs.a[rows], pairs.b[rows], split.landmarks
        inputs = {"a": crop(a), "b": crop(b), "landmarks_a": landmarks[a], "landmarks_b": landmarks[b]}
        return inputs, vote_labels(pairs.same[rows])

    return Samples(len(pairs.same), batch)


def _epoch_samples(run: Run, name: str, epoch: int) -> Samples:
    recipe, people, rng = run.recipe, run.data.split("rbm"), run.random(name, epoch)
    samples = _samples(run, people, people.draw(recipe.joint.pairs, rng))
    return with_dropout(samples, feature_shape(recipe.architecture), recipe.dropout, rng)


def _assemble(
    run: Run,
    strategy: tf.distribute.Strategy,
    convnets: list[Fitted],
    identity: IdentitySignal | None,
    rbms: list[Fitted],
    top: Top,
) -> Hybrid:
    with strategy.scope():
        hybrid = Hybrid(run.recipe.architecture, run.recipe.convnet_gradient_scale, top.classifier)
    for convnet, fitted in zip(hybrid.features.convnets, convnets, strict=True):
        convnet.set_weights(fitted.weights)
    if hybrid.identity and identity:
        hybrid.identity.set_weights(identity.get_weights())
    hybrid.heads.set_weights(joined_head_weights(rbms))
    return hybrid


def fine_tune(
    run: Run,
    strategy: tf.distribute.Strategy,
    convnets: list[Fitted],
    identity: IdentitySignal | None,
    rbms: list[Fitted],
    top: Top = RBMS,
) -> list[Fitted]:
    """Returns a result for each hybrid. Where no epoch does better on validation, it keeps its start."""
    recipe = run.recipe
    fits = [Fit(run.folder, f"{top.prefix}hybrids/{index}", recipe.joint) for index in range(recipe.hybrids)]
    with progress_bar("Stage 3, fine-tuning", sum(fit.pairs_left() for fit in fits)) as bar:
        for index, fit in enumerate(fits):
            if not fit.pairs_left():
                continue
            hybrid = _assemble(
                run,
                strategy,
                convnets,
                identity,
                rbms[index * recipe.heads : (index + 1) * recipe.heads],
                top,
            )
            validation = _samples(run, run.data.split("validation"), run.validation_pairs())
            training = functools.partial(_epoch_samples, run, fit.name)
            fitted = fit.run(hybrid, VOTES_OBJECTIVE, training, validation, bar.advance, may_keep_start=True)
            bar.say(f"{fit.name}: {fitted}")
    return [fit.so_far() for fit in fits]
