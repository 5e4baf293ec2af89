"""All three stages in order, and the model folder that they leave."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from statistics import fmean
from typing import Any

import tensorflow as tf

from hybrid_tf.data.sampling import TRAINING_SPLITS
from hybrid_tf.errors import HybridTFError
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.model.manifest import Manifest
from hybrid_tf.storage import locked, remove_drafts
from hybrid_tf.training.calibration_stage import calibrated
from hybrid_tf.training.convnet_stage import network_groups, train_convnets, train_groups
from hybrid_tf.training.fitting import Fitted
from hybrid_tf.training.identity_stage import train_identity
from hybrid_tf.training.joint_stage import fine_tune
from hybrid_tf.training.rbm_stage import THRESHOLD, train_rbms
from hybrid_tf.training.run import Run


def train(run: Run, strategy: tf.distribute.Strategy) -> Manifest:
    """Does whatever is left of a run. The model lands in `run.model_folder`."""
    with alone_in(run):
        return Manifest.read(run.model_folder) if run.model_folder.exists() else _train_stages(run, strategy)


def train_part(run: Run, strategy: tf.distribute.Strategy, part: int, parts: int) -> list[str]:
    """Trains one of the `parts` of stage 1, counted from 1. Returns the groups that others have left."""
    run.claim_folder()
    groups = list(network_groups(run))
    if parts > len(groups):
        raise HybridTFError(f"--part {part}/{parts}: this recipe has work for at most {len(groups)} parts")
    mine = groups[part - 1 :: parts]
    with _holding(run, mine):
        train_groups(run, strategy, mine)
    return [name for name, jobs in network_groups(run).items() if any(job.fit.pairs_left() for job in jobs)]


@contextmanager
def alone_in(run: Run) -> Iterator[None]:
    """Whoever holds every group of networks has the run to themselves."""
    run.claim_folder()
    with _holding(run, network_groups(run)):
        remove_drafts(run.folder)
        yield


@contextmanager
def _holding(run: Run, groups: Iterable[str]) -> Iterator[None]:
    with ExitStack() as locks:
        for group in groups:
            locks.enter_context(locked(run.folder, group))
        yield


def _train_stages(run: Run, strategy: tf.distribute.Strategy) -> Manifest:
    # Read first, so that damaged records are found before any training.
    seen, parent = run.seen(*TRAINING_SPLITS), run.parent_model()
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
        seen=(*(parent.manifest.seen if parent else ()), seen),
    )
    hybrids = [Hybrid(manifest.architecture) for _ in tuned]
    for hybrid, fitted in zip(hybrids, tuned, strict=True):
        hybrid.set_weights(fitted.weights)
    model = calibrated(run, TrainedModel.of(manifest, hybrids))
    model.save(run.model_folder)
    return model.manifest


def _validation_summary(convnets: list[Fitted], rbms: list[Fitted], tuned: list[Fitted]) -> dict[str, Any]:
    """Mean accuracies. A ConvNet's is for one input mode at a time; a hybrid's averages its heads."""
    return {
        "convnet": fmean(fitted.best.accuracy for fitted in convnets),
        "rbm": fmean(fitted.best.accuracy for fitted in rbms),
        "hybrid_before_fine_tuning": fmean(fitted.scores[0].accuracy for fitted in tuned),
        "hybrid": fmean(fitted.best.accuracy for fitted in tuned),
        "fine_tuning_epoch_kept": [fitted.best.epoch for fitted in tuned],
    }
