"""The Keras optimizer that a Schedule describes."""

from typing import Any

import keras
import tensorflow as tf

from hybrid_tf.model.recipe import Schedule


class FusedAdam(keras.optimizers.Adam):
    """Adam as one TensorFlow op a variable. Keras's dozen ops take a tenth of a small ConvNet's step."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index, step = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].handle,
            v=self._velocities[index].handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


def optimizer_for(schedule: Schedule, steps_per_epoch: int) -> keras.Optimizer:
    schedules = keras.optimizers.schedules
    if schedule.decay == "cosine":
        rate = schedules.CosineDecay(schedule.learning_rate, schedule.epochs * steps_per_epoch)
    else:
        rate = schedules.ExponentialDecay(
            schedule.learning_rate, steps_per_epoch, schedule.decay, staircase=True
        )
    return {"sgd": keras.optimizers.SGD, "adam": FusedAdam}[schedule.optimizer](rate)
