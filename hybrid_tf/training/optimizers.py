"""The Keras optimizer that a Schedule describes."""

import keras

from hybrid_tf.losses.muon import Muon
from hybrid_tf.recipes.recipe import Schedule


def optimizer_for(schedule: Schedule, steps_per_epoch: int) -> keras.Optimizer:
    schedules = keras.optimizers.schedules
    if schedule.decay == "cosine":
        rate = schedules.CosineDecay(schedule.learning_rate, schedule.epochs * steps_per_epoch)
    else:
        rate = schedules.ExponentialDecay(
            schedule.learning_rate, steps_per_epoch, schedule.decay, staircase=True
        )
    kind = {"sgd": keras.optimizers.SGD, "adam": keras.optimizers.Adam, "muon": Muon}[schedule.optimizer]
    optimizer = kind(rate, weight_decay=schedule.weight_decay or None)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta"])
    return optimizer
