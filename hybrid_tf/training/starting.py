"""What a hybrid needs between its encoder's `fit` and its own, and that no gradient step gives it."""

import tempfile
from dataclasses import replace
from pathlib import Path

import tensorflow as tf

from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.people.sampling import TRAINING_SPLITS
from hybrid_tf.recipes.files import RECIPE
from hybrid_tf.training.checkpoint import History
from hybrid_tf.training.identity_stage import train_identity
from hybrid_tf.training.rbm_stage import train_rbms
from hybrid_tf.training.run import Run
from hybrid_tf.training.siamese_stage import join_halves


def start(run: Run, strategy: tf.distribute.Strategy, model: Hybrid) -> list[History]:
    """Coordinates and joins any halves, fits any identity signal and local spread, and does stage 2."""
    if halves := model.take_halves():
        join_halves(run, halves, strategy, model.convnets)
    train_identity(run, model)
    histories = train_rbms(run, strategy, model)
    info = model.info.after_fitting(run.data.seen(*TRAINING_SPLITS))
    model.describe_as(replace(info, data=run.data.provenance))
    return histories


def start_on(data: PreparedData, model: Hybrid) -> None:
    """For a script, whose encoder has seen none of the `rbm` people."""
    recipe = replace(RECIPE.validate_python(model.info.recipe), rbm_people=1.0)
    with tempfile.TemporaryDirectory() as scratch:
        start(Run(Path(scratch), data, recipe), model.distribute_strategy, model)
