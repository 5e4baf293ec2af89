"""All three stages in order, and the model folder that they leave."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from statistics import fmean
from typing import Any

import tensorflow as tf

from hybrid_tf.errors import HybridTFError
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.people.sampling import TRAINING_SPLITS
from hybrid_tf.presets.calibration import Rescaling
from hybrid_tf.presets.folder import Preset
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.seen import UNKNOWN_PEOPLE
from hybrid_tf.storage import locked, remove_drafts
from hybrid_tf.training.calibration_stage import calibrate
from hybrid_tf.training.checkpoint import History
from hybrid_tf.training.convnet_stage import network_groups, train_convnets, train_groups
from hybrid_tf.training.encoder_stage import train_encoder
from hybrid_tf.training.joint_stage import fine_tune
from hybrid_tf.training.run import Run
from hybrid_tf.training.set_aside import calibrate_on, can_calibrate, rescale_on
from hybrid_tf.training.starting import start
from hybrid_tf.training.stored_crops import delete_stored_crops


def train(run: Run, strategy: tf.distribute.Strategy) -> ModelInfo:
    """Does whatever is left of a run. The model lands in `run.model_folder`."""
    with alone_in(run):
        return ModelInfo.read(run.model_folder) if run.model_folder.exists() else _train_stages(run, strategy)


def train_part(run: Run, strategy: tf.distribute.Strategy, part: int, parts: int) -> list[str]:
    """Trains one of the `parts` of stage 1, counted from 1. Returns the groups that others have left."""
    run.claim_folder()
    groups = list(network_groups(run))
    if parts > len(groups):
        raise HybridTFError(f"--part {part}/{parts}: this recipe has work for at most {len(groups)} parts")
    mine = groups[part - 1 :: parts]
    with _holding(run, mine):
        train_groups(run, strategy, mine)
    return [
        name for name, tasks in network_groups(run).items() if any(task.fit.pairs_left() for task in tasks)
    ]


@contextmanager
def alone_in(run: Run) -> Iterator[None]:
    """Holds every lock, so that no other command, and no `--part`, writes to the run."""
    run.claim_folder()
    with _holding(run, ["later stages", *network_groups(run)]):
        remove_drafts(run.folder)
        yield
        delete_stored_crops(run.folder)


@contextmanager
def _holding(run: Run, groups: Iterable[str]) -> Iterator[None]:
    with ExitStack() as locks:
        for group in groups:
            locks.enter_context(locked(run.folder, group))
        yield


def first_stage(run: Run, strategy: tf.distribute.Strategy) -> tuple[Hybrid, list[History]]:
    """The model with its encoder or its ConvNets trained, and the history of each that trained alone."""
    if run.teacher:
        return Hybrid.from_encoder(train_encoder(run, strategy)), []
    if run.recipe.encoder and not run.parent:
        raise HybridTFError(f"the recipe {run.recipe.name} needs a teacher; add --teacher dlib_resnet")
    model = run.blank_model()
    return model, train_convnets(run, strategy, model)


def _train_stages(run: Run, strategy: tf.distribute.Strategy) -> ModelInfo:
    # Read first, so that damaged records are found before any training.
    seen, parent = run.data.seen(*TRAINING_SPLITS), run.parent_model()
    model, convnets = first_stage(run, strategy)
    rbms = start(run, strategy, model)
    started = model.info  # Afterwards the model would take the changed weights for a stranger's work.
    tuned = fine_tune(run, strategy, model)

    validation = _validation_summary(convnets, rbms, tuned)
    # Whom a pretrained network has seen is not known.
    inherited = parent.info.seen if parent else (UNKNOWN_PEOPLE,) if run.pretrained else ()
    everyone = tuple(dict.fromkeys((*inherited, *started.seen, seen)))
    info = replace(started, validation=validation, seen=everyone, recipe=run.recorded_recipe)
    if parent:
        info = replace(info, former_templates=parent.info.former_templates, teacher=parent.info.teacher)
    if parent and info.architecture.face_network and run.format_version > 3:
        info = replace(info, rescaling=parent.info.rescaling)  # It was fitted, where a recipe's is a guess.
    elif offset := run.recipe.log_odds_offset:
        info = replace(info, rescaling=Rescaling(1.0, offset))
    # The thresholds are placed with the weights as they will be stored.
    model = Hybrid.from_stored(Preset(info, model.stored_weights()))
    _calibrate(run, model)
    model.save_to_preset(run.model_folder)
    return model.info


def _calibrate(run: Run, model: Hybrid) -> None:
    if run.teacher and run.recipe.encoder:
        if can_calibrate(run.data, model):
            calibrate_on(run.data, model)
        return
    calibrate(run, model)
    # An earlier release's run ends as it would have.
    if run.pretrained and not model.convnets and model.info.calibration and run.format_version > 3:
        rescale_on(run.data, model)


def _validation_summary(convnets: list[History], rbms: list[History], tuned: list[History]) -> dict[str, Any]:
    """Mean accuracies. A ConvNet's is for one input mode at a time; a hybrid's averages its heads."""
    summary = {"convnet": fmean(history.best.accuracy for history in convnets)} if convnets else {}
    summary["rbm"] = fmean(history.best.accuracy for history in rbms)
    if not tuned:
        return summary
    return summary | {
        "hybrid_before_fine_tuning": fmean(history[0].accuracy for history in tuned),
        "hybrid": fmean(history.best.accuracy for history in tuned),
        "fine_tuning_epoch_kept": [history.best.epoch for history in tuned],
    }
