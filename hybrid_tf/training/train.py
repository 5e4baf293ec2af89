"""All three stages in order, and the model folder that they leave."""

import itertools
from dataclasses import asdict
from statistics import fmean
from typing import Any

import tensorflow as tf

from hybrid_tf.data.sampling import TRAINING_SPLITS
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.model.manifest import Manifest, Seen
from hybrid_tf.training.calibration_stage import calibrated
from hybrid_tf.training.convnet_stage import train_convnets
from hybrid_tf.training.fitting import Fitted
from hybrid_tf.training.identity_stage import train_identity
from hybrid_tf.training.joint_stage import fine_tune
from hybrid_tf.training.rbm_stage import THRESHOLD, train_rbms
from hybrid_tf.training.run import Run


def train(run: Run, strategy: tf.distribute.Strategy) -> Manifest:
    """Does whatever is left of a run. The model lands in `run.model_folder`."""
    run.claim_folder()
    if run.model_folder.exists():
        return Manifest.read(run.model_folder)
    # Read first, so that damaged records are found before any training.
    seen = _seen(run)
    convnets = train_convnets(run, strategy)
    identity = train_identity(run)
    rbms = train_rbms(run, strategy, convnets, identity)
    tuned = fine_tune(run, strategy, convnets, identity, rbms)

    manifest = Manifest(
        architecture=run.recipe.architecture,
        threshold=THRESHOLD,
        recipe=asdict(run.recipe) | {"seed": run.seed},
        data=run.data.provenance,
        validation=_validation_summary(convnets, rbms, tuned),
        seen=(seen,),
    )
    hybrids = [Hybrid(manifest.architecture) for _ in tuned]
    for hybrid, fitted in zip(hybrids, tuned, strict=True):
        hybrid.set_weights(fitted.weights)
    model = calibrated(run, TrainedModel.of(manifest, hybrids))
    model.save(run.model_folder)
    return model.manifest


def _seen(run: Run) -> Seen:
    names, photos = zip(*map(run.data.identities, TRAINING_SPLITS), strict=True)
    return Seen.of(run.data.provenance["collection"], itertools.chain(*names), itertools.chain(*photos))


def _validation_summary(convnets: list[Fitted], rbms: list[Fitted], tuned: list[Fitted]) -> dict[str, Any]:
    """Mean accuracies. A ConvNet's is for one input mode at a time; a hybrid's averages its heads."""
    return {
        "convnet": fmean(fitted.best.accuracy for fitted in convnets),
        "rbm": fmean(fitted.best.accuracy for fitted in rbms),
        "hybrid_before_fine_tuning": fmean(fitted.scores[0].accuracy for fitted in tuned),
        "hybrid": fmean(fitted.best.accuracy for fitted in tuned),
        "fine_tuning_epoch_kept": [fitted.best.epoch for fitted in tuned],
    }
